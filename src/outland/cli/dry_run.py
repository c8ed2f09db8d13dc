"""What `adapt` would do, without doing it."""

from collections import Counter, defaultdict

from outland.cli.printing import counts_table, printable
from outland.data.columns import some
from outland.data.items import Images, Items, Texts
from outland.data.labels import label_text
from outland.data.matching import as_table
from outland.options import Options
from outland.processes import cores
from outland.runs.run import Run

# Seconds on one core, from a fast processor to a slow one. They only give the order of magnitude.
_Span = tuple[float, float]
_START: _Span = 1, 5
_PER_ITEM: _Span = 5e-5, 5e-4
_PER_IMAGE: _Span = 0.08, 1.2
_PER_IMAGE_IF_FAST: _Span = 0.02, 0.4
_PER_DECODED_IMAGE: _Span = 1e-4, 5e-3
_PER_TEXT: _Span = 0.003, 0.04
_PER_VECTOR_STEP: _Span = 0.002, 0.02
_PER_DIGIT_STEP: _Span = 0.02, 0.4
_PER_FINE_TUNED_STEP: _Span = 5, 60


def describe_plan(run: Run) -> str:
    given = run.ingredients
    source, target, options = given.source, given.target, given.options
    classes = [label_text(name) for name in given.labelling.classes.tolist()]
    sizes = Counter(given.labelling.source.tolist())
    counts = {name: sizes[k] for k, name in enumerate(classes)}
    lines = [
        *([f"Source: {len(source):,} {source.data.kind}"] if source else []),
        *([f"Source: an earlier {run.facts['carried_on']}"] if given.handover else []),
        f"Target: {len(target):,} {target.data.kind}",
        *(_describe_columns(source) if source and not given.handover else []),
        f"Classes: {len(classes):,}",
        counts_table(counts, at_most=100),
    ]
    if sizes[len(classes)]:
        lines.append(f"Background: {sizes[len(classes)]:,} items")
    if run.said.answers:
        lines.append(f"Corrections: {len(run.said.answers):,}")
    fast, slow = map(_duration, _estimate(source or target, target, options))
    return "\n".join(
        [
            *lines,
            f"Method: {options.method_name}",
            f"Estimated time: {fast} to {slow} on the processor, once any weights are downloaded.",
            "Nothing was written.",
        ]
    )


def _describe_columns(source: Items) -> list[str]:
    table = as_table(source.data)
    if table is None:
        return []
    from outland.data.tables.roles import LEFT_OUT

    by_role = defaultdict(list)
    for name, role in table.roles.of.items():
        by_role[f"left out ({role})" if role in LEFT_OUT else role].append(name)
    width = max(map(len, by_role))
    rows = (f"  {role:<{width}}  {some(names, at_most=30)}" for role, names in by_role.items())
    return ["Columns:", *map(printable, rows)]


def _estimate(source: Items, target: Items, options: Options) -> _Span:
    n_items = len(source) + len(target)
    images, texts = int(isinstance(source.data, Images)), int(isinstance(source.data, Texts))
    if (table := as_table(source.data)) is not None:
        images, texts = len(table.roles.images), len(table.roles.texts)
    pretrained = not options.trains_encoder and options.encoder != "none"
    per_image = _PER_IMAGE_IF_FAST if options.encoder == "fast" else _PER_IMAGE
    work = [
        (1 + 2 * bool(images or texts), _START),
        (n_items, _PER_ITEM),
        (n_items * images / cores(), per_image if pretrained else _PER_DECODED_IMAGE),
        (n_items * texts / cores(), _PER_TEXT),
    ]
    if hasattr(options.method_settings, "epochs"):
        a_pass = max(len(source), len(target)) / getattr(options.method_settings, "batch_size", 32)
        steps = getattr(options.method_settings, "epoch_steps", None) or min(max(a_pass, 20), 150)
        per_step = _PER_DIGIT_STEP if options.trains_encoder else _PER_VECTOR_STEP
        if getattr(options.method_settings, "finetune", False):
            per_step = _PER_FINE_TUNED_STEP
        work += [(3, _START), (options.method_settings.epochs * steps, per_step)]
    return sum(n * span[0] for n, span in work), sum(n * span[1] for n, span in work)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.0f} h"
