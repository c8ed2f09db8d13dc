"""What every method is given and gives back. Nothing here needs torch."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from outland.anonymity import FEWEST
from outland.arrays import Array
from outland.model import Model


@dataclass(frozen=True)
class Task:
    """One adaptation problem. It holds no target labels.

    Items are scaled float32 vectors (N, D), or uint8 images (N, H, W, C) for a trainable encoder.
    Methods must not change them. A large target may be read lazily: take its `len` and `shape`,
    and index it with a slice or an array of row numbers.
    """

    source: Array
    labels: Array  # of the source, from 0 to n_classes − 1
    background: Array  # source examples of "something else"; often empty
    target: Array  # empty for a plain open-set classifier
    n_classes: int
    seed: int = 0
    class_names: Sequence[str] = ()  # for messages
    # Where the encoder also reads words: each item's cosine to each class's name, (N, K).
    source_names: Array | None = None
    target_names: Array | None = None
    fewest: int = FEWEST  # items behind any point that the model stores
    # Groups that the run before rejected: some members of each, and the chance that it is new.
    suspects: Sequence[tuple[Array, float]] = ()


@dataclass(frozen=True)
class Fit:
    model: Model  # for later items
    # A method that labels the target as a whole gives its answer here; else the model is asked.
    target_probabilities: Array | None = None  # (N, K)
    target_unknown: Array | None = None  # (N,) in [0, 1]; unknown above 0.5
    unknown_share: float | None = None  # else counted from the labels
    history: list[dict[str, float]] = field(default_factory=list)  # one row per epoch
    network: bytes | None = None  # a trained encoder, as ONNX
    unknown_share_interval: tuple[float, float] | None = None  # 90%
    lean: float = 0.0  # the log odds of an unknown score, less those of the item being new
    failures: list[str] = field(default_factory=list)  # each says the likely cause and next step


class Described:
    """What the registry and `outland methods` know of any method."""

    paper: ClassVar[str] = ""
    Settings: ClassVar[type[Any]]  # a frozen dataclass in which every field has a default
    digit_settings: ClassVar[Mapping[str, object]] = {}  # other defaults for lenet and svhn-cnn
    lenet_settings: ClassVar[Mapping[str, object]] = {}  # and further ones for lenet alone
    needs_background: ClassVar[bool] = False
    reads_names: ClassVar[bool] = False  # then its `Settings` have a switch `names`


class DirectMethod(Described, ABC):
    """A method that is fitted on frozen vectors, without the training loop."""

    def __init__(self, settings: Any) -> None:
        self.settings = settings

    @abstractmethod
    def fit(self, task: Task) -> Fit: ...
