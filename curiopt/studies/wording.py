"""Figures as plain sentences, for the conclusions that studies open with."""

import math
from collections.abc import Mapping
from typing import Any

from curiopt.reranking.settings import Settings

Row = Mapping[Any, Any]

NO_EVIDENCE = "No evidence that reranking helps here"


def program(settings: Settings) -> str:
    """K, theta and c in words."""
    budget = "no budget" if settings.c is None else f"c = {settings.c:g}"
    return f"K = {settings.k}, theta = {settings.theta:g}, {budget}"


def counted(number: int, noun: str) -> str:
    """A count with its noun.

    >>> counted(1, "user"), counted(1200, "user")
    ('1 user', '1,200 users')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def movement(row: Row, metric: str) -> str:
    """How a metric moved, from a row that holds it and its paired change."""
    after, change = row[metric], row[f"{metric}_change"]
    before, low, high = after - change, row[f"{metric}_change_low"], row[f"{metric}_change_high"]
    if math.isnan(change):
        return f"{metric.replace('_', ' ')} cannot be measured"
    notes = [f"{change / before:+.1%}"] if before > 1e-12 else []
    if not math.isnan(low):
        notes.append(f"95% interval of the change {low:+.4f} to {high:+.4f}")
    aside = f" ({'; '.join(notes)})" if notes else ""
    return f"{metric.replace('_', ' ')} goes from {before:.3f} to {after:.3f}{aside}"


def both_movements(row: Row) -> str:
    """The clause that gives both metrics."""
    return f"{movement(row, 'novelty_fitness')}, where lower is better, and {movement(row, 'precision')}"


def against(settings: Settings) -> str:
    """The control arm in words."""
    return "relevance under the same rules" if settings.rules else "ranking by relevance"


def judged(row: Row, k: int) -> str:
    """How many users a row rests on, and how many of them were special cases."""
    return (
        f"{counted(row['users'], 'user')} to judge by, {row['relaxed']:,} with a relaxed budget and "
        f"{row['short']:,} with fewer than {k} items"
    )


def against_baseline(row: Row, name: str) -> str:
    """Whether a row's precision is clearly above or below a baseline's."""
    low, high = row[f"precision_over_{name}_low"], row[f"precision_over_{name}_high"]
    side = "above" if low > 0 else "below" if high < 0 else "not clearly different from"
    return f"{side} that of {name} ({row['precision'] - row[f'precision_over_{name}']:.3f})"


def against_baselines(row: Row) -> str:
    """The sentence that every evaluation ends on."""
    return (
        f"The reranked lists' precision of {row['precision']:.3f} is {against_baseline(row, 'popularity')} and "
        f"{against_baseline(row, 'replay')}, which only repeats each user's past items."
    )
