"""What the columns of an encoder's vectors are."""

from dataclasses import dataclass
from typing import Literal

Role = Literal["numbers", "embedding", "category"]

# Of a target, at least this share is like the source in a column, or the whole domain has moved.
USUAL_SHARE = 1 / 3


@dataclass(frozen=True)
class Block:
    """Neighbouring columns with one role. Numbers may turn out to hold embeddings too."""

    role: Role
    width: int
    names: tuple[str, ...] = ()  # from a table: one for each number, or one for the whole block
    merit: float | None = None  # known already, where the vectors were made from the labels
