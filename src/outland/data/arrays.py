"""NumPy arrays and their files. Files are mapped, not loaded, and never unpickled."""

import shutil
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from outland.arrays import Array, blocks
from outland.data.items import Data, Images, Items, Vectors, take_rows
from outland.data.labels import label_text
from outland.data.limits import check_limit
from outland.errors import InputError

SUFFIXES = {".npz", ".npy"}
# Squares of larger numbers overflow float32, in which models compute.
LARGEST_VALUE = 1e18
_SPARSE = ("data", "indices", "indptr", "shape", "format")  # as scipy.sparse.save_npz writes them


def read_arrays(path: Path, *, labelled: bool) -> Items:
    """`labelled` says whether to read `y` if the file has it."""
    arrays = open_arrays(path, ("x", *_SPARSE, *["y"] * labelled))
    data: Data
    if "x" in arrays:
        data = array_data(arrays["x"], path)
    elif set(_SPARSE) <= set(arrays):
        data = sparse_data(_sparse_matrix(arrays, path), path)
    else:
        with zipfile.ZipFile(path) as archive:
            names = ", ".join(Path(name).stem for name in archive.namelist())
        raise InputError(
            f"{path} has no array named x, only {names or 'nothing'}; "
            "save it with numpy.savez(file, x=..., y=...)."
        )
    labels = arrays.get("y")
    if labels is not None and labels.shape not in ((len(data),), (len(data), 1)):
        raise InputError(
            f"{path} has {len(data):,} items in x but y of shape {labels.shape}; "
            "give one label per item."
        )
    if labels is not None and labels.ndim == 2:
        labels = labels[:, 0]
    return Items(data, range(len(data)), labels)


def _sparse_matrix(arrays: dict[str, Array], path: Path) -> Any:
    from scipy import sparse

    try:
        kind = {"csr": sparse.csr_array, "csc": sparse.csc_array}[label_text(arrays["format"][()])]
        parts = tuple(np.array(arrays[name]) for name in ("data", "indices", "indptr"))
        matrix = kind(parts, shape=tuple(arrays["shape"]))
        matrix.check_format()
    except (KeyError, ValueError, TypeError) as error:
        raise InputError(f"{path} is not a whole CSR matrix ({error}); save it again.") from None
    return matrix


def array_data(values: Array, where: object) -> Vectors | Images:
    if values.ndim and not len(values):
        raise InputError(f"{where} holds no items.")
    check_limit("items", len(values) if values.ndim else 0, where)
    if values.dtype == np.uint8 and values.size and values.ndim in (3, 4):
        if values.ndim == 3 or values.shape[3] in (1, 3, 4):
            return Images(values)
        if values.shape[1] in (1, 3):
            return Images(values.transpose(0, 2, 3, 1))
    if values.ndim != 2 or not values.size or values.dtype.kind not in "biuf":
        raise InputError(
            f"{where} holds {values.dtype} of shape {values.shape}; give numbers of shape "
            "(items, features), or uint8 images of shape (items, height, width[, channels])."
        )
    check_limit("columns", values.shape[1], where)
    if values.dtype.kind == "f":
        _check_finite(values, where)
    return Vectors(values)


def sparse_data(matrix: Any, where: object) -> Vectors:
    from scipy.sparse import csr_array

    if len(matrix.shape) != 2 or not all(matrix.shape) or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"{where} holds {matrix.dtype} of shape {matrix.shape}; "
            "give numbers of shape (items, features)."
        )
    check_limit("items", matrix.shape[0], where)
    check_limit("columns", matrix.shape[1], where)
    values = csr_array(matrix, dtype=np.float32)
    if not values.has_canonical_format:  # SciPy would mend the caller's matrix in place
        values = values.copy()
        values.sum_duplicates()
    for entry in np.flatnonzero(~(np.abs(values.data) < LARGEST_VALUE))[:1]:
        row = int(np.searchsorted(values.indptr, entry, side="right")) - 1
        _refuse_value(values.data[entry], row, values.indices[entry], where)
    return Vectors(values)


def _refuse_value(value: float, row: int, column: int, where: object) -> None:
    raise InputError(
        f"{where} has {'NaN' if np.isnan(value) else f'{value:g}'} in row {row}, column {column}; "
        "fill in or remove such values."
    )


def _check_finite(values: Array, where: object) -> None:
    for rows in blocks(len(values), min(4096, 1 + 8_000_000 // values.shape[1])):
        block = take_rows(values, rows)
        # Comparisons with NaN are false, so this catches it too.
        if not -LARGEST_VALUE < float(block.min()) <= float(block.max()) < LARGEST_VALUE:
            row, column = np.argwhere(~(np.abs(block.astype(float)) < LARGEST_VALUE))[0]
            _refuse_value(block[row, column], rows.start + row, column, where)


def open_arrays(path: Path, wanted: Collection[str]) -> dict[str, Array]:
    """Those of the wanted arrays that the file has."""
    try:
        with path.open("rb") as file:
            if path.suffix.lower() == ".npy":
                return {"x": _map(file, path)} if "x" in wanted else {}
            with zipfile.ZipFile(file) as archive:
                members = {Path(info.filename).stem: info for info in archive.infolist()}
                # `X` serves for `x`, unless both are there.
                found = {key: members.get(key) or members.get(key.upper()) for key in wanted}
                return {k: _map_member(file, archive, i, path) for k, i in found.items() if i}
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, struct.error) as error:
        raise InputError(
            f"{path} is damaged or not a NumPy file ({error}); save it again."
        ) from None


def _map_member(
    file: IO[bytes], archive: zipfile.ZipFile, info: zipfile.ZipInfo, path: Path
) -> Array:
    if info.compress_type == zipfile.ZIP_STORED:
        # The member's bytes follow a 30-byte header that ends with the sizes of two more fields.
        file.seek(info.header_offset + 26)
        file.seek(sum(struct.unpack("<HH", file.read(4))), 1)
        return _map(file, path)
    with archive.open(info) as member, tempfile.TemporaryFile() as unpacked:
        shutil.copyfileobj(member, unpacked)
        unpacked.seek(0)
        return _map(unpacked, path)


def _map(file: IO[bytes], path: Path) -> Array:
    version = npy.read_magic(file)
    read_header = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
    shape, fortran, dtype = read_header(file)
    if dtype.hasobject:
        raise InputError(
            f"{path} holds pickled Python objects, which Outland never loads; "
            "save it with arrays of numbers or strings, as in y.astype(str)."
        )
    if 0 in shape:
        return np.empty(shape, dtype)
    return np.memmap(file, dtype, "r", file.tell(), shape, "F" if fortran else "C")
