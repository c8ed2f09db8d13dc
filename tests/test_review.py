"""The review's server, without a browser."""

import io
import re
import shutil
import socket
from html import unescape
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from browsers import read_sheet
from PIL import Image

import outland
from outland.review import search
from outland.review.review import Review
from outland.review.server import make_app, only_reviewer
from outland.runs import save

pytestmark = pytest.mark.filterwarnings("ignore::outland.OutlandWarning")

PAGES = "", "overview", "items", "item?row=0", "split?label=unknown", "names", "audit"


class Client:
    def __init__(self, run):
        self.folder, self.review = run, Review(run)
        self.http = make_app(self.review, "token").test_client()

    def get(self, address, status=200):
        reply = self.http.get(f"/token/{address}")
        assert reply.status_code == status, reply.text
        return reply

    def post(self, address, status=200, **body):
        reply = self.http.post(f"/token/{address}", json=body)
        assert reply.status_code == status, reply.text
        return reply.json

    def words(self, address):
        main = self.get(address).text.partition("<main")[2].partition("<script")[0]
        return " ".join(unescape(re.sub(r"<[^>]*>", " ", main)).split())

    def rows(self, address):
        return list(map(int, re.findall(r'data-row="(\d+)"', self.get(address).text)))


@pytest.fixture
def client(vector_files, tmp_path):
    outland.adapt(*vector_files, out=tmp_path / "run")
    return Client(tmp_path / "run")


@pytest.fixture
def photos(tmp_path):
    rng = np.random.default_rng(0)
    for folder, colour in {
        "source/red": 0,
        "source/green": 1,
        "target/a": 0,
        "target/b": 2,
    }.items():
        (tmp_path / folder).mkdir(parents=True)
        for k in range(6):
            pixels = rng.integers(60, size=(200, 500, 3), dtype=np.uint8)
            pixels[..., colour] += 190
            Image.fromarray(pixels).save(tmp_path / folder / f"IMG_{k}.jpg", comment=b"private")
    (tmp_path / "target/broken.jpg").write_text("no picture")
    outland.adapt(tmp_path / "source", tmp_path / "target", encoder="none", out=tmp_path / "run")
    return Client(tmp_path / "run")


def test_it_needs_the_token_and_its_own_host(client):
    for path in ("/", "/items", "/toke/", "/tokens/state", "/é/", "/picture/target/0"):
        assert client.http.get(path).status_code == 403
    assert client.http.post("/x/corrections", json={"labels": {0: "a"}}).status_code == 403
    for host, status in {"127.0.0.1:5": 200, "localhost": 200, "elsewhere.test": 400}.items():
        assert client.http.get("/token/state", headers={"Host": host}).status_code == status
    assert client.http.post("/token/corrections", data='{"labels": {"0": "a"}}').status_code == 415
    assert client.get("").headers["Referrer-Policy"] == "no-referrer"
    assert not outland.open(client.folder).edits


def test_bad_requests_are_refused_and_change_nothing(client):
    for labels in ({160: "a"}, {-1: "a"}, {"x": "a"}, {0: 5}, {0: "a\nb"}, {0: "a" * 201}, []):
        assert "error" in client.post("corrections", 400, labels=labels)
    assert "has no class" in client.post("rename", 400, old="yak", new="ant")["error"]
    assert "cannot be called" in client.post("rename", 400, old="ant", new="unknown")["error"]
    client.post("undo", 400, version=client.review.version)
    for address in ("item?row=160", "items?group=x", "items?rows=1,,2", "items?like=999"):
        assert "is no item, group or step" in client.get(address, 400).text
    client.get("picture/target/0", 404)
    assert not outland.open(client.folder).edits


def test_paging_reaches_every_item_once_in_order_of_doubt_even_while_labelling(client):
    confidence, seen = client.review.session.run.labelled.confidence, []
    for page in (1, 2, 3):
        seen += (rows := client.rows(f"items?page={page}&at=0"))
        client.post("corrections", labels=dict.fromkeys(rows[:5], "yak"))
    assert sorted(seen) == list(range(160))
    assert (np.diff(confidence[seen]) >= 0).all()
    assert sorted(client.rows("items?step=1")) == sorted(seen[60:65])
    assert len(client.rows("items?only=answered")) == 15
    assert "has changed" in client.post("list?label=ant", 409, label="elk", at=0)["error"]


