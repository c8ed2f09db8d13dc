"""Chooses what to ask a person, and carries the answers into a fit. See docs/answers.md."""

from outland.answers.belief import REJECTED
from outland.answers.survey import Survey

__all__ = ["REJECTED", "Survey"]
