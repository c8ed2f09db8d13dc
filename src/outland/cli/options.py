"""Options that several commands share."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from outland.errors import InputError

if TYPE_CHECKING:
    from outland.data.read import ColumnChoices

Encoder = Annotated[
    str,
    Option(
        metavar="NAME",
        help="fast, a timm or sentence-transformers name, a folder of weights, lenet, svhn-cnn "
        "or none.",
    ),
]
MovedEncoder = Annotated[
    str | None,
    Option("--encoder", metavar="FOLDER", help="Where the model's encoder is, if it has moved."),
]
Precision = Annotated[
    str, Option(metavar="NAME", help="Of a frozen encoder: auto, mixed, fp32, int8, bf16 or fp16.")
]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda, cuda:N or mps.")]
NoCache = Annotated[bool, Option("--no-cache", help="Neither read nor keep cached work.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier result at --out.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A setting from `outland methods`. Repeatable."),
]
Label = Annotated[str | None, Option(metavar="COLUMN", help="The label column of a table or obs.")]
Id = Annotated[str | None, Option("--id", metavar="COLUMN", help="A column that names the items.")]
Obsm = Annotated[
    str | None, Option(metavar="KEY", help="Vectors in an .h5ad file to use in place of its genes.")
]
Text = Annotated[list[str] | None, Option(metavar="COLUMN", help="A column of texts. Repeatable.")]
Image = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="A column of image paths. Repeatable.")
]
Ignore = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="A column to leave out. Repeatable.")
]


def column_choices(
    label: str | None = None,
    id: str | None = None,
    text: list[str] | None = None,
    image: list[str] | None = None,
    ignore: list[str] | None = None,
) -> ColumnChoices:
    from outland.data.read import ColumnChoices

    return ColumnChoices(label, id, tuple(text or ()), tuple(image or ()), tuple(ignore or ()))


def parse_settings(pairs: list[str] | None, option: str = "--set") -> dict[str, str]:
    settings = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"{option} takes KEY=VALUE, not {pair!r}.")
        settings[key] = value
    return settings
