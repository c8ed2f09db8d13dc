"""Tables, from files and from data frames. Only this package imports Polars."""

import polars  # noqa: F401

from outland.interrupts import reclaim_interrupt

reclaim_interrupt()
