"""The TOML file that holds `Settings`."""

import inspect
import tomllib
from collections.abc import Mapping
from dataclasses import MISSING, fields
from pathlib import Path
from types import ModuleType
from typing import Any

import tomli_w

from curiopt import rules, terms
from curiopt.candidates.described import Described
from curiopt.data import arguments
from curiopt.data.atomic import PathLike, replacing
from curiopt.errors import InputError

VERSION = 2
# TOML has no null.
_NO_BUDGET = "none"
# What a file of version 1 means by leaving these out.
_VERSION_1 = {"theta": 0.5, "relevance": "minmax", "on_conflict": "skip"}


def _kinds(module: ModuleType) -> dict[str, Any]:
    named = {name: getattr(module, name) for name in module.__all__}
    return {
        name: kind
        for name, kind in named.items()
        if isinstance(kind, type) and issubclass(kind, Described) and not inspect.isabstract(kind)
    }


_KINDS = {"rule": _kinds(rules), "term": _kinds(terms)}


def write(path: PathLike, settings: dict[str, Any]) -> None:
    """Write the arguments of `Settings`."""
    table = {"version": VERSION, **settings, "c": _NO_BUDGET if settings["c"] is None else settings["c"]}
    for word, kinds in _KINDS.items():
        for part in settings[f"{word}s"]:
            if type(part) not in kinds.values():
                raise InputError(
                    f"{part.name} is a {word} of your own, which a settings file cannot hold. Leave it out."
                )
        table[f"{word}s"] = [{word: type(part).__name__, **part.arguments()} for part in settings[f"{word}s"]]
    text = tomli_w.dumps({key: value for key, value in table.items() if value not in (None, [], {})})
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def read(path: PathLike) -> dict[str, Any]:
    """The file's table."""
    try:
        table = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be. Save it as UTF-8.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    except RecursionError:
        raise InputError(
            f"{path} nests its lists or tables too deeply to be settings. Check the file."
        ) from None
    if not table:
        raise InputError(f"{path} is empty. Give a file with at least one setting, or none at all.")
    return table


def arguments_of(table: dict[str, Any], known: list[str]) -> dict[str, Any]:
    """The arguments of `Settings` that a file's table gives."""
    if (version := table.pop("version", VERSION)) not in (1, VERSION):
        raise InputError(f"version is {version!r}; this release reads 1 and {VERSION}. Upgrade curiopt.")
    table = _VERSION_1 | table if version == 1 else table
    refuse_unknown(table, known, "")
    if table.get("c") == _NO_BUDGET:
        table["c"] = None
    for word in _KINDS:
        listed = table.get(f"{word}s", [])
        if not isinstance(listed, list) or not all(isinstance(entry, dict) for entry in listed):
            raise InputError(f"{word}s must be tables, each under its own [[{word}s]] line.")
        table[f"{word}s"] = tuple(_made(word, entry) for entry in listed)
    return table


def refuse_unknown(table: Mapping[str, Any], known: list[str], where: str) -> None:
    """Refuse a key that is no setting."""
    if unknown := [key for key in table if key not in known]:
        raise InputError(f"{where}no setting named {unknown[0]}. Choose from: {', '.join(known)}.")


def _made(word: str, entry: dict[str, Any]) -> Any:
    kinds = _KINDS[word]
    if (name := entry.pop(word, None)) is None:
        raise InputError(f'each [[{word}s]] table needs its kind, as in {word} = "{next(iter(kinds))}".')
    arguments.choice(name, f"{word}s: {word}", tuple(kinds))
    own = sorted(fields(kinds[name]), key=lambda field: bool(field.kw_only))
    refuse_unknown(entry, [field.name for field in own], f"{name}: ")
    if lacking := [field.name for field in own if field.default is MISSING and field.name not in entry]:
        raise InputError(f"{name} needs {' and '.join(lacking)}.")
    return kinds[name](**entry)
