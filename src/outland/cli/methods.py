from dataclasses import fields
from typing import Annotated

from typer import Argument


def methods(
    name: Annotated[str | None, Argument(help="One method, or module:Class.")] = None,
) -> None:
    """List every method, its paper and its settings."""
    from outland.methods import METHODS, find_method

    for each in [name] if name else METHODS:
        method = find_method(each)
        needs = " Needs --background." if method.needs_background else ""
        print(f"{each}\n  {method.paper}{needs}")
        special = {"lenet and svhn-cnn": method.digit_settings, "lenet": method.lenet_settings}
        for field in fields(method.Settings):
            value = f"{field.name}={str(field.default).lower()}"
            other = "".join(
                f" [{str(defaults[field.name]).lower()} for {networks}]"
                for networks, defaults in special.items()
                if field.name in defaults
            )
            print(f"    {value:<26} {field.metadata.get('help', '')}{other}")
        print()
