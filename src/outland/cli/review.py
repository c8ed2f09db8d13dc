from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from outland.cli.printing import counts_table


def review(
    run: Annotated[Path, Argument(help="A run folder.")],
    corrections: Annotated[
        Path | None,
        Option(metavar="FILE.csv", help="Take the answers from this file, and open no browser."),
    ] = None,
    target: Annotated[
        Path | None, Option(metavar="PATH", help="The run's target, if it has moved.")
    ] = None,
    port: Annotated[
        int,
        Option(metavar="N", min=0, max=65535, help="A free one by default.", show_default=False),
    ] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the link.")] = False,
) -> None:
    """Answer questions, see every item and name groups, in the browser."""
    from outland.review.server import only_reviewer

    with only_reviewer(run):
        if corrections:
            _correct(run, target, corrections)
        else:
            _serve(run, target, port, no_browser)


def _correct(folder: Path, target: Path | None, sheet: Path) -> None:
    from outland.runs.run import open_run

    run = open_run(folder, target=target)
    before = run.said.answers
    run.answer(sheet)
    run.save()
    print(f"{folder} has {len(run.said.answers):,} answers now, and had {len(before):,}.")
    print(counts_table(run.summary["counts"]))


def _serve(folder: Path, target: Path | None, port: int, no_browser: bool) -> None:
    import signal
    import webbrowser
    from threading import Thread

    from outland.interrupts import end_on_interrupt
    from outland.review.review import Review
    from outland.review.server import serve

    def announce(link: str) -> None:
        for stop in signal.SIGINT, signal.SIGTERM:
            signal.signal(stop, signal.default_int_handler)
        print(f"Review: {link}\nEach answer is saved at once. Stop with Ctrl-C.", flush=True)
        if not no_browser:  # some browsers return only when they are closed
            Thread(target=webbrowser.open, args=[link], daemon=True).start()

    review = Review(folder, target)
    serve(review, port, announce)
    end_on_interrupt()
    if review.writer.is_behind:
        print("\nWriting the labels, the model and the report.", flush=True)
    review.writer.write()
    print(f"\n{folder} is up to date, with {len(review.session.run.said.answers):,} answers.")