def test_rounds_end_with_what_changed_and_when_to_stop(client, vector_files):
    truth = np.load(vector_files[1])["y"]
    asked = client.review.session.run.question_rows(10)
    for row in asked:
        assert client.rows("") == [row]
        client.post("corrections", labels={row: truth[row]})
        if row == asked[4]:  # on another page
            dogs = set(np.flatnonzero(truth == "dog").tolist()) - set(asked)
            client.post("corrections", labels=dict.fromkeys(sorted(dogs)[:8], "dog"))
    words = client.words("")
    changed = client.rows("items?only=changed")
    assert set(truth[changed]) == {"dog"}
    assert f"This round changed {len(changed)} labels" in words
    assert f"unknown → dog {len(changed)}" in words
    assert "More answers would gain little." in words
    client.post("rename", old="dog", new="hound")
    assert "Question 1 of 10" in client.words("")


def test_a_large_targets_lists_do_not_wait_for_new_groups(client, monkeypatch):
    monkeypatch.setattr("outland.review.listing._REGROUPED_AT_ONCE", 100)
    first, *others = client.rows("items?group=1")
    client.post("corrections", labels={first: "ant"})
    monkeypatch.delattr("outland.findings.find_groups")
    rejected = client.review.session.run.labelled.rejected
    assert set(client.rows("items?group=1")) == {row for row in others if rejected[row]} != set()


def test_a_stale_tab_cannot_undo_what_it_has_not_seen(client):
    seen = client.post("corrections", labels={0: "yak"})["version"]
    client.post("corrections", labels={1: "elk"})
    client.post("undo", 409, version=seen)
    client.post("undo", version=client.review.version, step=0)
    assert outland.open(client.folder).said.answers == {1: "elk"}
    assert "1 item: yak Restore" in client.words("names")
    client.post("restore", edit=0)
    assert outland.open(client.folder).said.answers == {0: "yak", 1: "elk"}
    assert "Restore" not in client.words("names")


def test_what_arrives_while_the_run_is_written_is_kept(client, monkeypatch):
    render, first = save.render_report, client.rows("audit")[0]

    def meanwhile(*arguments):
        client.post("corrections", labels={1: "elk"})
        client.post("audit", labels={first: "bee"})
        return render(*arguments)

    client.post("corrections", labels={0: "yak"})
    with monkeypatch.context() as patch:
        patch.setattr(save, "render_report", meanwhile)
        client.review.writer.write()
    assert outland.open(client.folder).said.answers == {0: "yak", 1: "elk"}
    assert read_sheet(client.folder / "audit.csv")[str(first)] == "bee"
    assert client.get("state").json["isBehind"]
    client.review.writer.write()
    assert read_sheet(client.folder / "predictions.csv")["1"] == "elk"
    assert not list(client.folder.glob("answers-*"))


def test_it_follows_another_program_and_never_writes_into_another_run(client, vector_files):
    (other := outland.open(client.folder)).answer({3: "yak"})
    other.save()
    client.post("corrections", labels={4: "Yak"})
    assert outland.open(client.folder).said.answers == {3: "yak", 4: "yak"}
    outland.adapt(*vector_files, out=client.folder, overwrite=True)
    assert "replaced" in client.post("corrections", 400, labels={5: "yak"})["error"]
    with pytest.raises(outland.InputError, match="replaced"):
        client.review.writer.write()
    assert not outland.open(client.folder).edits


