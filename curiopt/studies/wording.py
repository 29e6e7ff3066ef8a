"""Settings and figures as plain words, for the conclusions that studies open with."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from curiopt.reranking.settings import Settings

Row = Mapping[Any, Any]


def program(settings: "Settings", swept: Mapping[str, object] | None = None) -> str:
    """K, theta, c and the terms in words, then SPR's alpha if it is set, and any other numbers that were swept."""
    budget = "no budget" if settings.c is None else f"c = {settings.c:g}"
    caveat = " (which gives the ranker's scores no weight)" if settings.theta == 1 else ""
    others = "".join(f", {term.name}" for term in settings.terms)
    if settings.discount is not None:
        others += (
            f", a {settings.discount} discount" if isinstance(settings.discount, str) else ", a discount"
        )
    # A term's name has its weight already.
    numbers = {name: value for name, value in (swept or {}).items() if not name.endswith(".weight")}
    others += "".join(f", {name} = {value}" for name, value in numbers.items() if value is not None)
    return f"K = {settings.k}, theta = {settings.theta:g}{caveat}, {budget}{_alpha(settings, ', ')}{others}"


def against(settings: "Settings") -> str:
    """The control in words."""
    ranking = "relevance under the given rules" if settings.rules else "ranking by relevance"
    return ranking + _alpha(settings, " at ")


def described(settings: "Settings") -> dict[str, object]:
    """The program's settings, for the foot of a page."""
    options = {
        name: ", ".join(map(repr, value)) or None if isinstance(value, tuple) else value
        for name, value in settings.options().items()
    }
    return options | {f"candidates: {key}": value for key, value in settings.candidates.items()}


def counted(number: int, noun: str) -> str:
    """A count with its noun.

    >>> counted(1, "user"), counted(1200, "user")
    ('1 user', '1,200 users')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(clauses: Sequence[str]) -> str:
    """Clauses joined as in a sentence.

    >>> listing(["a"]), listing(["a", "b"]), listing(["a", "b", "c"])
    ('a', 'a and b', 'a, b, and c')
    """
    return " and ".join(clauses) if len(clauses) < 3 else f"{', '.join(clauses[:-1])}, and {clauses[-1]}"


def percent(share: float, sign: str = "") -> str:
    """A share in whole percent from 10% on, and with two significant digits below.

    >>> percent(0.586), percent(0.0081), percent(0.04, "+")
    ('59%', '0.81%', '+4%')
    """
    value = round(100 * share, 3) + 0.0
    return f"{value:{sign},.0f}%" if abs(value) >= 10 else f"{value:{sign}.2g}%"


def how_split(label: str, split: str) -> str:
    """How the test period was cut, with the caveat that a split within users needs."""
    caveat = (
        " One user's training events may be later than another's test events, so these figures are more "
        "hopeful than those from one cut in time."
    )
    return f"It is split {label}.{'' if split == 'time' else caveat}"


def judged(row: Row, k: int) -> str:
    """How many users a row rests on, and how many of them were special cases."""
    stopped = f" (the solver stopped before a proof for {row['unproved']:,})" if row["unproved"] else ""
    gave_way = f"{row['gave_way']:,} for whom a rule gave way, " if row["gave_way"] else ""
    return (
        f"{counted(row['users'], 'user')} to judge by{stopped}, {row['relaxed']:,} with a relaxed budget, {gave_way}"
        f"{row['short']:,} with a list of fewer than {k} items and {row['no_list']:,} with no list"
    )


def against_baselines(row: Row) -> str:
    """The sentence that sets precision beside that of popularity and replay."""
    return (
        f"The reranked lists' precision of {row['precision']:.3f} is {_against_baseline(row, 'popularity')} and "
        f"{_against_baseline(row, 'replay')}, which only repeats each user's past items."
    )


def _against_baseline(row: Row, name: str) -> str:
    low, high = row[f"precision_over_{name}_low"], row[f"precision_over_{name}_high"]
    side = "above" if low > 0 else "below" if high < 0 else "not clearly different from"
    return f"{side} that of {name} ({abs(row['precision'] - row[f'precision_over_{name}']):.3f})"


def _alpha(settings: "Settings", joint: str) -> str:
    alpha = settings.candidates.get("options", {}).get("alpha")
    return "" if alpha is None else f"{joint}alpha = {alpha:g}"
