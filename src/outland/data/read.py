"""From a path to items, whatever it holds."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from outland.data import arrays, folders
from outland.data.columns import ColumnChoices
from outland.data.embedded import with_columns
from outland.data.h5ad import is_anndata, read_anndata
from outland.data.items import Images, Items, Labels
from outland.data.limits import LIMITS
from outland.errors import InputError
from outland.files import split_sheet

__all__ = ["ColumnChoices", "Labels", "is_table", "read_items", "stream_items"]

_PART = 16_384  # items


def read_items(
    path: Path, labels: Labels, columns: ColumnChoices | None = None, needed: Sequence[str] = ()
) -> Items:
    """`needed` names the columns that a table must have.

    With "optional" labels, a table's row without one gets the label "".
    """
    if is_table(path, columns, needed):
        from outland.data.tables.read import read_table

        return read_table(path, labels, columns or ColumnChoices(), needed)
    return next(_other_parts(path, labels, columns or ColumnChoices(), LIMITS["items"])[0])


def _other_parts(
    path: Path, labels: Labels, columns: ColumnChoices, size: int
) -> tuple[Iterator[Items], int]:
    if is_anndata(path):
        items = read_anndata(path, str(path), labels, columns)
        return iter([items]), len(items)
    items = _other_items(path, labels)  # memory maps and paths: nothing is loaded yet
    if path.is_file() and path.suffix.lower() in arrays.SUFFIXES:
        return with_columns(items, path, columns, size), len(items)
    return iter([items]), len(items)


def _other_items(path: Path, labels: Labels) -> Items:
    suffix, labelled = path.suffix.lower(), labels != "never"
    if path.is_dir():
        return folders.read_image_folder(path, labels)
    if suffix in arrays.SUFFIXES:
        items = arrays.read_arrays(path, labelled=labelled)
        fix = "give an .npz file with the arrays x and y"
    elif suffix in folders.IMAGE_SUFFIXES:
        items = Items(Images([path]), [path.name])
        fix = "give a folder with one subfolder per class"
    else:
        raise InputError(
            f"{path} is not a kind of input that Outland reads; give a folder of images, "
            "an .npz, .npy or .h5ad file, or a CSV, TSV, JSON lines, Parquet or xlsx table."
        )
    if labels == "required" and items.labels is None:
        raise InputError(f"{path} has no labels; {fix}.")
    return items


def stream_items(
    path: Path,
    labels: Labels,
    columns: ColumnChoices,
    needed: Sequence[str] = (),
    usual_id: str | None = None,
) -> tuple[Iterator[Items], int | None]:
    """The items in parts that take bounded memory, and their number if that is known at once.

    `usual_id` names the rows of a table that has such a column, unless `columns` names another.
    """
    if is_table(path, columns, needed):
        from outland.data.tables.read import stream_table

        return stream_table(path, labels, columns, needed, usual_id), None
    return _other_parts(path, labels, columns, _PART)


def is_table(path: Path, columns: ColumnChoices | None = None, needed: Sequence[str] = ()) -> bool:
    """A folder with both tables and images counts as its tables only if columns are named."""
    if not split_sheet(path)[0].exists():
        raise InputError(f"{path} does not exist; check the path.")
    if not path.is_dir():
        return bool(folders.table_suffix(path))
    tables = folders.table_files(path)
    if not tables or not folders.has_images(path):
        return bool(tables)
    is_named = bool(needed or (columns and columns.named))
    return is_named and any(folders.table_suffix(file) != ".txt" for file in tables)
