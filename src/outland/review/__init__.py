"""`outland review`: a run's pages, served to its owner's browser. See docs/review.md."""
