"""The registry. Methods are imported on request, so that `auto` never loads torch."""

import sys
from importlib import import_module

from outland.errors import InputError
from outland.methods.base import Described

METHODS = {
    "auto": "outland.methods.auto:Auto",
    "adagev": "outland.methods.adagev:Adagev",
    "sca-scm": "outland.methods.sca_scm:ScaScm",
    "osbp": "outland.methods.osbp:Osbp",
    "sta": "outland.methods.sta:Sta",
    "kase": "outland.methods.kase:Kase",
    "dance": "outland.methods.dance:Dance",
    "ovanet": "outland.methods.ovanet:Ovanet",
    "uniot": "outland.methods.uniot:Uniot",
    "ati": "outland.methods.ati:Ati",
    "d-froda": "outland.methods.d_froda:DFroda",
    "dann": "outland.methods.dann:Dann",
    "dan": "outland.methods.dan:Dan",
    "source-only": "outland.methods.source_only:SourceOnly",
}


def find_method(method: str | type[Described]) -> type[Described]:
    """A built-in name, `module:Class`, or the class itself."""
    found: object = method
    if isinstance(method, str):
        module, _, name = METHODS.get(method.lower(), method).partition(":")
        if not module or not name:
            raise InputError(
                f"There is no method {method!r}; choose from {', '.join(METHODS)}, "
                "or name your own as module:Class."
            )
        if method.lower() not in METHODS and "" not in sys.path:
            sys.path.append("")  # an installed command does not look in the working directory
        try:
            found = getattr(import_module(module), name)
        except (ModuleNotFoundError, AttributeError) as error:
            raise InputError(f"The method {method!r} cannot be imported: {error}.") from error
    if not (isinstance(found, type) and issubclass(found, Described)):
        raise InputError(f"{method!r} must be a subclass of outland.Method or DirectMethod.")
    return found
