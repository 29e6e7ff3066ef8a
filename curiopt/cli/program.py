"""The flags that shape each user's integer program, over an optional settings file."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from curiopt.errors import InputError

if TYPE_CHECKING:
    from curiopt.candidates.described import Described
    from curiopt.reranking.settings import Settings

Texts = list[str] | None


def number_or_none(text: str | float) -> float:
    """A limit on the command line, where none is infinity."""
    return math.inf if str(text).lower() == "none" else float(text)


def _flag(
    *names: str, text: str, metavar: str | None = None, default: str | bool = False, **more: Any
) -> Any:
    return typer.Option(
        *names, metavar=metavar, help=text, rich_help_panel="The program", show_default=default, **more
    )


def _term(name: str, text: str) -> Any:
    return _flag(name, metavar="COLUMN=WEIGHT", text=text)


@dataclass(frozen=True)
class RuleFlags:
    """A settings file, and the rules and terms that have a flag of their own."""

    file: Annotated[
        Path | None,
        _flag("--settings", metavar="FILE", text="Settings and rules in TOML, as tune writes. Flags win."),
    ] = None
    max_per: Annotated[
        list[str] | None,
        _flag("--max-per", metavar="COLUMN=N", text="At most N items of a group in a list, as in artist=2."),
    ] = None
    spacing: Annotated[
        Texts,
        _flag("--spacing", metavar="COLUMN=N", text="At most one item of a group in any N ranks in a row."),
    ] = None
    pin: Annotated[
        Texts, _flag("--pin", metavar="RANK=ITEM", text="Put this item at this rank of every list.")
    ] = None
    diversity: Annotated[
        Texts, _term("--diversity", "Reward distance between items, by vectors or tags.")
    ] = None
    coverage: Annotated[Texts, _term("--coverage", "Reward each group that a list reaches.")] = None
    calibration: Annotated[
        Texts, _term("--calibration", "Match the mix of groups in the user's history.")
    ] = None
    bonus: Annotated[Texts, _term("--bonus", "Reward a column's total.")] = None
    discount: Annotated[
        str | None,
        _flag(
            "--discount", metavar="WEIGHTS", text="Weigh the ranks: log, reciprocal, none, or as in 3,2,1."
        ),
    ] = None
    lower_is_better: Annotated[
        bool | None,
        _flag("--lower-is-better/--higher-is-better", text="Which way your own candidates' scores run."),
    ] = None

    def settings(self) -> "Settings":
        """The file's settings, or the defaults, with the flags laid over them."""
        from curiopt import rules, terms
        from curiopt.reranking.settings import Settings

        base = Settings() if self.file is None else Settings.load(self.file)
        given_rules = [
            *(rules.MaxPerGroup(*pair) for pair in _pairs(self.max_per, "--max-per", "artist=2", _count)),
            *(
                rules.MaxPerGroup(c, 1, window=n)
                for c, n in _pairs(self.spacing, "--spacing", "artist=4", _count)
            ),
            *(rules.Pin(item, at=rank) for rank, item in map(_pin, self.pin or ())),
        ]
        given_terms = [
            kind(*pair)
            for flag, kind, texts in (
                ("--diversity", terms.Diversity, self.diversity),
                ("--coverage", terms.Coverage, self.coverage),
                ("--calibration", terms.Calibration, self.calibration),
                ("--bonus", terms.Bonus, self.bonus),
            )
            for pair in _pairs(texts, flag, "tags=0.5", float)
        ]
        return dataclasses.replace(
            base,
            rules=_replaced(base.rules, given_rules),
            terms=_replaced(base.terms, given_terms),
            lower_is_better=base.lower_is_better if self.lower_is_better is None else self.lower_is_better,
            discount=base.discount if self.discount is None else _discount(self.discount),
            **self.given(),
        )

    def given(self) -> dict[str, Any]:
        """The program's numbers and choices that a flag sets."""
        return {}


@dataclass(frozen=True)
class ProgramFlags(RuleFlags):
    """The same, with the program's numbers."""

    k: Annotated[int | None, _flag("-k", metavar="K", text="Items in each list.", default="10")] = None
    theta: Annotated[
        float | None,
        _flag(
            "--theta",
            metavar="SHARE",
            text="Weight of curiousness against relevance.",
            default="0.5, or 0.305 under exp",
        ),
    ] = None
    c: Annotated[
        float | None,
        _flag(
            "-c",
            metavar="C",
            text="A list's novelty may total c * K * ATP.",
            default="1.0",
            parser=number_or_none,
        ),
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
    relevance: Annotated[
        str | None,
        _flag(
            "--relevance",
            metavar="SCALE",
            text="How scores are scaled: minmax, rank, raw or exp.",
            default="minmax, or exp for two-stage",
        ),
    ] = None
    on_conflict: Annotated[
        str | None,
        _flag(
            "--on-conflict",
            metavar="POLICY",
            text="When no list of K keeps the rules: shorten or skip.",
            default="shorten",
        ),
    ] = None

    def given(self) -> dict[str, Any]:
        names = ("k", "theta", "c", "on_infeasible", "slack", "objective", "relevance", "on_conflict")
        given = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        if self.no_budget and self.c not in (None, math.inf):
            raise InputError("-c and --no-budget contradict each other. Give one of them.")
        return {**given, "c": None} if self.no_budget or self.c == math.inf else given


def check_scores(score_column: str | None, settings: "Settings") -> None:
    """Refuse a --score-column such as distance or rank, unless a flag or the settings say which way it runs."""
    from curiopt.data.scores import check_direction

    check_direction(score_column, settings.lower_is_better, "--lower-is-better, or --higher-is-better")


def _pairs(texts: Texts, flag: str, example: str, number: Callable[[str], Any]) -> list[tuple[str, Any]]:
    """Each COLUMN=NUMBER. Of a column that is given twice, the last."""
    pairs = {}
    for text in texts or ():
        column, _, value = (part.strip() for part in text.rpartition("="))
        try:
            pairs[column] = number(value if column else "")
        except ValueError:
            wanted = "a weight" if number is float else "a count"
            raise InputError(
                f"{flag} is {text!r}. Write a column and {wanted}, as in {flag} {example}."
            ) from None
    return list(pairs.items())


def _count(text: str) -> int:
    return int(text if text.isdecimal() else "")


def _discount(text: str) -> str | tuple[float, ...] | None:
    if text.lower() in ("log", "reciprocal", "none"):
        return None if text.lower() == "none" else text.lower()
    try:
        return tuple(map(float, text.split(",")))
    except ValueError:
        raise InputError(
            f"--discount is {text!r}. Write log, reciprocal, none, or weights such as 3,2,1."
        ) from None


def _pin(text: str) -> tuple[int, str]:
    rank, _, item = (part.strip() for part in text.partition("="))
    if not (rank.isdecimal() and item):
        raise InputError(f"--pin is {text!r}. Write a rank and an item, as in --pin 1=sku-42.")
    return int(rank), item


def _replaced(saved: Sequence["Described"], given: Sequence["Described"]) -> tuple[Any, ...]:
    """The file's rules or terms, and the flags' in place of those of the same kind, column and ranks."""

    def subject(part: "Described") -> tuple[Any, ...]:
        held = part.arguments()
        return (
            type(part),
            held.get("column"),
            held.get("at"),
            held.keys() & {"window", "top", "ranks", "count_shown"},
        )

    return (*(part for part in saved if subject(part) not in map(subject, given)), *given)
