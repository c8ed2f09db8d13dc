from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from outland.cli import options


def export(
    run: Annotated[Path, Argument(help="A run folder or a model folder.")],
    out: Annotated[Path, Option(metavar="FILE.onnx", help="The file to write.")],
    precision: Annotated[
        str, Option(metavar="NAME", help="Of a frozen encoder: fp32 or int8; auto follows the run.")
    ] = "auto",
    threshold: Annotated[
        float | None, Option(metavar="X", help="Unknown above this score; the run's by default.")
    ] = None,
    encoder: options.MovedEncoder = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write the model and its encoder as one ONNX file."""
    from outland.runs import export as job
    from outland.store.model_folder import load_model

    inputs = job.export(load_model(run, encoder).at(threshold), out, precision, overwrite=overwrite)
    print(f"Wrote {out}, {out.stat().st_size / 1e6:.1f} MB.")
    for name, facts in inputs.items():
        encoder = ", read by {encoder} in {precision}".format(**facts) if "encoder" in facts else ""
        print(f"Input: {name}{encoder}")
    print("Its metadata holds the classes and the preprocessing.")
