"""The base of methods that the training loop trains: they state losses, and nothing else."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor, distributed, nn
from torch.nn.functional import cross_entropy

from outland.methods.base import Described
from outland.model.layers import Affine
from outland.rejection import fit_rule
from outland.rejection.base import Decision, Evidence, RejectionSettings, last_output_is_unknown
from outland.settings import setting

Losses = dict[str, Tensor]


@dataclass(frozen=True)
class TrainingSettings:
    epochs: int = setting(20, "passes over the larger of source and target", least=1)
    epoch_steps: int | None = setting(None, "steps per epoch; none is a pass, 20 to 150", least=1)
    batch_size: int = setting(32, "items of each domain per step and process", least=2)
    learning_rate: float = setting(1e-3, "Adam's at the start; it decays as a cosine")
    weight_decay: float = setting(1e-6, "Adam's")
    width: int | None = setting(100, "of the layer; none is its input's, 100 to 512", least=2)
    statistics: Literal["auto", "domain", "joint"] = setting(
        "auto", "of batch norm: each domain's own, or joint; auto judges by the target"
    )
    augment: float = setting(1.0, "strength of random changes to source images")
    augment_target: float = setting(0.0, "strength of random changes to target images")
    ink: bool = setting(True, "svhn-cnn: read digits as light strokes on black, not in colour")
    noise: float = setting(0.0, "added to frozen vectors, whose entries are of order 1")
    finetune: bool = setting(False, "train the pretrained image encoder too")
    backbone_rate: float = setting(1e-5, "the learning rate of that encoder")
    guard: bool = setting(True, "reject vectors far from every source class")
    balance: bool = setting(False, "draw every known source class equally often")
    follow_mix: bool = setting(True, "draw more of the classes that target vectors plainly show")


@dataclass(frozen=True)
class ClassifierSettings(RejectionSettings, TrainingSettings):
    """For a method that has no unknown output of its own, and so needs a rejection rule."""


@dataclass(frozen=True)
class Draws:
    """The batches that a method wants at each step, beside the labelled source."""

    target: bool = True
    background: bool = False
    second_target: bool = False  # independent of the first, and without gradient
    teacher: bool = False  # the target batch through a moving average of the encoder


def _nothing() -> Tensor:
    return torch.empty(0)


@dataclass(frozen=True)
class Batch:
    """Features (B, D), still attached to the encoder. What was not drawn is empty."""

    source_features: Tensor
    source_labels: Tensor
    target_features: Tensor = field(default_factory=_nothing)
    background_features: Tensor = field(default_factory=_nothing)
    second_target_features: Tensor = field(default_factory=_nothing)
    teacher_features: Tensor = field(default_factory=_nothing)
    progress: float = 1.0  # of training, from 0 to 1
    target_rows: Tensor = field(default_factory=_nothing)  # which target items these are


class Method(Described, nn.Module):
    """Subclass this, and override `losses`. The loop sums them and steps.

    `head` maps features to the logits of the K known classes, and to one more for "unknown" if
    `unknown_output` is set. Without one, the setting `reject` chooses the rejection rule.
    """

    Settings: ClassVar[type[Any]] = ClassifierSettings
    digit_settings: ClassVar = {"epochs": 8, "batch_size": 64, "learning_rate": 2e-3}
    unknown_output: ClassVar[bool] = False
    teacher_predicts: ClassVar[bool] = False  # whether the saved encoder is the moving average
    # Whether the loop may record one step an epoch and replay it. Subclasses do not inherit this.
    replayable: ClassVar[bool] = False

    def __init__(self, n_features: int, n_known: int, settings: Any) -> None:
        super().__init__()
        self.n_known, self.settings = n_known, settings
        self.background_is_a_class = getattr(settings, "reject", None) == "extra-class"
        self.head = nn.Linear(
            n_features, n_known + (self.unknown_output or self.background_is_a_class)
        )

    @property
    def draws(self) -> Draws:
        return Draws(background=self.background_is_a_class)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Named terms, already weighted. Here, cross-entropy on the source alone."""
        features, labels = batch.source_features, batch.source_labels
        if self.background_is_a_class:
            extra = labels.new_full((len(batch.background_features),), self.n_known)
            features = torch.cat([features, batch.background_features])
            labels = torch.cat([labels, extra])
        return {"source": cross_entropy(self.head(features), labels)}

    def start_epoch(self, survey: Callable[[], Batch], progress: float) -> dict[str, float]:
        """`survey` encodes both domains without gradient. Numbers returned join the history."""
        return {}

    def thresholds(self) -> list[Tensor]:
        """Biases that must travel far, and so get a higher rate. Features are centred, and Adam
        moves a weight by no more than its rate per step."""
        return []

    def teacher_decay(self, progress: float) -> float:
        """How much of itself the moving average keeps at a step."""
        return 0.99

    def after_step(self) -> None:
        """Called once the weights have moved."""

    def decide(self, evidence: Evidence) -> Decision:
        if self.unknown_output:
            return last_output_is_unknown([evidence.head], self.n_known)
        return fit_rule(evidence, self.settings)


class _ReverseGradient(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, strength: float) -> Tensor:
        context.strength = strength
        return values.view_as(values)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return -context.strength * gradient, None


def reverse_gradient(values: Tensor, strength: float = 1.0) -> Tensor:
    """The identity forwards; backwards, the gradient times −strength."""
    passed: Tensor = _ReverseGradient.apply(values, strength)
    return passed


def entropy(logits: Tensor) -> Tensor:
    log_p = logits.log_softmax(dim=1)
    return -(log_p.exp() * log_p).sum(dim=1)


class _SumOverProcesses(torch.autograd.Function):
    """Every process's loss depends on the sum, so its gradient is a sum over processes too."""

    @staticmethod
    def forward(context: Any, values: Tensor) -> Tensor:
        total = values.clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(total)
        return total

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return _SumOverProcesses.forward(context, gradient)


def sum_over_processes(values: Tensor) -> Tensor:
    """The sum over all training processes, with a gradient. Use it for every sum over a batch."""
    if not (distributed.is_available() and distributed.is_initialized()):
        return values
    total: Tensor = _SumOverProcesses.apply(values)
    return total


def as_affine(layer: nn.Linear) -> Affine:
    return Affine(layer.weight.detach().cpu().numpy().T, layer.bias.detach().cpu().numpy())
