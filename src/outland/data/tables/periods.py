"""Dates as the days, weeks, months, quarters or years that they fall in."""

import polars as pl

_DAY = r"^(\d{1,4}[-/.]\d\d?[-/.]\d{1,4})"
_ORDERS = "%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y"
_PERIODS = "%Y-%m-%d", "%G week %V", "%Y-%m", "%Y Q%q", "%Y"


def as_periods(cells: pl.Series, at_most: int) -> pl.Series:
    """The finest periods of which there are few enough. Other cells come back as they are, as do
    dates such as 03/04/2026 if no other shows whether the day or the month comes first."""
    days = cells.str.extract(_DAY).str.replace_all("[/.]", "-")
    days = days.set(~days.str.contains(r"\d{4}").fill_null(False), None)
    orders = _ORDERS[:1] if days.str.contains(r"^\d{4}").all() else _ORDERS[1:]
    readings = [days.str.to_date(order, strict=False) for order in orders]
    whole = [dates for dates in readings if dates.null_count() == cells.null_count() < len(cells)]
    if len(whole) != 1:
        return cells
    periods = (whole[0].dt.strftime(form) for form in _PERIODS)
    return next((each for each in periods if each.n_unique() <= at_most), cells)
