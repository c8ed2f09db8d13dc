"""A run as its user meets it. Each job is imported when it is asked for."""

from collections import Counter
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from outland.data.columns import ColumnChoices
from outland.data.inputs import path_of
from outland.record import Record
from outland.store.run_folder import check_run_destination, read_summary

if TYPE_CHECKING:
    import polars as pl

Place = str | PathLike[str]


class Run(Record):
    """What `outland.adapt` and `outland.open` return."""

    @property
    def predictions(self) -> "pl.DataFrame":
        """One row per target item, with the columns of predictions.csv."""
        return self.rows.frame(is_numbered=self.roster.is_numbered)

    @property
    def unknown_share(self) -> float | None:
        return self.predictor.unknown_share

    @property
    def unknown_share_interval(self) -> tuple[float, float] | None:
        """A 90% interval, from `auto` alone."""
        return self.predictor.unknown_share_interval

    @property
    def warnings(self) -> list[str]:
        return list(self.facts["warnings"])

    def evaluate(
        self,
        truth: Any,
        *,
        predictions: Place | None = None,
        label: str | None = None,
        id: str | None = None,
    ) -> dict[str, Any]:
        """Scores against true labels: a file, a data frame, a dict from items to labels, or one
        label for each item. `predictions` is a file from `predict`, to score instead."""
        from outland.runs.evaluate import evaluate

        return asdict(evaluate(self, truth, path_of(predictions), ColumnChoices(label, id)))

    def predict(self, items: Any, *, id: str | None = None) -> "pl.DataFrame":
        """Label later items, each alone. Warns of drift."""
        from outland.runs.predict import predict_frame

        return predict_frame(self.predictor, items, ColumnChoices(id=id), self.options.compute)

    def sort(self, out: Place, *, overwrite: bool = False) -> Counter[str]:
        """Copy images into a folder per label, or write the table with the results added."""
        from outland.runs.sort import sort

        return sort(self, Path(out), overwrite=overwrite)

    def export(self, out: Place, *, precision: str = "auto", overwrite: bool = False) -> None:
        """Write the model and its encoder as one ONNX file."""
        from outland.runs.export import export

        export(self.predictor, Path(out), precision, overwrite=overwrite)

    def save(self, out: Place, *, overwrite: bool = False) -> None:
        from outland.runs.save import write_run

        inputs = filter(None, map(path_of, (self.facts["source"], self.target_path)))
        check_run_destination(Path(out), *inputs, overwrite=overwrite)
        write_run(self, Path(out), overwrite=overwrite)


def open_run(folder: Place, *, target: Place | None = None) -> Run:
    """Open a saved run. `target` says where its target is, if that has moved."""
    run = Run(read_summary(Path(folder)), Path(folder))
    run.target_path = path_of(target) or run.target_path
    return run
