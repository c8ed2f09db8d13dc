"""The baseline without adaptation: cross-entropy on the source, then a rejection rule."""

from dataclasses import replace

from outland.methods.trained import Draws, Method


class SourceOnly(Method):
    paper = "No adaptation: a classifier of the source, and a rejection rule."
    replayable = True

    @property
    def draws(self) -> Draws:
        return replace(super().draws, target=False)
