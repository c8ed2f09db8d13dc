"""Protocols: the same tasks, class splits and scores for every method."""
