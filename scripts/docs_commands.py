"""A MkDocs hook that fills docs/commands.md with each command's `--help`."""

from typer.main import get_command
from typer.testing import CliRunner

from outland.cli import app

MARK = "<!-- commands -->"


def section(name):
    done = CliRunner().invoke(app, [name, "--help"], prog_name="outland", catch_exceptions=False)
    return f"## {name}\n\n```text\n{done.output}```\n"


def on_page_markdown(markdown, **_):
    if MARK not in markdown:
        return markdown
    return markdown.replace(MARK, "\n".join(map(section, get_command(app).commands)))
