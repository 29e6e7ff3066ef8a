"""Why an item joined a list, left it, or moved within it. Every reason is found by solving again."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from curiopt.candidates import Candidates
from curiopt.candidates.shown import Shown
from curiopt.reranking.plan import BUDGET
from curiopt.reranking.rerank import rerank
from curiopt.reranking.result import Reranking
from curiopt.reranking.settings import Settings
from curiopt.studies.evaluate.examples import ADDED, DROPPED
from curiopt.studies.tune.costs import lifted_constraints, lifted_terms
from curiopt_solvers.arrays import Bools, Ints


def of_swaps(table: pd.DataFrame, packed: Candidates, settings: Settings, **how: Any) -> list[str]:
    """A reason for each item that is swapped in or out. `table` is indexed by the user's rows of `packed`.

    A swap that needs a constraint names those without which it is undone. One that happens under no constraint
    names the terms likewise, and one that needs no term either is due to theta.
    """

    def listed(under: Settings) -> set[int]:
        # A longer list than the user's may not fit the budget, which is no error here.
        policy = "skip" if under.on_infeasible == "raise" else under.on_infeasible
        rows = rerank(packed, **replace(under, on_infeasible=policy).options(), **how).rows
        return set(table.index.intersection(rows.tolist()))

    if not table["rank"].count():
        return ["there is no list" if change else "" for change in table["change"]]
    unconstrained = replace(settings, c=None, rules=())
    free, bare = listed(unconstrained), listed(replace(unconstrained, terms=()))
    constraints = [(name, listed(rest)) for name, rest in lifted_constraints(settings)]
    terms = [(name, listed(rest)) for name, rest in lifted_terms(unconstrained)]
    reasons = []
    for row, change in zip(table.index.tolist(), table["change"], strict=True):
        added = change == ADDED
        if change not in (ADDED, DROPPED):
            reasons.append("")
        elif (row in free) != added:
            causes = _named(
                (name for name, rows in constraints if rows and (row in rows) != added), "constraints"
            )
            reasons.append(f"{'needed' if added else 'ruled out'} by {causes}")
        elif (row in bare) != added:
            causes = _named((name for name, rows in terms if (row in rows) != added), "terms")
            reasons.append(f"{'favoured' if added else 'passed over'} by {causes}")
        else:
            reasons.append(_by_theta(table.loc[row], settings))
    return reasons


def of_moves(
    own: pd.DataFrame, relevance: pd.Series, shown: Shown | None, settings: Settings, **how: Any
) -> pd.Series:
    """A reason for each item that a rule or a term moved. `own` holds the list's rows of the candidates, in order.

    The list is set against the same items in the order of Eq. 6. The fewest items that explain the difference count
    as moved, so one that only made room does not. A move names the rules and terms without which it is undone.
    """
    per_item = tuple(term for term in settings.terms if term.per_item)
    ordering = replace(settings, c=None, rules=settings.list_rules, terms=per_item, on_infeasible="skip")
    reasons = pd.Series("", index=own.index, dtype=object)
    if len(own) < 2:
        return reasons

    def places(under: Settings) -> Ints:
        return alone(own, relevance, shown, under, **how).rows.argsort()

    before = places(replace(ordering, rules=(), terms=()))
    steady = _longest_in_order(before)
    if steady.all():
        return reasons
    without = [(name, places(rest)) for name, rest in lifted_constraints(ordering) + lifted_terms(ordering)]
    for item in np.flatnonzero(~steady).tolist():
        was_below = before[item] > before
        passed = steady & (was_below != (item > np.arange(len(own))))
        undone = (
            name
            for name, then in without
            if len(then) == len(own) and ((then[item] > then) == was_below)[passed].all()
        )
        direction = "up" if was_below[passed].all() else "down"
        reasons.iloc[item] = f"moved {direction} by {_named(undone, 'rules or terms')}"
    return reasons


def alone(
    own: pd.DataFrame, relevance: pd.Series, shown: Shown | None, settings: Settings, **how: Any
) -> Reranking:
    """Rerank at most k of one user's candidates, with the relevance that they have among all of that user's."""
    packed = replace(Candidates.from_frame(own, lower_is_better=bool(settings.lower_is_better)), shown=shown)
    packed.relevance = relevance[own.index].to_numpy(dtype=np.float64)[packed.rows]
    return rerank(packed, **replace(settings, relevance="minmax").options(), **how)


def _longest_in_order(before: Ints) -> Bools:
    """A largest set of items that keep their order. Of equally large ones, that whose items rose least."""
    size = len(before)
    gains = size * size - np.maximum(before - np.arange(size), 0)
    best, previous = gains.copy(), np.full(size, -1)
    for item in range(size):
        if len(earlier := np.flatnonzero(before[:item] < before[item])):
            previous[item] = earlier[best[earlier].argmax()]
            best[item] += best[previous[item]]
    steady, item = np.zeros(size, dtype=bool), int(best.argmax())
    while item >= 0:
        steady[item], item = True, int(previous[item])
    return steady


def _named(causes: Iterable[str], kinds: str) -> str:
    names = " and ".join(f"the {name}" if name == BUDGET else name for name in causes)
    return names or f"several {kinds} at once"


def _by_theta(item: Any, settings: Settings) -> str:
    added = item["change"] == ADDED
    if settings.objective == "novelty":
        return "more novel" if added else "less novel than others"
    if added:
        return "nearer the curve's peak"
    if not {"novelty", "atp"} <= set(item.index):
        return "further from the curve's peak"
    return "too novel for the curve" if item["novelty"] > item["atp"] else "too familiar for the curve"
