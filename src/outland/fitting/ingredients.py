"""Everything that a fit starts from, read and checked."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from outland.arrays import Array
from outland.data.columns import Header
from outland.data.embedded import check_same_encoder
from outland.data.inputs import column_names_of, path_of, read_sources, read_target
from outland.data.items import Images, Items
from outland.data.labels import Labelling, joined_labels, number_labels
from outland.data.matching import as_kind, as_table
from outland.encoders import full_name, kind_read_by, read_for, table_encoder
from outland.errors import InputError
from outland.fitting.handover import Handover
from outland.methods import find_method
from outland.methods.base import DirectMethod
from outland.options import Options, listed


@dataclass(frozen=True)
class Ingredients:
    options: Options
    source: Items | None  # the labelled items of all sources
    domains: Array  # which source each of them comes from
    handover: Handover | None
    labelling: Labelling  # of those items, and then of the handover's examples
    target: Items

    @classmethod
    def read(
        cls,
        sources: list[Any],
        y: list[Any],
        handover: Handover | None,
        target: Any,
        options: Options,
        names: tuple[str, str],
    ) -> Ingredients:
        """`names` are what messages call a source and a target that are not files."""
        check_same_encoder(*filter(None, map(path_of, [*sources, target])))
        source, domains = None, np.zeros(0, dtype=np.int64)
        if handover:
            options = _inheriting(options, handover, target)
        if sources:
            beside = () if path_of(target) else column_names_of(target)
            source, domains = read_sources(sources, y, options.columns, beside, names[0])
        labels = [] if source is None else [source.labels]
        if handover:
            encoder = handover.predictor.encoder
            target = read_for(encoder, target, names[1], options.columns)
            source = source and replace(source, data=as_kind(source.data, kind_read_by(encoder)))
            labels.append(handover.named(handover.examples.labels))
        else:
            assert source is not None
            pixels = options.trains_encoder
            source, target = read_target(source, target, options.columns, names[1], pixels=pixels)
        unknown_label = options.unknown_label
        aside = [handover.predictor.unknown_label] if handover else []
        joined = joined_labels(labels)
        labelling = number_labels(
            joined, len(joined), listed(options.background), unknown_label, aside
        )
        found = cls(options, source, domains, handover, labelling, target)
        found.check_needs()
        return found

    @property
    def roles(self) -> tuple[tuple[str, str], ...]:
        """Of a table's columns."""
        if self.handover:
            encoder = table_encoder(self.handover.predictor.encoder)
            return encoder.roles if encoder else ()
        table = as_table(self.source.data if self.source else None)
        return () if table is None else tuple(table.roles.of.items())

    def check_needs(self) -> None:
        options, labelling = self.options, self.labelling
        method, kind = find_method(options.method), (self.source or self.target).data.kind
        if options.trains_encoder and issubclass(method, DirectMethod):
            raise InputError(
                f"{options.method_name} works on frozen vectors and cannot train "
                f"{options.encoder}; choose a trained method, such as --method sca-scm, or another "
                "encoder."
            )
        if options.trains_encoder and kind != Images.kind:
            raise InputError(f"Training an encoder needs images, but the source holds {kind}.")
        rule = getattr(options.method_settings, "reject", None)
        needs_background = method.needs_background or rule in ("binary", "extra-class")
        if needs_background and not (labelling.source == len(labelling.classes)).any():
            who = options.method_name if method.needs_background else f"--reject {rule}"
            raise InputError(
                f"{who} needs background classes, source classes that only serve as examples of "
                '"something else"; name them with --background CLASS, or use --method auto.'
            )


def _inheriting(options: Options, handover: Handover, target: Any) -> Options:
    """The earlier encoder stays, as do the columns that name and date the items."""
    predictor = handover.predictor
    name = getattr(predictor.encoder, "name", "none")
    is_same = options.encoder in ("auto", predictor.parameters["encoder"])
    if options.trains_encoder or not (is_same or full_name(options.encoder) == name):
        raise InputError(
            f"A run or a model holds vectors of its own encoder ({name}), which can be neither "
            "changed nor trained; leave out --encoder, or adapt from labelled items."
        )
    columns = column_names_of(target)
    earlier = {"id": getattr(predictor.encoder, "id", None), "by": (handover.facts or {}).get("by")}
    find = Header(list(map(str, columns)), "").find
    kept = {key: getattr(options, key) or find(column) for key, column in earlier.items()}
    chosen = options.unknown_label
    unknown_label = predictor.parameters["unknown_label"] if chosen is None else chosen
    return replace(options, id=kept["id"], by=kept["by"], unknown_label=unknown_label)
