"""The tutorial's commands as they are written, with the true labels in place of its reader."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from urllib.request import Request, urlopen

from browsers import read_sheet
from test_howtos import DOCS, blocks

from outland import open as open_run


def review(arguments, folder, truth):
    """Two rounds of questions and thirty items of the audit, through the server."""
    names = open_run(folder / arguments[1]).predictions["item"]
    command = [sys.executable, "-m", "outland", *arguments]
    without_browser = os.environ | {"BROWSER": "true"}
    with subprocess.Popen(
        command, cwd=folder, env=without_browser, stdout=subprocess.PIPE
    ) as server:
        link = server.stdout.readline().split()[1].decode()

        def call(address, body=None):
            data = None if body is None else json.dumps(body).encode()
            request = Request(link + address, data, {"Content-Type": "application/json"})
            with urlopen(request) as reply:
                return reply.read().decode()

        def label(address, page, count):
            rows = re.findall(r'data-row="(\d+)"', page)[:count]
            call(address, {"labels": {row: truth[names[int(row)]] for row in rows}})

        try:
            for _ in range(20):
                call("round", {})
                label("corrections", call(""), 1)
            label("audit", call("audit"), 30)
        finally:
            server.send_signal(signal.SIGINT)
        assert b"with 20 answers" in server.communicate()[0]


def test_tutorial(tmp_path, outland):
    script = re.search(r"python (\S+\.py)", "".join(blocks("tutorial.md", "bash")))[1]
    subprocess.run([sys.executable, DOCS.parent / script, tmp_path], check=True)
    january, february = (read_sheet(tmp_path / f"{m}-truth.csv") for m in ("january", "february"))
    printed = []
    for line in "".join(blocks("tutorial.md", "sh")).splitlines():
        _, *arguments = shlex.split(line)
        if arguments[0] == "review":
            before = open_run(tmp_path / "jan").evaluate(january)["all"]
            review(arguments, tmp_path, january)
        else:
            printed.append(outland(*arguments, cwd=tmp_path).stdout)

    assert open_run(tmp_path / "jan").evaluate(january)["all"] > before + 2
    assert "Scored 30 of 810 items. The 95% intervals" in "".join(printed)
    assert {"7", "8"} < {each.name for each in (tmp_path / "sorted").iterdir()}
    assert len(read_sheet(tmp_path / "february.csv")) == len(february)
    run = open_run(tmp_path / "feb")
    assert min(run.evaluate(february)["recall"][digit] for digit in "78") > 70
    earlier, groups = (each["groups"] for each in run.summary["chain"])
    largest_new = int(max(groups.keys() - earlier.keys(), key=groups.get))
    members = run.predictions.filter(group=largest_new)["item"]
    assert sum(february[item] == "9" for item in members) > 0.8 * len(members)
