"""The largest inputs that Outland accepts."""

from outland.errors import InputError

LIMITS = {
    "pixels": 300_000_000,
    "items": 100_000_000,
    "columns": 100_000,
    "classes": 10_000,
}


_FIXES = {
    "pixels": "scale it down",
    "items": "split it into parts",
    "columns": "leave some out, or reduce them",
    "classes": "check that these are the labels",
}


def check_limit(what: str, count: int, where: object) -> None:
    if count > LIMITS[what]:
        raise InputError(
            f"{where} has {count:,} {what}, and the limit is {LIMITS[what]:,}; {_FIXES[what]}."
        )
