"""A run as its user meets it. Each job is imported when it is asked for."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from outland.data.columns import ColumnChoices, some
from outland.data.inputs import path_of
from outland.data.labels import UNKNOWN, is_missing, label_text, respelling
from outland.edits import CANNOT_TELL, TAKEN_BACK, in_force
from outland.errors import InputError
from outland.fitting.ingredients import Ingredients
from outland.record import Record
from outland.store.run_folder import REPORT, check_run_destination, read_summary

if TYPE_CHECKING:
    import polars as pl

Place = str | PathLike[str]


class Run(Record):
    """What `outland.adapt` and `outland.open` return. A notebook shows it as its report."""

    ingredients: Ingredients  # of a run that was made in this process

    def __repr__(self) -> str:
        summary = self.summary
        return (
            f"<Run: {summary['items']['target']:,} items, {len(summary['classes']):,} classes, "
            f"{summary['counts'][UNKNOWN]:,} unknown in {summary['groups']:,} groups>"
        )

    def _repr_html_(self) -> str:
        """The report, in a frame that keeps its style and script apart from the notebook's."""
        from outland.report import render_report
        from outland.runs.save import audit_of

        if self.folder and self.is_as_saved:
            page = (self.folder / REPORT).read_text(encoding="utf-8")
        else:
            page = render_report(self, audit_of(self)).encode(errors="replace").decode()
        return (
            f'<iframe title="Outland report" srcdoc="{escape(page)}" width="100%" height="720" '
            'sandbox="allow-scripts allow-downloads" style="border: 0"></iframe>'
        )

    @property
    def predictions(self) -> pl.DataFrame:
        """One row per target item, with the columns of predictions.csv."""
        return self.rows.frame(is_numbered=self.roster.is_numbered)

    @property
    def unknown_share(self) -> float | None:
        """The estimated share of the target that is of no known class, from 0 to 1."""
        return self.predictor.unknown_share

    @property
    def unknown_share_interval(self) -> tuple[float, float] | None:
        """A 90% interval, from `auto` alone."""
        return self.predictor.unknown_share_interval

    @property
    def warnings(self) -> list[str]:
        """Those that were given while the run was made."""
        return list(self.facts["warnings"])

    def questions(self, count: int = 10) -> list[int | str]:
        """The items whose answers would settle the most, as the column `item` names them."""
        return [self.roster.names[row] for row in self.question_rows(count)]

    def question_rows(self, count: int) -> list[int]:
        if count < 0:
            raise InputError(f"The number of questions cannot be {count}; ask for 1 or more.")
        answers = self.said.numbered(self.positions(self.said.answers))
        skipped = self.positions(self.said.undecided).tolist()
        rows: list[int] = self.readable[
            self.state.survey.questions(answers, count, skipped)
        ].tolist()
        return rows

    def answer(self, answers: Mapping[Any, Any] | Place) -> None:
        """From items to a class, a new name, "unknown" or "can't tell". None takes one back.

        `answers` may also be a file of corrections. The labels, groups, share and model all
        follow. `save` writes them.
        """
        if isinstance(answers, str | PathLike):
            from outland.runs.corrections import new_corrections

            self.answer_rows(new_corrections(self, Path(answers)))
            return
        items = list(answers.keys())
        rows = self.roster.rows_named(list(map(label_text, items)))
        if lost := [item for k, item in enumerate(items) if k not in rows]:
            raise InputError(
                f"The target has no item {lost[0]!r}; name items as the predictions do."
            )
        self.answer_rows({rows[k]: answers[item] for k, item in enumerate(items)})

    def answer_rows(self, answers: Mapping[int, Any]) -> None:
        labels = (TAKEN_BACK if is_missing(label) else label for label in answers.values())
        pairs = zip(answers, self.said.spelled(labels, self.facts["unknown_names"]), strict=True)
        if answers:
            self.add_edits([{"answers": [[int(row), label] for row, label in pairs]}])

    def rename(self, old: Any, new: Any) -> None:
        """Give a class another name. Given the name of another class, the two become one."""
        said = self.said
        names = sorted({*said.names, *said.new_names})
        before = respelling(names)(label_text(old))
        if before not in names:
            raise InputError(f"The run has no class {old!r}; its classes are {some(names)}.")
        (after,) = said.spelled([new], self.facts["unknown_names"])
        if after == before:  # only the spelling changes
            after = label_text(new).strip()
        if (
            is_missing(new)
            or after in (TAKEN_BACK, CANNOT_TELL)
            or (after == UNKNOWN and before in said.names)
        ):
            raise InputError(f"A class of the source cannot be called {new!r}; choose a name.")
        self.add_edits([{"rename": [before, after]}])

    def undo(self, step: int | None = None) -> None:
        """Take back the last call of `answer` or `rename`, even if it has been saved. `step`
        chooses another of those in force, counted from 0."""
        if not 0 <= (step or 0) < len(in_force(self.edits)):
            raise InputError("This run has no such answer or renaming to take back.")
        self.add_edits([{"undo": True} | ({} if step is None else {"step": step})])

    def evaluate(
        self,
        truth: Any,
        *,
        predictions: Place | None = None,
        label: str | None = None,
        id: str | None = None,
        max_error: float | None = None,
    ) -> dict[str, Any]:
        """Scores against true labels: a file, a data frame, a dict from items to labels, or one
        label for each item. `predictions` is a file from `predict`, to score instead.

        With `max_error`, the entry "error_bound" gives the confidence from which labels err no
        more than that share, and "predict_bound" the one to give to `predict`."""
        from outland.runs.evaluate import evaluate

        return asdict(
            evaluate(self, truth, path_of(predictions), ColumnChoices(label, id), max_error)
        )

    def predict(
        self, items: Any, *, id: str | None = None, min_confidence: float | None = None
    ) -> pl.DataFrame:
        """Label later items, each alone; below `min_confidence`, with null. Warns of drift."""
        from outland.runs.predict import predict_frame

        return predict_frame(
            self.predictor, items, ColumnChoices(id=id), self.compute, min_confidence
        )

    def sort(self, out: Place, *, overwrite: bool = False) -> Counter[str]:
        """Copy images into a folder per label, or write the table with the results added."""
        from outland.runs.sort import sort

        return sort(self, Path(out), overwrite=overwrite)

    def annotated(self) -> Any:
        """A copy of the target's AnnData, with the results in `obs`."""
        from outland.runs.sort import annotated

        return annotated(self)

    def export(self, out: Place, *, precision: str = "auto", overwrite: bool = False) -> None:
        """Write the model and its encoder as one ONNX file."""
        from outland.runs.export import export

        export(self.predictor, Path(out), precision, overwrite=overwrite)

    def save(self, out: Place | None = None, *, overwrite: bool = False) -> None:
        """Write the run's folder; by default the one that it was last opened from or saved in."""
        from outland.runs.save import continues, write_run

        if (folder := path_of(out) or self.folder) is None:
            raise InputError("This run has no folder yet; name one, as in save('run').")
        is_own = continues(self, folder)
        if is_own and self.is_as_saved and folder.resolve() == self.folder:
            return
        inputs = filter(None, map(path_of, (self.facts["source"], self.target_path)))
        check_run_destination(folder, *inputs, overwrite=overwrite or is_own)
        write_run(self, folder, overwrite=overwrite or is_own)


def open_run(folder: Place, *, target: Place | None = None) -> Run:
    """Open a saved run. `target` says where its target is, if that has moved."""
    run = Run(read_summary(Path(folder)), Path(folder).resolve())
    run.target_path = path_of(target) or run.target_path
    return run
