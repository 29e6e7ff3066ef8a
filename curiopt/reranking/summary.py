"""The summary of a run, with a row for each user. Its `least` and `binding` need solves of their own."""

import math

import numpy as np
import pandas as pd

from curiopt.reranking.lists import Lists, describe_violations, term_parts, violations
from curiopt.reranking.method import fresh
from curiopt.reranking.plan import Plan
from curiopt_solvers.arrays import Bools, Floats
from curiopt_solvers.program.batch import revised
from curiopt_solvers.program.packed import FEASIBLE, UNSOLVED
from curiopt_solvers.program.recheck import OPTIMAL_GAP
from curiopt_solvers.program.solution import BatchSolution, Status

_STATUS_NAMES = np.array([status.value for status in Status], dtype=object)


def table(plan: Plan, solution: BatchSolution, lists: Lists) -> pd.DataFrame:
    """The summary. Without a column of novelty, `used` and `least` are NaN."""
    candidates, packed, served = plan.candidates, plan.batch.packed, solution.codes <= FEASIBLE
    weighed = candidates.novelty is not None
    columns = {
        "user_id": candidates.users.ids,
        "status": _STATUS_NAMES[solution.codes],
        "objective": solution.objective,
        "bound": solution.bound,
        "gap": solution.gap,
        "solver": solution.solver,
        "budget": packed.budgets,
        "used": np.where(
            (served | (packed.k == 0)) & weighed, candidates.totals(packed.weights * solution.chosen), np.nan
        ),
        "least": _least(plan) if weighed else np.nan,
        "multiplier": solution.multiplier,
        "binding": _binding(plan, solution),
        "relaxed": np.isin(np.arange(len(served)), plan.relaxed),
        "short": packed.k < plan.settings.k,
        "conflict": _texts(len(served), plan.conflicts),
        "violated": _texts(
            len(served), {u: describe_violations(v) for u, v in violations(plan, lists).items()}
        ),
    }
    parts = {name: np.where(served, part, np.nan) for name, part in term_parts(plan, lists).items()}
    return pd.DataFrame(columns | parts)


def _texts(users: int, given: dict[int, str]) -> object:
    column = np.full(users, "", dtype=object)
    column[list(given)] = list(given.values())
    return column


def _least(plan: Plan) -> Floats:
    lightest = plan.lightest = plan.lightest or fresh(plan.batch, plan.results.meters)
    if len(users := (lightest.outcomes["status"] == UNSOLVED).nonzero()[0]):
        # Each starts from the user's list, so that even at a limit none is left without a figure.
        np.copyto(
            lightest.chosen,
            plan.results.chosen,
            where=plan.candidates.each(lightest.outcomes["status"] == UNSOLVED),
        )
        plan.method.lightest(plan.batch, users, lightest)
    return np.asarray(0.0 - lightest.outcomes["objective"])


def _binding(plan: Plan, solution: BatchSolution) -> Bools:
    """Whether a user's best list without the budget is better, and over it."""
    batch, packed = plan.batch, plan.batch.packed
    binding: Bools = (solution.codes <= FEASIBLE) & (packed.budgets < math.inf)
    if len(users := binding.nonzero()[0]):
        best = fresh(batch, plan.results.meters, solution.chosen)
        plan.method.ask(revised(batch, budgets=packed.budgets + math.inf), users, best)
        better = ~np.isclose(best.outcomes["objective"], solution.objective, rtol=OPTIMAL_GAP, atol=0)
        binding &= better & (plan.candidates.totals(packed.weights * best.chosen) > packed.budgets)
    return binding
