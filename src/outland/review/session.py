"""A run under review. An edit is on disk before it counts."""

from collections.abc import Callable
from copy import copy
from pathlib import Path
from threading import RLock

from outland.errors import InputError
from outland.runs.run import Run, open_run
from outland.runs.save import is_same_run
from outland.store.journal import JOURNAL, append_edits, read_edits
from outland.store.run_folder import SUMMARY

# What a run reads from its folder and its inputs, once for the whole review.
_READ = "state", "fitted", "edits", "roster", "readable", "target", "target_vectors", "source"


class Session:
    """Each edit makes a new `run`. So a page is drawn from one that holds still, without a lock,
    and no answer waits for the labels to follow."""

    def __init__(self, folder: Path, target: Path | None = None) -> None:
        self.run, self.folder = open_run(folder, target=target), folder.resolve()
        for part in _READ:
            getattr(self.run, part)
        self.lock = RLock()  # held to change anything in the folder
        self._seen: object = None

    def edit(self, change: Callable[[Run], None]) -> None:
        with self.lock:
            before = self.follow_folder()
            change(after := copy(before))
            append_edits(self.folder, after.edits[len(before.edits) :])
            self.run, self._seen = after, self._stamp()

    def follow_folder(self) -> Run:
        """Takes up what another program has said about the run."""
        with self.lock:
            if (stamp := self._stamp()) != self._seen:
                ours, there = self.run.edits, read_edits(self.folder)
                if not is_same_run(self.run, self.folder) or there[: len(ours)] != ours:
                    raise InputError(
                        f"{self.folder} has been moved or replaced; start outland review again."
                    )
                if added := there[len(ours) :]:
                    (run := copy(self.run)).add_edits(added)
                    self.run = run
                self._seen = stamp
            return self.run

    def _stamp(self) -> object:
        files = (self.folder / name for name in (JOURNAL, SUMMARY))
        found = (file.stat() for file in files if file.exists())
        return [(each.st_ino, each.st_size, each.st_mtime_ns) for each in found]
