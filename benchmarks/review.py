"""How long a review's pages take, on small and large targets: python review.py [RUN...]

Without arguments it makes runs of 10,000 and of a million vectors. Given runs take its answers.
"""

import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from scale import write_domains
from timing import seconds

import outland
from outland.review.review import Review
from outland.review.server import make_app


def measure(run):
    made = []
    times = {"Start": seconds(lambda: made.append(Review(run)))}
    client = make_app(made[0], "token").test_client()

    def call(address, **body):
        reply = client.open(f"/token/{address}", method="POST" if body else "GET", json=body)
        assert reply.status_code == 200, reply.text
        return reply.text

    def answer(page):
        row, label = (re.search(f'data-{name}="(.+?)"', page)[1] for name in ("row", "answer"))
        call("corrections", labels={row: label})
        pages.append(call(""))

    pages = []
    times["The first question"] = seconds(lambda: pages.append(call("")))
    each = sorted(seconds(lambda: answer(pages[-1])) for _ in range(9))
    times["An answer on disk, and the next question (median)"] = each[4]
    times["The tenth answer, and what changed"] = seconds(lambda: answer(pages[-1]))
    for job, address in {
        "The list of all items after that": "items",
        "Its last page": "items?page=99999&at=10",
        "A group": "items?group=1",
        "A search": "items?find=123",
        "Items like one": "items?like=0",
        "The overview": "overview",
    }.items():
        times[job] = seconds(lambda address=address: call(address))
    times["Labelling a whole group"] = seconds(lambda: call("list?group=1", label="new", at=10))
    times["Writing the run, in the background"] = seconds(made[0].writer.write)
    return len(made[0].session.run.target), times


def compare(runs):
    sizes, times = zip(*map(measure, runs), strict=True)
    print("| Items |", " | ".join(f"{size:,}" for size in sizes), "|")
    for job in times[0]:
        print(f"| {job} |", " | ".join(f"{each[job]:.2g} s" for each in times), "|")


def make_run(folder, n_items):
    folder.mkdir()
    return outland.adapt(*write_domains(folder, 5000, n_items), out=folder / "run").folder


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        given = list(map(Path, sys.argv[1:]))
        compare(given or [make_run(Path(scratch) / str(n), n) for n in (10_000, 1_000_000)])
