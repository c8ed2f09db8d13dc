"""Items to vectors. Each encoder is imported on request, so that vectors load no image library."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from outland.arrays import Array
from outland.data.columns import ColumnChoices
from outland.data.genes import Cells
from outland.data.inputs import read_input
from outland.data.items import TABLE_ROWS, Data, Images, Items, Texts, Vectors
from outland.data.matching import as_kind, as_table
from outland.encoders.base import Compute, Encoder, ObsmInput, VectorInput
from outland.errors import InputError

if TYPE_CHECKING:
    from outland.encoders.images import FrozenImages
    from outland.encoders.tables import TableInput

# The only encoders that a saved model may name. Their names and fields are part of the format.
_HOMES = {
    "VectorInput": "base",
    "ObsmInput": "base",
    "GeneInput": "genes",
    "FrozenImages": "images",
    "Pixels": "images",
    "FrozenTexts": "texts",
    "TableInput": "tables",
}

# The papers' networks, which are trained from pixels: their input size and channels.
DIGIT_NETWORKS = {"lenet": (28, 1), "svhn-cnn": (32, 3)}


def encoder_class(name: str) -> type[Encoder]:
    found: type[Encoder] = getattr(import_module(f"outland.encoders.{_HOMES[name]}"), name)
    return found


def kind_read_by(encoder: Encoder) -> str:
    kinds = {"base": Vectors.kind, "images": Images.kind, "texts": Texts.kind, "tables": TABLE_ROWS}
    return (kinds | {"genes": Cells.kind})[_HOMES[type(encoder).__name__]]


def table_encoder(encoder: Encoder) -> TableInput | None:
    return cast("TableInput", encoder) if kind_read_by(encoder) == TABLE_ROWS else None


def columns_for(encoder: Encoder, columns: ColumnChoices) -> ColumnChoices:
    """With what the user chose for the fit."""
    if table := table_encoder(encoder):
        return replace(columns, text=table.texts, image=table.images)
    return replace(columns, obsm=columns.obsm or getattr(encoder, "obsm", None))


def read_for(encoder: Encoder, given: Any, where: str, columns: ColumnChoices) -> Items:
    """Items as the encoder reads them."""
    kind, table = kind_read_by(encoder), table_encoder(encoder)
    columns = columns_for(encoder, columns)
    needed, is_text = table.features if table else (), kind == Texts.kind or bool(columns.text)
    items = read_input(given, where, "never", columns, needed, prefer_texts=is_text)
    return replace(items, data=as_kind(items.data, kind))


def relocated(encoder: Encoder, name: str | None) -> Encoder:
    """The same encoder, with its weights in another place. Other weights are refused on use."""
    if name is None:
        return encoder
    if table := table_encoder(encoder):
        if part := table.image_encoder:
            return replace(table, image_encoder=relocated(part, name))
        if text := table.text_encoder:
            return replace(table, text_encoder=replace(text, name=full_name(name)))
    elif hasattr(encoder, "weights"):
        return replace(cast(Any, encoder), name=full_name(name))  # type: ignore[no-any-return]
    raise InputError("This model has no pretrained encoder; leave out --encoder.")


def full_name(name: str) -> str:
    """One spelling for each encoder, which holds from any working directory."""
    path = Path(name).expanduser()
    is_local = path.is_file() or any(path.glob("*.json")) or name.startswith((".", "~", "/"))
    return str(path.resolve()) if is_local else name.removeprefix("timm/")


def choose_encoder(
    source: Data,
    target: Data | None,
    name: str,
    precision: str,
    compute: Compute,
    *,
    labels: Array | None = None,
) -> Encoder:
    """The frozen encoder that `name` means for this kind of data. `labels` count from 0.

    Without them this is no fit: the vectors are kept, to be compared with others later.
    """
    if isinstance(source, Vectors) and name in ("auto", "none"):
        width, obsm = source.values.shape[1], getattr(target or source, "obsm", None)
        return ObsmInput(width, obsm) if obsm else VectorInput(width)
    if isinstance(source, Cells) and name in ("auto", "none"):
        from outland.encoders.genes import GeneInput

        return GeneInput.fitting(source, cast("Cells | None", target))
    if (table := as_table(source)) is not None:
        from outland.encoders.tables import TableInput

        choice = name, precision, compute
        return TableInput.fitting(table, table.roles, labels, as_table(target), choice)
    if isinstance(source, Images) and name not in DIGIT_NETWORKS:
        from outland.encoders import images

        if name == "none":
            return images.Pixels.fitting(source)
        if name == "auto":
            images.mention_fast(len(source) + len(target or ()), compute)
        names = {"auto": images.DEFAULT_IMAGE_ENCODER, "fast": images.FAST_IMAGE_ENCODER}
        return images.FrozenImages.named(names.get(name) or full_name(name), precision, compute)
    if isinstance(source, Texts) and name not in ("none", *DIGIT_NETWORKS):
        from outland.encoders.texts import FrozenTexts, encoder_for

        others = target.values if isinstance(target, Texts) else []
        if name in ("auto", "fast"):
            alone = labels is not None or name == "fast"
            name = encoder_for(source.values, others, may_stay_alone=alone)
        encoder = FrozenTexts.named(full_name(name), precision, compute)
        return encoder.without_shared(source.values, labels, others)
    if isinstance(source, Images):
        raise InputError(
            f"The encoder {name} has no weights until a method trains it; "
            "use it with adapt and a trained method, such as --method sca-scm."
        )
    raise InputError(f"The encoder {name} cannot read {source.kind}; leave --encoder at auto.")


def language_mismatch(encoder: Encoder, data: Data) -> list[str]:
    """A notice if an encoder that was chosen for other items cannot read these texts."""
    fitted, table = table_encoder(encoder), as_table(data)
    part = fitted.text_encoder if fitted else encoder
    if type(part).__name__ != "FrozenTexts":
        return []
    from outland.encoders.language import is_english
    from outland.encoders.texts import ENGLISH_ENCODER, MULTILINGUAL_ENCODER

    texts = data.values if isinstance(data, Texts) else []
    if fitted and table:
        texts = [text for name in fitted.texts for text in table.texts(name).drop_nulls()]
    if getattr(part, "name", None) != ENGLISH_ENCODER or not texts or is_english(texts):
        return []
    return [
        "The source's encoder reads only English, and these texts do not look English. Adapt from "
        f"the labelled texts, or from a run made with --encoder {MULTILINGUAL_ENCODER}."
    ]


def name_vectors(encoder: Encoder, names: Sequence[str], compute: Compute) -> Array | None:
    """A unit vector for each class name, in the space of the encoder's own vectors of pictures.

    None if the encoder has no text half, or the names are only codes.
    """
    if (images := pictures_alone(encoder)) is None:
        return None
    from outland.encoders.names import vectors_of

    return vectors_of(images, names, compute)


def suggest_names(encoder: Encoder, vectors: Array, taken: Sequence[str]) -> list[str] | None:
    """For each row, a mean of the encoder's own vectors, the nearest everyday name that is not
    `taken`. None unless the encoder is the default one for pictures."""
    if (images := pictures_alone(encoder)) is None:
        return None
    from outland.encoders.names import nearest_names

    return nearest_names(images, vectors, taken)


def pictures_alone(encoder: Encoder) -> FrozenImages | None:
    """A table's vectors are its pictures' only if it has no other feature."""
    table = table_encoder(encoder)
    part = table.image_encoder if table and len(table.features) == 1 else encoder
    return cast("FrozenImages", part) if type(part).__name__ == "FrozenImages" else None
