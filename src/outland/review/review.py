"""All that the tabs of one review share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from outland.arrays import Array
from outland.errors import InputError
from outland.report.strips import Strips
from outland.review.listing import Query, listed
from outland.review.rounds import Round
from outland.review.search import Search
from outland.review.session import Session
from outland.review.writer import Writer
from outland.runs.run import Run

_KEPT_LISTS = 12


class Outdated(InputError):
    """The page that asked no longer shows the run as it is."""


class Review:
    def __init__(self, folder: Path, target: Path | None = None) -> None:
        self.session = Session(folder, target)
        self.writer, self.search = Writer(self.session), Search(self.session.run)
        self.round = Round(self.session.run)
        self.changed: Array = np.arange(0)  # by the last round
        self._strips = Strips(self.session.run, _picture_address)
        self._lists: dict[tuple[Query, int], Array] = {}
        self._n_changes = 0

    @property
    def version(self) -> str:
        """It differs after anything that another tab should show."""
        return f"{len(self.session.run.edits)}.{self._n_changes}"

    def now(self) -> tuple[Run, Strips, str]:
        """The run as it stands, its items, and its version."""
        with self.session.lock:
            run = self.session.follow_folder()
            if self._strips.run is not run:
                self._strips = Strips(run, _picture_address)
            return run, self._strips, self.version

    @contextmanager
    def changing(self) -> Iterator[dict[str, str]]:
        """Yields the versions before and, once the block has ended, after."""
        with self.session.lock:
            self.session.follow_folder()
            yield (versions := {"before": self.version})
            self._n_changes += 1
            versions["version"] = self.version

    def current_round(self, run: Run) -> Round:
        with self.session.lock:
            if self.round.is_overtaken(run):
                self.round = Round(run)
            return self.round

    def rows(self, query: Query, strips: Strips, at: int | None = None) -> tuple[Array, int]:
        """A list keeps the order that it had `at` so many edits, so that paging through it while
        labelling skips nothing. Returns that number too."""
        if at is not None and (rows := self._lists.get((query, at))) is not None:
            return rows, at
        rows, at = listed(query, strips, self.search, self.changed), len(strips.run.edits)
        self._lists = dict([*self._lists.items(), ((query, at), rows)][-_KEPT_LISTS:])
        return rows, at


def _picture_address(domain: str, row: int) -> str:
    return f"picture/{domain}/{row}"
