"""Notices when later items hold a very different share of unknown ones than the fit did."""

import math

from outland.errors import warn

# Smaller changes arise between labelling a target as a whole and judging its items alone.
_NOTABLE_CHANGE = 0.15
_STANDARD_ERRORS = 3


def warn_of_drift(unknown: int, total: int, fitted_share: float | None) -> None:
    """If the change is both large and too large for chance among so few items."""
    if fitted_share is None or not total:
        return
    share = unknown / total
    # On this scale a share's standard error is 1 / (2 √n), even near 0 and 1.
    gap = abs(math.asin(math.sqrt(share)) - math.asin(math.sqrt(fitted_share)))
    errors = 2 * gap * math.sqrt(total)
    if abs(share - fitted_share) >= _NOTABLE_CHANGE and errors >= _STANDARD_ERRORS:
        warn(
            f"{share:.0%} of these items are unknown, against {fitted_share:.0%} in the fit: "
            "the data may have drifted, so consider running adapt on them."
        )
