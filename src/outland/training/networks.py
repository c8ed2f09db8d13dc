"""The trainable encoder G: one layer above frozen vectors, the papers' CNNs, or a backbone."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn.functional import batch_norm

from outland.data.items import Images
from outland.encoders import DIGIT_NETWORKS, full_name
from outland.encoders.base import Compute, Encoded, Encoder
from outland.encoders.images import FAST_IMAGE_ENCODER, Pixels, image_graph
from outland.errors import InputError
from outland.methods.trained import TrainingSettings, as_affine
from outland.model.layers import Affine, LeakyRelu
from outland.model.step import Step

SOURCE, TARGET = 0, 1
_SLOPE = 0.01
_NARROWEST, _WIDEST = 100, 512  # of a layer whose width follows its input


class DomainNorm(nn.Module):
    """Batch norm with one scale and shift, and separate statistics for each domain."""

    means: Tensor
    variances: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))
        self.register_buffer("means", torch.zeros(2, width))
        self.register_buffer("variances", torch.ones(2, width))
        self.domain, self.momentum, self.epsilon = SOURCE, 0.1, 1e-5

    def forward(self, x: Tensor) -> Tensor:
        # `.data` keeps one domain's update from invalidating the other's saved tensors.
        mean, variance = self.means[self.domain].data, self.variances[self.domain].data
        return batch_norm(
            x, mean, variance, self.weight, self.bias, self.training, self.momentum, self.epsilon
        )


def lay_out_channels(module: nn.Module, device: str) -> None:
    """Pooling and convolution are faster with channels last, but on MPS batch norm then gets wrong
    gradients (pytorch/pytorch#175189). Pixels arrive with channels last, so it is given copies."""
    if device != "mps":
        module.to(memory_format=torch.channels_last)
        return
    for part in module.modules():
        if isinstance(part, DomainNorm | nn.BatchNorm2d):
            part.register_forward_pre_hook(lambda _, inputs: (inputs[0].contiguous(),))


class ScalePixels(nn.Module):
    """(N, H, W, C) from 0 to 255, to (N, C, H, W) from −1 to 1."""

    def forward(self, pixels: Tensor) -> Tensor:
        return pixels.permute(0, 3, 1, 2).float() / 127.5 - 1


class Noise(nn.Module):
    def __init__(self, spread: float) -> None:
        super().__init__()
        self.spread = spread

    def forward(self, x: Tensor) -> Tensor:
        return x + self.spread * torch.randn_like(x) if self.training and self.spread else x


class Network(nn.Module):
    def __init__(self, *layers: nn.Module) -> None:
        super().__init__()
        self.layers = nn.Sequential(*layers)
        self.norms = [layer for layer in layers if isinstance(layer, DomainNorm)]
        self.width = len(self.norms[-1].weight)

    def use(self, domain: int) -> Network:
        for norm in self.norms:
            norm.domain = domain
        return self

    def forward(self, x: Tensor) -> Tensor:
        features: Tensor = self.layers(x)
        return features

    def as_steps(self) -> list[Step]:
        """The layer above frozen vectors, with the statistics of the domain in use."""
        linear, norm = self.layers[1], self.norms[0]
        assert isinstance(linear, nn.Linear)
        scale = norm.weight.detach() / (norm.variances[norm.domain] + norm.epsilon).sqrt()
        shift = norm.bias.detach() - scale * norm.means[norm.domain]
        normalise = Affine(scale.diag().cpu().numpy(), shift.cpu().numpy())
        return [as_affine(linear), LeakyRelu(_SLOPE), normalise]


def build_network(encoder: str | None, n_inputs: int, settings: TrainingSettings) -> Network:
    """`encoder` is None for frozen vectors."""
    if encoder is None:
        return Network(Noise(settings.noise), *_dense(n_inputs, settings.width))
    if encoder == "lenet":
        # Pooling comes before the activation, with which it commutes, and so before the norm.
        return Network(
            ScalePixels(),
            *(nn.Conv2d(1, 20, 5), nn.MaxPool2d(2), *_activate(20)),
            *(nn.Conv2d(20, 50, 5), nn.MaxPool2d(2), *_activate(50)),
            *(nn.Flatten(), nn.Dropout(0.5), *_dense(800, 500)),
        )
    if encoder == "svhn-cnn":
        return Network(
            ScalePixels(),
            *(nn.Conv2d(1 if settings.ink else 3, 64, 5), *_activate(64)),
            *(nn.Conv2d(64, 64, 5), *_activate(64)),
            *(nn.Conv2d(64, 128, 3, stride=2), *_activate(128)),
            *(nn.Conv2d(128, 128, 3, stride=2), *_activate(128)),
            *(nn.Flatten(), *_dense(3200, 100), *_dense(100, 100)),
        )
    from outland.encoders.backbones import load_backbone

    graph = image_graph(_backbone_name(encoder))
    backbone = load_backbone(graph.source()).train()
    return Network(backbone, *_dense(graph.facts["width"], settings.width))


def _activate(width: int) -> list[nn.Module]:
    return [nn.LeakyReLU(_SLOPE), DomainNorm(width)]


def _dense(n_inputs: int, width: int | None) -> list[nn.Module]:
    width = width or min(max(n_inputs, _NARROWEST), _WIDEST)
    return [nn.Linear(n_inputs, width), *_activate(width)]


def _backbone_name(encoder: str) -> str:
    if encoder == "none":
        raise InputError("There is nothing to fine-tune with --encoder none; name a timm model.")
    # The default frozen encoder would take four times as long over every epoch.
    return FAST_IMAGE_ENCODER if encoder in ("auto", "fast") else full_name(encoder)


def pixel_reader(encoder: str) -> Pixels:
    """Brings images to the size that a trainable encoder takes."""
    if encoder in DIGIT_NETWORKS:
        return Pixels(*DIGIT_NETWORKS[encoder])
    facts = image_graph(_backbone_name(encoder)).facts
    return Pixels(facts["size"], 3, facts["crop"])


def trained_encoder(
    reader: Encoder, network: bytes, source: Encoded, target: Encoded
) -> tuple[Pixels, Encoded, Encoded]:
    """The encoder to save, and both domains' pixels turned into its vectors."""
    assert isinstance(reader, Pixels)
    # These pixels are cropped already.
    encode = replace(reader, network=network, crop=1.0).encode
    source, target = (
        Encoded(encode(Images(part.values), Compute()).values, part.skipped)
        for part in (source, target)
    )
    return replace(reader, network=network), source, target
