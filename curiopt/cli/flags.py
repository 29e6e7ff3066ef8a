"""Groups of flags that several commands share, each declared once as a dataclass."""

import copy
import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_args, get_type_hints

from typer.models import OptionInfo

_KEYWORD = inspect.Parameter.KEYWORD_ONLY
_PANELS = (
    None, "The sweep", "The program", "Results", "The verdict", "The split", "Your own ranker", "Candidates",
    "The curiosity model", "Solving", "More", "Reading files", "Columns, where their names are not the usual ones",
    "Reading one file",
)  # fmt: skip


def with_flag_groups(
    command: Callable[..., None], *, usual: str, without: tuple[str, ...] = ()
) -> Callable[..., None]:
    """Show typer each dataclass parameter as its fields, and hand the command the filled dataclass.

    The fields named in `without` are not offered, and keep their defaults. Those in `usual` open the help.
    """
    hints = get_type_hints(command, include_extras=True)
    groups = {
        n: hint for n, hint in hints.items() if isinstance(hint, type) and dataclasses.is_dataclass(hint)
    }
    parameters = [
        parameter.replace(kind=_KEYWORD, annotation=hints[name])
        for name, parameter in inspect.signature(command).parameters.items()
        if name not in groups
    ]
    for name, group in groups.items():
        types = get_type_hints(group, include_extras=True)
        parameters += [
            inspect.Parameter(f"{name}__{f.name}", _KEYWORD, default=f.default, annotation=types[f.name])
            for f in dataclasses.fields(group)
            if f.name not in without
        ]
    parameters = _usual_first(parameters, usual.split())

    @functools.wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            fields = [field.name for field in dataclasses.fields(group) if field.name not in without]
            values[name] = group(**{field: values.pop(f"{name}__{field}") for field in fields})
        command(**values)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _usual_first(parameters: list[inspect.Parameter], usual: list[str]) -> list[inspect.Parameter]:
    """Typer shows the flags that have no panel first, and then each panel where its first flag stands."""
    placed = []
    for parameter in parameters:
        kind, info = get_args(parameter.annotation)
        name, info = parameter.name.rpartition("__")[2], copy.copy(info)
        if isinstance(info, OptionInfo):
            info.rich_help_panel = None if name in usual else info.rich_help_panel or "More"
        place = (_PANELS.index(info.rich_help_panel), usual.index(name) if name in usual else 0)
        placed.append((place, parameter.replace(annotation=Annotated[kind, info])))
    return [parameter for _, parameter in sorted(placed, key=lambda pair: pair[0])]
