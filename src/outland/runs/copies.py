"""A target that was given in memory is saved with its run, so that it can be reviewed later."""

import shutil
from pathlib import Path

import numpy as np

from outland.arrays import is_sparse
from outland.data.genes import Cells
from outland.data.items import Data, Images, Texts, Vectors
from outland.data.matching import as_table

PICTURES = "target"


def write_copy(folder: Path, data: Data, image_columns: tuple[str, ...]) -> str | None:
    """Returns its name, if this kind of data can be kept. Picture files are named, not copied."""
    values = getattr(data, "values", None)
    if isinstance(data, Vectors) and is_sparse(values):
        from scipy.sparse import save_npz

        save_npz(folder / "target.npz", values, compressed=False)
        return "target.npz"
    if isinstance(data, Vectors | Images) and isinstance(values, np.ndarray):
        np.savez(folder / "target.npz", x=values)
        return "target.npz"
    if isinstance(data, Images) and not all(isinstance(each, Path) for each in data.values):
        _write_pictures(folder / PICTURES, data)
        return PICTURES
    if isinstance(data, Cells):
        from outland.runs.annotated import plain_anndata, write_anndata

        write_anndata(plain_anndata(data), folder / "target.h5ad")
        return "target.h5ad"
    import polars as pl

    def whole_paths(images: Images) -> list[str | None]:
        return [
            str(path.resolve()) if path.name else None
            for path in map(Path, map(str, images.values))
        ]

    if (table := as_table(data)) is not None:
        names = map(table.header.require, image_columns)
        cells = table.cells.with_columns(pl.Series(n, whole_paths(table.images(n))) for n in names)
    elif isinstance(data, Images | Texts):
        cells = pl.DataFrame({data.kind: whole_paths(data) if isinstance(data, Images) else values})
    else:
        return None
    cells.write_parquet(folder / "target.parquet")
    return "target.parquet"


def carry_copy(copy: Path, folder: Path) -> None:
    """Written anew, a folder of pictures would become a list of paths into the old run."""
    (shutil.copytree if copy.is_dir() else shutil.copyfile)(copy, folder / copy.name)


def _write_pictures(folder: Path, images: Images) -> None:
    from PIL import Image

    folder.mkdir()
    for row, image in enumerate(images.values):
        path = folder / f"{row:08}.png"
        if isinstance(image, Path) and image.is_file():
            shutil.copyfile(image, path.with_suffix(image.suffix))
        elif isinstance(image, Path):
            path.touch()
        elif isinstance(image, np.ndarray):
            Image.fromarray(image[:, :, 0] if image.shape[2:] == (1,) else image).save(path)
        else:
            image.convert("RGB").save(path)