def test_an_answer_that_cannot_be_written_does_not_count(client, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("outland.review.session.append_edits", full)
    assert "No space" in client.post("corrections", 500, labels={0: "yak"})["error"]
    assert not client.review.session.run.edits


def test_an_audit_sheet_of_the_users_own_is_left_alone(client):
    (client.folder / "audit.csv").write_text(own := "item,label,note\n3,ant,hard to see\n")
    client.post("audit", labels={(row := client.rows("audit")[0]): "=bee"})
    assert (client.folder / "audit.csv").read_text() == own
    assert read_sheet(client.folder / "audit-2.csv")[str(row)] == "'=bee"
    assert 'value="=bee"' in client.get("audit").text
    assert "sure" not in client.words("audit") + client.words(f"item?row={row}&blind")


def test_an_earlier_runs_names_and_corrections_can_be_changed(vector_files, tmp_path):
    dogs = np.flatnonzero(np.load(vector_files[1])["y"] == "dog")[:5].tolist()
    first = outland.adapt(*vector_files, corrections=dict.fromkeys(dogs, "dgo"))
    outland.adapt(first, vector_files[1], out=tmp_path / "next")
    client = Client(tmp_path / "next")
    assert "5 items : dgo" in client.words("names")
    client.post("rename", old="dgo", new="dog")
    for address in PAGES:
        client.get(address)
    assert client.review.session.run.summary["counts"]["dog"] == 40


def test_every_page_holds_when_all_is_one_class_and_all_is_answered(client):
    for old in "bee", "cat":
        client.post("rename", old=old, new="ant")
    for labels in {0: "ant"}, dict.fromkeys(range(160), "ant"):
        client.post("corrections", labels=labels)
        for address in PAGES:
            client.get(address)
        client.review.writer.write()
    client.post("round")
    assert "No question is left" in client.words("")


def test_pictures_are_served_whole_by_row_and_found_by_name(photos):
    for address in (*PAGES, "item?row=12", "items?like=12", "items?only=unreadable"):
        photos.get(address)
    for size, wanted in {"": (320, 128), "?large": (500, 200)}.items():
        content = photos.get(f"picture/target/0{size}").data
        assert Image.open(io.BytesIO(content)).size == wanted
        assert b"private" not in content
    for address in ("target/12", "target/13", "source/12", "other/0", "../summary.json"):
        photos.get(f"picture/{address}", 404)
    assert photos.rows("items?find=B/+img_3") == [9]
    assert "unreadable: not an image file" in photos.words("items?find=broken")
    assert sorted(photos.rows("items?like=7")[:6]) == list(range(6, 12))


def test_pictures_are_ranked_by_the_vector_of_the_words(photos, monkeypatch):
    assert "cannot be searched" in photos.get("items?find=blue&by=picture", 400).text
    blue = photos.review.session.run.target_vectors.values[[8]]
    monkeypatch.setattr(search, "name_vectors", lambda _, words, __: {"blue": blue}[words[0]])
    assert sorted(photos.rows("items?find=blue&by=picture")[:6]) == list(range(6, 12))


def test_texts_are_searched_and_shown_whole_and_other_columns_stay_out(sentence_folder, tmp_path):
    texts = [f"w{k % 2} w{k} w{k + 1}" for k in range(24)]
    table = pl.DataFrame({"text": texts, "site": ["Zürich", "Bern", "Chur"] * 8, "owner": "secret"})
    table.with_columns(label=pl.Series(["a", "b"] * 12)).write_csv(tmp_path / "source.csv")
    texts[6] = "w1 " * 200 + "<b>The End</b>"
    table.with_columns(text=pl.Series(texts)).write_csv(tmp_path / "target.csv")
    options = {"text": "text", "ignore": "owner", "encoder": str(sentence_folder)}
    outland.adapt(tmp_path / "source.csv", tmp_path / "target.csv", out=tmp_path / "run", **options)
    client = Client(tmp_path / "run")
    assert client.rows("items?find=the+END+ZÜRICH") == [6]
    assert not client.rows("items?find=secret") + client.rows("items?find=.*")
    assert "<b>The End</b> site Zürich" in client.words("item?row=6")
    assert not any("secret" in client.get(address).text for address in PAGES)


def test_the_command_names_what_stands_in_its_way(client, refusal, tmp_path):
    old = shutil.copytree(Path(__file__).parent / "formats/2/table/run", tmp_path / "old")
    assert "made by an earlier release" in refusal("review", old)
    assert "give a folder that outland adapt wrote" in refusal("review", tmp_path / "none")
    with only_reviewer(client.folder):
        assert "being reviewed already" in refusal("review", client.folder)
    with socket.create_server(("127.0.0.1", 0)) as own:
        assert "cannot be used" in refusal("review", client.folder, "--port", own.getsockname()[1])


def test_an_audit_label_that_nearly_names_a_class_is_flagged(client, recwarn):
    run = outland.open(client.folder)
    run.rename("ant", "projector")
    run.rename("bee", "room 101")
    run.evaluate({0: "Projector", 1: "room 102", 2: "printer"})
    assert not [each for each in recwarn if "slips" in str(each.message)]
    with pytest.warns(outland.OutlandWarning, match=r"'projecter' \(for 'projector'\?\)"):
        run.evaluate({0: "projecter", 1: "cat"})


def test_examples_that_no_person_has_labelled_are_marked(client, clusters, tmp_path):
    assert "as the run sees it" not in client.words("")
    np.savez(tmp_path / "later.npz", x=clusters(["ant", "bee", "cat", "dog"], seed=2)[0])
    outland.adapt(client.folder, tmp_path / "later.npz", out=tmp_path / "next")
    assert Client(tmp_path / "next").words("").count("as the run sees it") == 3
