"""What each rule costs: every user's program solved again without it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from curiopt.reranking.plan import BUDGET, Plan
from curiopt.reranking.settings import Settings
from curiopt_solvers import _core
from curiopt_solvers.dispatch.registry import resolve
from curiopt_solvers.dispatch.threads import in_chunks
from curiopt_solvers.program.solution import FEASIBLE, INFEASIBLE, OPTIMAL, Columns

TOGETHER = "all together"


class Lifted(NamedTuple):
    """Every user's list without one constraint, or without all, and whether both sets of lists are proved."""

    name: str
    plan: Plan
    proved: bool


def lifted(
    plan: Plan, proved: bool, solve_whole: Callable[[Settings], tuple[Plan, bool]]
) -> Iterator[Lifted]:
    """Without each rule in turn, without the budget, and without them all.

    While a rule across users remains the users cannot be solved apart, and `solve_whole` does the whole job again.
    """
    settings, rules = plan.settings, plan.settings.rules
    numbers = iter(range(len(rules)))
    changes = [
        (
            rule.name,
            [] if rule.shared else [next(numbers)],
            replace(settings, rules=rules[:n] + rules[n + 1 :]),
        )
        for n, rule in enumerate(rules)
    ]
    changes += [] if settings.c is None else [(BUDGET, [-1], replace(settings, c=None))]
    changes.append((TOGETHER, [*range(-1, len(settings.list_rules))], replace(settings, rules=(), c=None)))
    for name, sources, rest in changes:
        # A longer list may not fit its budget, which is no error here.
        rest = replace(rest, on_infeasible="skip") if rest.on_infeasible == "raise" else rest
        coupled = any(rule.shared for rule in rest.rules)
        free, settled = solve_whole(rest) if coupled else _apart(plan, sources, rest)
        yield Lifted(name, free, proved and settled)


def _apart(plan: Plan, sources: list[int], rest: Settings) -> tuple[Plan, bool]:
    """Each program as it was decided, less these sources. A short list, or none, is decided anew if it then grows."""
    run, outcomes = plan.method.limits.for_a_run(), plan.outcomes
    served = plan.columns.codes <= FEASIBLE
    short = ~served | (plan.columns.length < np.minimum(plan.candidates.sizes, rest.k))
    anew = Plan(plan.candidates, rest, replace(plan.method, solver=resolve("exact"))) if short.any() else plan
    doubts: list[int] = []

    def task(first: int, last: int) -> list[_core.Outcome]:
        found = dict(enumerate(outcomes[first:last], first))
        users = (first + served[first:last].nonzero()[0]).tolist()
        known = [outcomes[user] for user in users]
        programs = plan.engine.programs(users, known)
        variants = [_core.lifted(p, sources, own.items) for p, own in zip(programs, known, strict=True)]
        found.update(
            zip(users, _core.solve(variants, _core.Method.exact, run, Columns(known).items), strict=True)
        )
        for user in (first + short[first:last].nonzero()[0]).tolist():
            (again,) = anew.serve(user, user + 1, run)
            doubts.extend([user] * (again.status not in (OPTIMAL, INFEASIBLE)))
            if len(again.items) > len(found[user].items):
                found[user] = again
        return list(found.values())

    free = plan.with_outcomes(in_chunks(task, len(outcomes), plan.method.threads, run.cancel))
    return free, not doubts and bool(np.isin(free.columns.codes, (OPTIMAL, INFEASIBLE)).all())


def sums(plan: Plan, without: Iterator[Lifted]) -> pd.DataFrame:
    """A row for each, in figures that add up over parts of the users. No list is worth 0."""
    rows, kept = [], plan.columns
    for name, free, proved in without:
        gains = np.nan_to_num(free.columns.objective) - np.nan_to_num(kept.objective)
        longer = np.diff(free.columns.starts) > np.diff(kept.starts)
        gains[np.abs(gains) <= _core.OPTIMAL_GAP * np.nan_to_num(kept.magnitude)] = 0
        whole = math.fsum(np.nan_to_num(free.columns.objective))
        rows.append((name, ((gains > 0) | longer).sum(), longer.sum(), math.fsum(gains), whole, not proved))
    return pd.DataFrame(rows, columns=["rule", "users", "shortened", "loss", "whole", "unproved"])


def table(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """The table of costs, from the `sums` of each part of the users."""
    total = pd.concat(parts).groupby([pd.concat(parts).index, "rule"]).sum().reset_index("rule")
    share = (total["loss"] / total["whole"].abs()).where(total["loss"] != 0, 0.0)
    return total.assign(share=share, proved=total["unproved"] == 0).drop(columns=["whole", "unproved"])


def in_words(costs: pd.DataFrame) -> list[str]:
    """A sentence for each row."""
    return [
        f"Cost of {'the ' * (rule == BUDGET)}{rule}: {share:.2%} of the objective{' (not proved)' * (not proved)}. "
        f"Users bound: {users:,}" + (f", of whom {cut:,} lose a longer list's worth." if cut else ".")
        for rule, users, cut, _, share, proved in costs.itertuples(index=False)
    ]
