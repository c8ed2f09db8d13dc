"""Short, readable results for standard output."""

from collections.abc import Mapping, Sequence


def table(rows: Sequence[Sequence[object]], indent: str = "  ") -> str:
    """The first column flush left, the others flush right."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        indent
        + "  ".join(
            [name.ljust(widths[0]), *map(str.rjust, rest, widths[1:], strict=True)]
        ).rstrip()
        for name, *rest in cells
    )


def counts_table(counts: Mapping[str, int], at_most: int = 15) -> str:
    largest = sorted(counts.items(), key=lambda pair: -pair[1])
    rows = [(name, f"{count:,}") for name, count in largest[:at_most]]
    if rest := largest[at_most:]:
        rows.append((f"{len(rest)} more classes", f"{sum(count for _, count in rest):,}"))
    return table(rows)


def printable(text: str) -> str:
    """A user's text without the control characters that a terminal would obey."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
