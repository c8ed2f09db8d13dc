"""A protocol is a TOML file: domains, tasks, and a split of the classes."""

import tomllib
from dataclasses import dataclass, field, fields
from itertools import pairwise, permutations
from pathlib import Path
from typing import Any

from outland.errors import InputError

_BUILT_IN = Path(__file__).parent / "protocols"


@dataclass(frozen=True)
class RandomSplits:
    splits: int
    known: list[int]  # the fewest and the most classes
    unknown_share: list[float]  # the least and the most


@dataclass(frozen=True)
class Family:
    """Domains of one kind, from which tasks are drawn as in the field suite."""

    domains: list[str]  # paths under --data
    pairs: str = "all"
    label: str | None = None

    @property
    def tasks(self) -> list[str]:
        pairs = {
            "all": permutations(self.domains, 2),
            "in turn": pairwise(self.domains),
            "from the first": ((self.domains[0], other) for other in self.domains[1:]),
        }
        return [":".join(pair) for pair in pairs[self.pairs]]


@dataclass(frozen=True)
class Protocol:
    title: str
    domains: dict[str, list[str]]  # paths or patterns under --data; the first that exists counts
    tasks: list[str]  # source:target
    known: list[str] = field(default_factory=list)
    background: list[str] = field(default_factory=list)  # in the source only
    unknown: list[str] | None = None  # in the target only; by default every other class
    absent: list[str] = field(default_factory=list)  # known, but removed from the target
    random: RandomSplits | None = None  # in place of the four lists above
    families: dict[str, Family] = field(default_factory=dict)  # in place of all the above
    draws: list[int] = field(default_factory=lambda: [0, 20])  # the first, and one past the last
    never_known: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=lambda: ["auto"])
    encoder: str = "auto"
    task_encoders: dict[str, str] = field(default_factory=dict)
    label: str | None = None  # these four name columns of tables
    text: list[str] = field(default_factory=list)
    image: list[str] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)
    published: list[str] = field(default_factory=list)  # tables in published.csv

    def choose_tasks(self, wanted: list[str]) -> list[str]:
        if self.families:
            if strangers := [name for name in wanted if name not in self.families]:
                raise InputError(
                    f"There is no family {strangers[0]!r}; choose from {', '.join(self.families)}."
                )
            return [task for name in wanted or self.families for task in self.families[name].tasks]
        tasks = [task.replace("->", ":").replace("→", ":") for task in wanted] or self.tasks
        for task in tasks:
            if len(task.split(":")) != 2 or not set(task.split(":")) <= set(self.domains):
                raise InputError(
                    f"There is no task {task!r}; write SOURCE:TARGET with the domains "
                    f"{', '.join(self.domains)}."
                )
        return tasks

    def label_of(self, domain: str) -> str | None:
        named = (family.label for family in self.families.values() if domain in family.domains)
        return next(named, None) or self.label


def built_in_protocols() -> list[str]:
    return sorted(file.stem for file in _BUILT_IN.glob("*.toml"))


def load_protocol(name: str) -> Protocol:
    table = _read(name)
    if strangers := sorted(set(table) - {each.name for each in fields(Protocol)}):
        raise InputError(f"{name} has the key {strangers[0]!r}, which protocols do not have.")
    if "families" in table:
        table |= _of_families(name, table["families"])
    has_classes = any(key in table for key in ("known", "random", "families"))
    if not isinstance(table.get("domains"), dict) or not has_classes:
        raise InputError(f"{name} needs a [domains] table and a list of known classes.")
    table["domains"] = {domain: _texts(paths) for domain, paths in table["domains"].items()}
    table.setdefault("title", Path(name).stem)
    table.setdefault("tasks", [":".join(pair) for pair in permutations(table["domains"], 2)])
    lists = (
        "known",
        "background",
        "unknown",
        "absent",
        "tasks",
        "methods",
        "text",
        "image",
        "ignore",
    )
    table |= {key: _texts(table[key]) for key in lists if key in table}
    if "random" in table:
        try:
            table["random"] = RandomSplits(**table["random"])
        except TypeError as error:
            raise InputError(
                f"[random] in {name} needs splits, known and unknown_share."
            ) from error
    protocol = Protocol(**table)
    roles = [*protocol.known, *protocol.background, *(protocol.unknown or [])]
    if twice := [each for each in roles if roles.count(each) > 1]:
        raise InputError(f"{name} lists the class {twice[0]!r} twice; give it one role.")
    return protocol


def _of_families(name: str, given: Any) -> dict[str, Any]:
    try:
        families = {key: Family(**value) for key, value in given.items()}
        tasks = [task for family in families.values() for task in family.tasks]
    except (TypeError, KeyError, AttributeError) as error:
        raise InputError(
            f"Each of the [families] in {name} needs domains, and may have a label and pairs = "
            '"all", "in turn" or "from the first".'
        ) from error
    domains = {path: path for family in families.values() for path in family.domains}
    return {"families": families, "tasks": tasks, "domains": domains}


def _read(name: str) -> dict[str, Any]:
    path = (
        _BUILT_IN / f"{name.lower()}.toml" if name.lower() in built_in_protocols() else Path(name)
    )
    if not path.is_file():
        raise InputError(
            f"There is no protocol {name!r}; give a TOML file or one of "
            f"{', '.join(built_in_protocols())}."
        )
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}.") from error
    base = table.pop("base", None)
    if base is not None and base not in built_in_protocols():
        raise InputError(f"The base of {name} must be one of {', '.join(built_in_protocols())}.")
    return (_read(base) if base else {}) | table


def _texts(value: object) -> list[str]:
    return [str(each) for each in value] if isinstance(value, list) else [str(value)]
