"""The numbers and rules of the program, and the TOML file that holds them."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import tomli_w

from curiopt import rules as known_rules
from curiopt.data.atomic import PathLike, replacing
from curiopt.data.limits import check_k
from curiopt.errors import InputError
from curiopt.rules import arguments
from curiopt.rules.base import Rule

VERSION = 1
SLACK = 0.005
POLICIES = ("relax", "drop_budget", "skip", "raise")
OBJECTIVES = ("curiousness", "novelty")
# TOML has no null.
_NO_BUDGET = "none"
_CANDIDATES = {
    "model": (str, "a model's name"),
    "options": (dict, "a table of the model's options"),
    "n": (int, "a whole number"),
    "past_items": (int, "a whole number"),
    "exclude_seen": (bool, "true or false"),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The arguments of `rerank` that shape a list, and optionally where its `candidates` come from.

    `curiopt tune` writes one, and `--settings` reads one. From Python:
    ``rerank(scored, **Settings.load(path).options())``.

    >>> Settings(theta=0.3).options()["theta"]
    0.3
    """

    k: int = 10
    theta: float = 0.5
    c: float | None = 1.0
    on_infeasible: str = "relax"
    slack: float = SLACK
    objective: str = "curiousness"
    rules: tuple[Rule, ...] = ()
    candidates: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        arguments.choice(self.on_infeasible, "on_infeasible", POLICIES)
        arguments.choice(self.objective, "objective", OBJECTIVES)
        vars(self).update(
            k=arguments.count(self.k, "k"),
            theta=arguments.number(self.theta, "theta", 0, 1),
            c=None if self.c is None else arguments.number(self.c, "c", 0),
            slack=arguments.number(self.slack, "slack", 0),
            rules=as_rules(self.rules),
            candidates=_checked_candidates(self.candidates),
        )
        check_k(self.k)

    def options(self) -> dict[str, Any]:
        """The keyword arguments for `rerank` and `Reranker`."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "candidates"}

    def save(self, path: PathLike) -> None:
        """Write a TOML file."""
        table = {"version": VERSION, **self.options(), "candidates": self.candidates}
        table["c"] = _NO_BUDGET if self.c is None else self.c
        table["rules"] = [{"rule": type(rule).__name__, **rule._given()} for rule in self.rules]
        text = tomli_w.dumps({key: value for key, value in table.items() if value not in ([], {})})
        with replacing(path) as scratch:
            scratch.write_text(text, encoding="utf-8")

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a TOML file. Whatever it leaves out takes its default, and an unknown key is an error."""
        try:
            table = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text, as TOML must be. Save it as UTF-8.") from None
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path} is not valid TOML: {error}.") from None
        if not table:
            raise InputError(f"{path} is empty. Give a file with at least one setting, or none at all.")
        try:
            if (version := table.pop("version", VERSION)) != VERSION:
                raise InputError(f"version is {version!r}; this release reads {VERSION}. Upgrade curiopt.")
            _refuse_unknown(table, [f.name for f in fields(cls)], "")
            if table.get("c") == _NO_BUDGET:
                table["c"] = None
            listed = table.get("rules", [])
            if not isinstance(listed, list) or not all(isinstance(entry, dict) for entry in listed):
                raise InputError("rules must be tables, each under its own [[rules]] line.")
            return cls(**{**table, "rules": tuple(map(_rule, listed))})
        except InputError as error:
            raise InputError(f"{path}: {error}") from None


def as_rules(given: Any) -> tuple[Rule, ...]:
    """One rule or several, as a tuple."""
    rules = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    for rule in rules:
        if not isinstance(rule, Rule):
            raise InputError(f"rules holds {rule!r}, which is not a rule. Use those of curiopt.rules.")
    return rules


def _rule(entry: dict[str, Any]) -> Rule:
    if (name := entry.pop("rule", None)) is None:
        raise InputError('each [[rules]] table needs its kind, as in rule = "MaxPerGroup".')
    arguments.choice(name, "rules: rule", tuple(known_rules.__all__))
    kind = getattr(known_rules, name)
    _refuse_unknown(entry, [f.name for f in fields(kind)], f"{name}: ")
    if lacking := [f.name for f in fields(kind) if f.default is MISSING and f.name not in entry]:
        raise InputError(f"{name} needs {' and '.join(lacking)}.")
    rule: Rule = kind(**entry)
    return rule


def _checked_candidates(given: Any) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise InputError(f"candidates is {given!r}. Give a table, with any of: {', '.join(_CANDIDATES)}.")
    _refuse_unknown(given, list(_CANDIDATES), "candidates: ")
    for key, value in given.items():
        kind, wanted = _CANDIDATES[key]
        if kind is int:
            arguments.count(value, f"candidates: {key}")
        elif not isinstance(value, kind):
            raise InputError(f"candidates: {key} is {value!r}. Give {wanted}.")
    return dict(given)


def _refuse_unknown(table: Mapping[str, Any], known: list[str], where: str) -> None:
    if unknown := [key for key in table if key not in known]:
        raise InputError(f"{where}no setting named {unknown[0]}. Choose from: {', '.join(known)}.")
