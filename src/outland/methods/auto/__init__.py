"""`auto`: measure how each target item stands to the classes, and weigh that. See docs/auto.md."""

from dataclasses import replace

from outland.arrays import Array
from outland.methods.auto import failures, later
from outland.methods.auto.judgement import Judgement, judge
from outland.methods.auto.names import name_evidence
from outland.methods.auto.sample import Sample
from outland.methods.auto.settings import AutoSettings
from outland.methods.auto.signs import measure
from outland.methods.auto.space import fit_space
from outland.methods.auto.verdicts import Verdicts
from outland.methods.base import DirectMethod, Fit, Task
from outland.model import transform


class Auto(DirectMethod):
    paper = "Outland's own; see docs/auto.md"
    Settings = AutoSettings
    reads_names = True
    settings: AutoSettings

    def fit(self, task: Task) -> Fit:
        sample = Sample.draw(task, self.settings.sample)
        guard = later.guard_for(sample, task.fewest)
        # Remote items would drag the target's mean away from everything else.
        near = guard(sample.target)[:, 0] == 0
        rows, target = sample.rows[near], sample.target[near]
        space = fit_space(
            sample.source, sample.labels, target if near.any() else sample.source, self.settings
        )

        def given(vectors: Array, labels: Array) -> Verdicts:
            return Verdicts.given(transform(space.from_target, vectors), labels, task.n_classes)

        if not near.any():
            source = given(sample.source, sample.classes[sample.labels])
            model = later.model_of(space, guard, source, None, task.fewest)
            return Fit(model, failures=[failures.NO_MATCH] if len(near) else [])

        signs = measure(sample.source, sample.labels, target, space)
        judgement = _with_names(judge(signs), task, sample, rows)
        judgement = judgement.corroborated(sample.source, sample.labels, target)
        shift = judgement.shift(sample.source, sample.labels, target)
        source = given(sample.source + shift, sample.classes[sample.labels])
        points = transform(space.from_target, target)
        verdicts = Verdicts(
            points, judgement.scores(sample.classes, task.n_classes, sample.novelty)
        )
        found, verdicts = failures.check(verdicts, sample, signs.recalls, task.class_names)

        model = later.model_of(space, guard, source, verdicts, task.fewest)
        probabilities, unknown = model.judge(task.target)
        probabilities[rows], unknown[rows] = verdicts.scores[:, :-1], verdicts.scores[:, -1]
        probabilities, unknown = probabilities[sample.originals], unknown[sample.originals]
        low, share, high = judgement.shares(unknown, sample.novelty)
        return Fit(
            *(model, probabilities, unknown, share),
            unknown_share_interval=(low, high),
            lean=judgement.lean,
            failures=found,
        )


def _with_names(first: Judgement, task: Task, sample: Sample, rows: Array) -> Judgement:
    if task.source_names is None or task.target_names is None:
        return first
    named = sample.classes[sample.classes < task.n_classes]
    source = task.source_names[sample.source_rows][:, named]
    target = task.target_names[rows][:, named]
    chances, further = name_evidence(source, sample.labels[: len(source)], target, first)
    return replace(first, chances=chances, odds=first.odds + further)
