"""From what a Python caller passes as X to items."""

from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from outland.arrays import Array, is_sparse
from outland.data.arrays import array_data, sparse_data
from outland.data.columns import ColumnChoices
from outland.data.folders import IMAGE_SUFFIXES
from outland.data.items import Data, Images, Texts
from outland.data.limits import check_limit
from outland.errors import InputError


def as_data(
    x: Any,
    where: str,
    columns: ColumnChoices | None = None,
    *,
    prefer_texts: bool = False,
    beside: Iterable[object] = (),
) -> Data:
    """`prefer_texts` settles what a string is that ends like the name of an image. `beside` holds
    the column names of the table that `x` must go with."""
    if x is None or isinstance(x, str | bytes | PathLike) or _is_pil_image(x) or type(x) is dict:
        raise InputError(
            f"{where} is a single {type(x).__name__}; give an array, a data frame, "
            "or a list of texts, image paths or images."
        )
    if hasattr(x, "collect_schema"):  # Polars, perhaps lazy
        x = x.lazy().collect()
    by_name = (columns and columns.named) or any(str(name).isdecimal() for name in beside)
    if _is_plain_array(x) and not by_name:
        x = x[sorted(x.columns)]
    elif hasattr(x, "columns"):
        from outland.data.tables.read import frame_table

        return frame_table(x, where, columns or ColumnChoices())
    if is_sparse(x):
        return sparse_data(x, where)
    if isinstance(x, Iterator):
        x = list(x)
    if not isinstance(x, list | tuple):
        x = _array(x, where)
        if x.dtype.kind in "OUT" and x.shape[1:] in ((), (1,)) and x.ndim:
            x = x.ravel().tolist() if x.ndim == 1 or isinstance(x[0, 0], str) else x
    if isinstance(x, list | tuple) and (listed := _listed(x, where, prefer_texts)) is not None:
        check_limit("items", len(listed), where)
        return listed
    return array_data(_numbers(_array(x, where), where), where)


def column_names(x: Any) -> list[object]:
    """Of a data frame that is read as a table; else none."""
    if hasattr(x, "collect_schema"):
        return list(x.collect_schema())
    return [] if _is_plain_array(x) else list(getattr(x, "columns", ()))


def _is_plain_array(x: Any) -> bool:
    """A pandas frame of numbers whose columns count from 0, as those of an array do."""
    unnamed = hasattr(x, "columns") and set(x.columns) == set(range(len(x.columns)))
    return unnamed and all(dtype.kind in "biuf" for dtype in x.dtypes)


def _listed(values: Sequence[Any], where: str, prefer_texts: bool) -> Data | None:
    if not any(isinstance(each, str | PathLike) or _is_picture(each) for each in values):
        return None
    for row, each in enumerate(values):
        if not (isinstance(each, str | PathLike) or _is_picture(each)):
            raise InputError(
                f"Item {row} of {where} is {str(each)[:40]!r}, among texts or images; "
                "fill it in or remove it."
            )
    if all(isinstance(each, str) for each in values):
        like_images = sum(each[each.rfind(".") :].lower() in IMAGE_SUFFIXES for each in values)
        if prefer_texts or 2 * like_images <= len(values):
            return Texts(list(values))
    return Images([each if _is_picture(each) else Path(each) for each in values])


def _is_picture(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype == np.uint8 and value.ndim in (2, 3)
    return _is_pil_image(value)


def _is_pil_image(value: object) -> bool:
    """Without importing Pillow, which most inputs do not need."""
    return hasattr(value, "getbands")


def _array(x: Any, where: str) -> Array:
    if isinstance(x, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(x), np.nan, x.data)
    try:
        return x if isinstance(x, np.memmap) else np.asarray(x)
    except ValueError:
        raise InputError(f"The rows of {where} differ in length; give each as many.") from None


def _numbers(values: Array, where: str) -> Array:
    """The wording in these messages is what scikit-learn's checks look for."""
    if values.dtype.kind == "c":
        raise InputError(f"Complex data not supported: give {where} as real numbers.")
    if values.ndim == 1 and len(values):
        raise InputError(f"{where} has one dimension. Reshape your data to (items, features).")
    if values.ndim == 2 and len(values) and not values.size:
        raise InputError(
            f"{where} has 0 feature(s) (shape={values.shape}) while a minimum of 1 is required."
        )
    try:
        return values.astype(float) if values.dtype.kind == "O" else values
    except ValueError as error:
        raise InputError(f"{where} mixes text and numbers ({error}); give a data frame.") from None
