"""What the report and the review's pages share: templates, one script and one style sheet."""

import base64
import hashlib
import re
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from outland.edits import CANNOT_TELL
from outland.record import Record
from outland.report import wording

_PAGE = files("outland.report") / "page"
_STYLES = "base", "controls", "items", "overview", "review"
_IMPORT = re.compile(r'^import [^;]*?"\./(\w+)\.js";\n', re.MULTILINE)


def render(
    template: str, run: Record, facts: dict[str, Any], /, *, live: bool = False, **parts: Any
) -> str:
    """`facts` are for the script. A `live` page is one that the review serves."""
    names = [*dict.fromkeys(run.said.names), *run.said.new_names]
    return (
        _environment()
        .get_template(template)
        .render(
            live=live,
            facts=facts | {"live": live, "names": names},
            source_name=Path(run.facts["source"] or "source").name,
            target_name=Path(run.facts["target"] or "target").name,
            **parts,
        )
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("outland.report", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    script = "\n".join(_modules("main", {}).values())
    environment.filters |= wording.FILTERS
    environment.globals |= {
        "UNSURE": wording.UNSURE,
        "CANNOT_TELL": CANNOT_TELL,
        "style": "".join((_PAGE / "style" / f"{name}.css").read_text("utf-8") for name in _STYLES),
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    return environment


def _modules(name: str, found: dict[str, str]) -> dict[str, str]:
    """Each after those that it imports. A page on disk cannot import, so they become one module,
    in which no two may declare the same name."""
    if name not in found:
        text = (_PAGE / "script" / f"{name}.js").read_text("utf-8")
        for imported in _IMPORT.findall(text):
            _modules(imported, found)
        found[name] = re.sub(r"(?m)^export ", "", _IMPORT.sub("", text))
    return found
