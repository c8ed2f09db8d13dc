"""Brings the run's labels, model and report up to its answers, whenever the person pauses."""

import time
from copy import copy
from threading import Event, Lock

from outland.errors import InputError
from outland.review.session import Session
from outland.runs.save import write_run

_SHORTEST_PAUSE = 1.5  # seconds


class Writer:
    def __init__(self, session: Session) -> None:
        self._session, self._busy = session, Lock()
        facts = session.run.facts
        self._written: int = facts.get("edits", 0)
        self._seconds: float = facts["timings"]["write"] + facts["timings"]["report"]
        self.fault: str | None = None

    @property
    def is_behind(self) -> bool:
        return self._written != len(self._session.run.edits)

    def write(self) -> None:
        with self._busy:
            if self.is_behind:
                session, started = self._session, time.monotonic()
                run = session.follow_folder()
                _ = run.summary  # worked out once, for the pages too
                write_run(copy(run), session.folder, overwrite=True, edits_lock=session.lock)
                self._written, self._seconds = len(run.edits), time.monotonic() - started

    def keep_up(self, stop: Event) -> None:
        """The longer writing takes, the longer the pause that it waits for."""
        seen = None
        while not stop.wait(max(_SHORTEST_PAUSE, self._seconds)):
            if self._session.run is seen:
                try:
                    self.write()
                    self.fault = None
                except (InputError, OSError) as error:
                    self.fault = str(error)
            seen = self._session.run
