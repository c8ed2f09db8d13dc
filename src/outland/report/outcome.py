"""What a run says of each item, worked out once for all parts of a page."""

import numpy as np

from outland.data.labels import UNKNOWN, label_text
from outland.record import Record


class Outcome:
    def __init__(self, run: Record) -> None:
        labelled = run.labelled
        self.labels = [*map(label_text, labelled.classes.tolist()), UNKNOWN]
        self.numbers = labelled.numbers  # among the labels; -1 for an unreadable item
        self.closest = labelled.closest
        self.confidence = labelled.confidence
        self.counts = np.bincount(self.numbers[self.numbers >= 0], minlength=len(self.labels))
