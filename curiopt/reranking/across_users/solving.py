"""Reranking under rules across users. A cluster runs the same steps over many parts."""

import math
import time
from dataclasses import replace

import numpy as np

from curiopt.candidates import Candidates
from curiopt.data.progress import stage
from curiopt.reranking.across_users.rows import Part, SharedRows
from curiopt.reranking.method import Method
from curiopt.reranking.plan import make_plan
from curiopt.reranking.result import Coupled, Reranking
from curiopt.reranking.settings import Settings
from curiopt_solvers.decomposition.blocks import Blocks, Lists, LocalBlocks
from curiopt_solvers.decomposition.coordinator import Verdict, coordinate, solve_undivided
from curiopt_solvers.dispatch.registry import resolve
from curiopt_solvers.program.arrays import Ints
from curiopt_solvers.program.solution import Status

UNDIVIDED = ("highs", "cbc")


def solve_together(candidates: Candidates, settings: Settings, method: Method) -> Reranking:
    """All users' lists, in one process."""
    started = time.perf_counter()
    part = solve_alone(candidates, settings, method)
    shared = SharedRows.of([part.needs()])
    block, users = part.block(shared)
    verdict = decide(LocalBlocks([block]), shared, method, time.perf_counter() - started, method.gap)
    return finished(part, users, verdict.selections[0], verdict, coupled_of(verdict, shared))


def solve_alone(candidates: Candidates, settings: Settings, method: Method) -> Part:
    """Each user's best list under their own rules, which also says who can have one."""
    own = replace(method, solver=resolve("exact")) if method.solver.name in UNDIVIDED else method
    with stage("Solving", len(candidates.users)) as advance:
        return Part.of(make_plan(candidates, settings, own, advance))


def decide(blocks: Blocks, shared: SharedRows, method: Method, spent: float, gap: float) -> Verdict:
    """Solve the whole program: undivided and to optimality by HiGHS or CBC, and otherwise by decomposition."""
    left = method.limits.seconds - spent
    if method.solver.name in UNDIVIDED:
        return solve_undivided(blocks, shared.rows, solver=method.solver.name, gap=0.0, time_limit=left)
    return coordinate(blocks, shared.rows, gap=gap, time_limit=left, finish=method.solver.name == "exact")


def coupled_of(verdict: Verdict, shared: SharedRows) -> Coupled:
    """The verdict as a result shows it."""
    return Coupled(verdict.status, verdict.bound, shared.prices(verdict), shared.settled, shared.numbers)


def finished(
    part: Part, users: Ints, lists: Lists, verdict: Verdict, coupled: Coupled | None = None
) -> Reranking:
    """These users' lists, each with the bound of its user alone: its gap is what the other users cost that one."""
    plan, outcomes, numbers = part.plan, part.plan.outcomes.copy(), users.tolist()
    bounds = (
        plan.columns.bound[users].tolist()
        if verdict.status != Status.INFEASIBLE
        else [-math.inf] * len(users)
    )
    items = None if verdict.status in (Status.INFEASIBLE, Status.UNKNOWN) else lists.astype(np.int64)
    for user, outcome in zip(
        numbers, plan.engine.adopt(numbers, [outcomes[u] for u in numbers], items, bounds, True), strict=True
    ):
        outcomes[user] = outcome
    return Reranking(plan.with_outcomes(outcomes), coupled, solver=verdict.general)
