"""Weighs each block of features by what it says, and leaves out what says nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from outland import relevance
from outland.arrays import Array, sample_rows
from outland.blocks import Block
from outland.model import transform
from outland.model.columns import IsGap, Join, Take
from outland.model.layers import Rescale
from outland.model.step import Step
from outland.scaling.alarms import fit_alarms
from outland.scaling.gaps import filled
from outland.scaling.parts import column_names, find_embeddings, scale_measurements, scale_together

_FULL_WEIGHT = 0.1  # a number counts fully once classes explain this share of its variance


@dataclass(frozen=True)
class Part:
    """Columns that are scaled together and get one weight."""

    steps: list[Step]  # from whole rows
    values: Array  # the sample's, scaled
    merit: float | None = None


def weigh(raw: Array, labels: Array, blocks: Sequence[Block]) -> list[Step]:
    """`raw` holds rows of the source, one for each label, and then rows of the target."""
    sample = _Sample(raw, labels)
    parts, numbers = sample.split(blocks)
    if len(parts) == 1 and not len(numbers):
        return parts[0].steps
    parts = [sample.judged(part) for part in [*parts, *sample.gap_marks(numbers)]]
    telling = [part for part in parts if part.merit]
    weights = sample.weigh_numbers(numbers, telling)
    if not telling and not weights.any():  # too few labels, or wrong ones: there is no telling
        varies = np.ptp(sample.values[:, numbers], axis=0) > 0
        telling = [replace(part, merit=1.0) for part in parts]
        weights = weights + (varies if varies.any() or parts else 1)
    if weights.any():
        part = sample.numbers(numbers, weights)
        # Each column has passed its own test, so together they are never left out.
        merit = max(sample.merit(part.values), 0.1) if telling else 1.0
        telling.append(replace(part, merit=merit))
    chains, spread = _balanced(telling)
    chains += fit_alarms(raw, len(labels), numbers[weights == 0], column_names(blocks), spread)
    return chains[0] if len(chains) == 1 else [Join(chains)]


def _balanced(parts: Sequence[Part]) -> tuple[list[list[Step]], float]:
    """Chains whose spreads are in proportion to their merits, and the spread of all together."""
    merits = np.array([part.merit for part in parts])
    width = sum(part.values.shape[1] for part in parts)
    spreads = merits * np.sqrt(width / (merits @ merits))
    chains = []
    for part, spread in zip(parts, spreads, strict=True):
        last = part.steps[-1]
        assert isinstance(last, Rescale)
        excess = (np.sqrt(part.values.var(axis=0).sum()) or 1.0) / spread
        chains.append([*part.steps[:-1], replace(last, scale=last.scale * excess)])
    return chains, float(np.sqrt(width))


class _Sample:
    def __init__(self, raw: Array, labels: Array) -> None:
        self.raw, self.values, self.n_source = raw, filled(raw), len(labels)
        self.rows = sample_rows(len(labels), relevance.ROWS)
        self.labels, self.n_classes = labels[self.rows], int(labels.max()) + 1

    def split(self, blocks: Sequence[Block]) -> tuple[list[Part], Array]:
        """Embeddings and categories, and the columns that are judged one by one."""
        parts, numbers, start = [], [np.arange(0)], 0
        for block in blocks:
            columns, start = start + np.arange(block.width), start + block.width
            if block.role == "numbers":
                found = find_embeddings(self.values, columns, block.names)
                parts += [self._together(self._without_noise(each)) for each in found]
                numbers.append(np.setdiff1d(columns, np.concatenate([columns[:0], *found])))
            elif block.width == 1:  # a category with one value in the whole source
                numbers.append(columns)
            elif block.role == "category" and self._is_foreign(columns):
                parts.append(replace(self._together(columns), merit=0.0))
            else:
                parts.append(replace(self._together(columns), merit=block.merit))
        return parts, np.concatenate(numbers)

    def gap_marks(self, numbers: Array) -> list[Part]:
        """Which cells are empty can tell classes apart too."""
        gaps = np.isnan(self.raw[:, numbers]).astype(np.float32)
        gappy = np.flatnonzero(gaps.any(axis=0))
        gappy = gappy[relevance.discoveries(self._test(gaps[:, gappy])[0])]
        if not len(gappy):
            return []
        steps = [Take(numbers[gappy]), IsGap(), *scale_together(gaps[:, gappy])]
        return [Part(steps, transform(steps, self.raw))]

    def judged(self, part: Part) -> Part:
        return part if part.merit is not None else replace(part, merit=self.merit(part.values))

    def merit(self, values: Array) -> float:
        return relevance.merit(values[self.rows], self.labels)

    def numbers(self, columns: Array, weights: Array) -> Part:
        columns, weights = columns[weights > 0], weights[weights > 0]
        *steps, last = scale_measurements(self.values[:, columns])
        assert isinstance(last, Rescale)
        return self._part(columns, [*steps, replace(last, scale=last.scale / weights)])

    def weigh_numbers(self, columns: Array, telling: list[Part]) -> Array:
        """From 0 for a column that says nothing, to 1."""
        chances, shares = self._test(self.values[:, columns])
        says = relevance.discoveries(chances)
        if says.any():
            part = self.numbers(columns, 1.0 * says)
            telling = [*telling, replace(part, merit=1.0)]
        if telling and not says.all():
            chains, _ = _balanced(telling)
            target = self.values[self.n_source :]
            features = np.nan_to_num(transform([Join(chains)], target))
            more, larger = relevance.judge_by_clusters(
                target[:, columns[~says]], features, self.n_classes
            )
            chances[~says], shares[~says] = more, larger
            says |= relevance.discoveries(chances)
        weights = says * np.sqrt(np.clip(shares / _FULL_WEIGHT, 0, 1))
        if weights.any() and not weights.all():
            # Some columns say nothing alone and much together, as in a chequerboard.
            every = np.ones(len(columns))
            before, after = (self.merit(self.numbers(columns, w).values) for w in (weights, every))
            weights = every if after > before + 0.2 else weights
        return weights

    def _test(self, values: Array) -> tuple[Array, Array]:
        return relevance.judge_columns(values[self.rows], self.labels)

    def _without_noise(self, columns: Array) -> Array:
        """All of them, unless most are unrelated both to the labels and to the rest."""
        probe = columns[sample_rows(len(columns), 128)]
        if np.median(self._test(self.values[:, probe])[0]) < 0.25:
            return columns
        chances = self._test(self.values[:, columns])[0]
        says, target = relevance.discoveries(chances), self.values[self.n_source :]
        if not says.any():
            return columns

        def against_clusters(tested: Array) -> Array:
            telling = target[:, columns[says]]
            return relevance.judge_by_clusters(target[:, tested], telling, self.n_classes)[0]

        if np.median(against_clusters(probe)) < 0.25:
            return columns
        kept: Array = columns[says | relevance.discoveries(against_clusters(columns))]
        return kept

    def _is_foreign(self, columns: Array) -> bool:
        """Whether the source has hardly any of the target's values: they only mark the domain."""
        target = np.nan_to_num(self.raw[self.n_source :, columns])
        return bool(len(target)) and bool(target.any(axis=1).mean() < 0.1)

    def _together(self, columns: Array) -> Part:
        is_all = len(columns) == self.values.shape[1]
        values = self.values if is_all else self.values[:, columns]
        return self._part(columns, scale_together(values))

    def _part(self, columns: Array, steps: list[Step]) -> Part:
        steps = steps if len(columns) == self.values.shape[1] else [Take(columns), *steps]
        return Part(steps, transform(steps, self.values))
