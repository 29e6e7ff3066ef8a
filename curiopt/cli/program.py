"""The flags that shape each user's integer program, over an optional settings file."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from curiopt.errors import InputError

if TYPE_CHECKING:
    from curiopt.reranking.settings import Settings


def _flag(*names: str, text: str, metavar: str | None = None, default: str | bool = False) -> Any:
    return typer.Option(
        *names, metavar=metavar, help=text, rich_help_panel="The program", show_default=default
    )


@dataclass(frozen=True)
class RuleFlags:
    """A settings file, and the rules that have a flag of their own."""

    file: Annotated[
        Path | None,
        _flag("--settings", metavar="FILE", text="Settings and rules in TOML, as tune writes. Flags win."),
    ] = None
    max_per: Annotated[
        list[str] | None,
        _flag("--max-per", metavar="COLUMN=N", text="At most N items of a group in a list, as in artist=2."),
    ] = None

    def settings(self) -> "Settings":
        """The file's settings, or the defaults, with the flags laid over them."""
        from curiopt.reranking.settings import Settings
        from curiopt.rules import MaxPerGroup

        base = Settings() if self.file is None else Settings.load(self.file)
        caps = dict(_group_cap(text) for text in self.max_per or ())
        kept = [r for r in base.rules if not (isinstance(r, MaxPerGroup) and r.column in caps)]
        rules = (*kept, *(MaxPerGroup(column, most) for column, most in caps.items()))
        return dataclasses.replace(base, rules=rules, **self._given())

    def _given(self) -> dict[str, Any]:
        return {}


@dataclass(frozen=True)
class ProgramFlags(RuleFlags):
    """The same, with the program's numbers."""

    k: Annotated[int | None, _flag("-k", metavar="K", text="Items in each list.", default="10")] = None
    theta: Annotated[
        float | None,
        _flag("--theta", metavar="SHARE", text="Weight of curiousness against relevance.", default="0.5"),
    ] = None
    c: Annotated[
        float | None,
        _flag("-c", metavar="C", text="A list's novelty may total c * K * ATP.", default="1.0"),
    ] = None
    no_budget: Annotated[bool, _flag("--no-budget", text="Leave the ATP budget out.")] = False
    on_infeasible: Annotated[
        str | None,
        _flag(
            "--on-infeasible",
            metavar="POLICY",
            text="When no list fits a budget: relax, drop_budget, skip or raise.",
            default="relax",
        ),
    ] = None
    slack: Annotated[
        float | None,
        _flag("--slack", metavar="S", text="A relaxed budget is the least that fits plus S * K."),
    ] = None
    objective: Annotated[
        str | None,
        _flag("--objective", metavar="TERM", text="curiousness or novelty.", default="curiousness"),
    ] = None

    def _given(self) -> dict[str, Any]:
        names = ("k", "theta", "c", "on_infeasible", "slack", "objective")
        given = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        if self.no_budget and "c" in given:
            raise InputError("-c and --no-budget contradict each other. Give one of them.")
        return {**given, "c": None} if self.no_budget else given


def _group_cap(text: str) -> tuple[str, int]:
    column, _, most = text.rpartition("=")
    if not column or not most.strip().isdecimal():
        raise InputError(f"--max-per is {text!r}. Write a column and a count, as in --max-per artist=2.")
    return column.strip(), int(most)
