"""Tells whether the code behind a result or a checkpoint is still the same."""

import ast
import hashlib
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType

_PACKAGE = Path(__file__).parents[1]
_WITHOUT_EFFECT = ("cli", "export", "report")  # on any score


@cache
def outland_hash() -> str:
    files = (file for kind in ("py", "safetensors") for file in _PACKAGE.rglob(f"*.{kind}"))
    return _hash(f for f in files if f.relative_to(_PACKAGE).parts[0] not in _WITHOUT_EFFECT)


def code_hash(method: type) -> str:
    """Outland's own hash, and after it that of a plug-in and the author's modules it imports."""
    home, files = method.__module__.partition(".")[0], set()
    waiting = [method.__module__]
    while waiting:
        module = sys.modules.get(waiting.pop())
        file = Path(getattr(module, "__file__", None) or "")
        if module is None or file.suffix != ".py" or not file.is_file() or file in files:
            continue
        package = module.__name__.partition(".")[0]
        is_library = package in sys.stdlib_module_names or "site-packages" in file.parts
        if package != "outland" and (package == home or not is_library):
            files.add(file)
            waiting += _imports(module, file)
    return outland_hash() + (f"+{_hash(files)}" if files else "")


def _imports(module: ModuleType, file: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            name = resolve_name("." * node.level + (node.module or ""), module.__package__)
            yield from (name, *(f"{name}.{alias.name}" for alias in node.names))


def _hash(files: Iterable[Path]) -> str:
    each = sorted(hashlib.sha256(file.read_bytes()).digest() for file in files)
    return hashlib.sha256(b"".join(each)).hexdigest()[:12]
