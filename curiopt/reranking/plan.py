"""Solving every user's program, and the policy for a budget that no list fits.

Most users' programs are solved as they are asked for, at the first attempt. For the others the kernel finds the
list of least novelty. If there is one, the budget is what stands in the way, and `on_infeasible` decides. If there
is none, the rules conflict: they give way if they may, and otherwise the conflict is named. All the solves for one
user count against the same limits.
"""

from dataclasses import dataclass, field

import numpy as np

from curiopt.candidates import Candidates
from curiopt.errors import InputError
from curiopt.progress import Advance
from curiopt.reranking.conflicts import NO_CANDIDATES, minimal_conflicts
from curiopt.reranking.giving_way import give_way
from curiopt.reranking.method import Method, any_list, copy_selections, fresh
from curiopt.reranking.program import Programs, build
from curiopt.reranking.settings import Settings
from curiopt_solvers.answers import rechecked, record
from curiopt_solvers.arrays import Bools, Ints
from curiopt_solvers.dispatch import run
from curiopt_solvers.program.batch import ProblemBatch
from curiopt_solvers.program.packed import (
    FEASIBLE,
    INFEASIBLE,
    OPTIMAL,
    UNKNOWN,
    Results,
    reopen,
)
from curiopt_solvers.program.recheck import OPTIMAL_GAP
from curiopt_solvers.program.solution import Answer


@dataclass(eq=False, slots=True)
class Plan:
    """The programs as they finally stand, and their results.

    `lightest` holds the lists of least novelty that have been needed so far. `relaxed` and `shortened` are the
    users whose budget or length gave way, and `conflicts` says what keeps a user from having any list. For the
    `unproved` users a limit kept it from being proved that no less had to give way.
    """

    candidates: Candidates
    settings: Settings
    method: Method
    programs: Programs
    results: Results
    lightest: Results | None = None
    relaxed: list[int] = field(default_factory=list)
    shortened: list[int] = field(default_factory=list)
    conflicts: dict[int, str] = field(default_factory=dict)
    unproved: list[int] = field(default_factory=list)

    @property
    def batch(self) -> ProblemBatch:
        """The programs."""
        return self.programs.batch


def make_plan(
    candidates: Candidates,
    settings: Settings,
    method: Method,
    advance: Advance | None = None,
    *,
    solve: bool = True,
) -> Plan:
    """Every user's list, without the rules across users. Without `solve`, only what each user's program is."""
    programs = build(candidates, settings)
    batch, users = programs.batch, np.arange(len(candidates.offsets) - 1)
    plan = Plan(candidates, settings, method, programs, fresh(batch, method.meter.repeat(len(users))))
    # The exact kernel goes for the best list at once. Before another solver, it only asks whether there is a list.
    at_once = solve and method.solver is method.kernel
    first = batch if at_once else any_list(batch, within_budget=True)
    not_optimal = run(first, method.kernel, users, plan.results, method.threads, advance if at_once else None)
    has_items = _refuse_empty_lists(plan)
    if at_once and not_optimal == 0:
        return plan
    status = plan.results.outcomes["status"]
    # Past FEASIBLE a user has no list: INFEASIBLE if that is proved, and UNKNOWN if a limit ran out.
    stuck = ((status > FEASIBLE) & has_items).nonzero()[0]
    rescued, unproved = _rescue(plan, stuck) if len(stuck) else (stuck, stuck)
    if solve:
        waiting = rescued if at_once else np.union1d(rescued, (status <= FEASIBLE).nonzero()[0])
        _solve_from_lists(plan, waiting, None if at_once else advance)
    else:
        status[rescued] = FEASIBLE
    if len(unproved):
        # A longer list, or a smaller violation, may exist, and would count before any gain in the objective.
        status[unproved[status[unproved] == OPTIMAL]] = FEASIBLE
        plan.unproved = unproved[status[unproved] <= FEASIBLE].tolist()
    return plan


def _refuse_empty_lists(plan: Plan) -> Bools:
    """A user whose every candidate is banned, masked or shown has no list. Returns which users are not such."""
    has_items: Bools = (plan.batch.packed.k > 0) | (plan.settings.k == 0)
    if has_items.all():
        return has_items
    candidates, outcomes = plan.candidates, plan.results.outcomes
    reopen(plan.results, (~has_items).nonzero()[0])
    outcomes["status"][~has_items], outcomes["bound"][~has_items] = INFEASIBLE, -np.inf
    bans = {
        rule.name: candidates.totals(barred)
        for rule in plan.settings.list_rules
        if rule.priority is None and (barred := rule.excludes(candidates)) is not None
    }
    for user in (~has_items).nonzero()[0].tolist():
        plan.conflicts[user] = "; ".join(name for name in bans if bans[name][user]) or NO_CANDIDATES
    return has_items


def _rescue(plan: Plan, stuck: Ints) -> tuple[Ints, Ints]:
    """Revise the programs that have no list yet, and give each a list to start from if it can have one.

    Returns those users, and the users for whom it is not proved that no less had to give way.
    """
    settings, method, status = plan.settings, plan.method, plan.results.outcomes["status"]
    lightest = plan.lightest = fresh(plan.batch, plan.results.meters)
    method.lightest(plan.batch, stuck, lightest)
    found = lightest.outcomes["status"]  # A view, as `status` is, so it follows each solve below.
    blocked, unproved = stuck[found[stuck] > FEASIBLE], stuck[:0]
    if len(blocked) and (settings.priorities or settings.on_conflict == "shorten"):
        asked = plan.batch.packed.k
        plan.programs, freed, unproved = give_way(
            plan.candidates, settings, method, plan.programs, blocked, lightest
        )
        plan.shortened = (plan.batch.packed.k < asked).nonzero()[0].tolist()
        # Their programs are new, so nothing is known of their budgets.
        status[freed], plan.results.outcomes["bound"][freed] = UNKNOWN, np.inf
        reopen(lightest, freed)
        method.lightest(plan.batch, freed, lightest)
        blocked = blocked[found[blocked] > FEASIBLE]
    if len(blocked):
        # Where a conflict is only suspected, the budget might have been relaxed, so nothing is proved.
        status[blocked], plan.results.outcomes["bound"][blocked] = (
            found[blocked],
            lightest.outcomes["bound"][blocked],
        )
        _name_conflicts(plan, blocked[found[blocked] == INFEASIBLE], with_budget=False)
        stuck = stuck[found[stuck] <= FEASIBLE]
    rescued = _fit_budgets(plan, stuck, lightest)
    return rescued, unproved


def _fit_budgets(plan: Plan, users: Ints, lightest: Results) -> Ints:
    """Apply `on_infeasible` to users who have a list of least novelty. Returns those who can have a list."""
    settings, packed, outcomes = plan.settings, plan.batch.packed, plan.results.outcomes
    least, budgets = -lightest.outcomes["objective"][users], packed.budgets[users]
    over: Bools = outcomes["status"][users] == INFEASIBLE
    if len(unsure := users[~over]):
        # The first attempt ran out, or the program is new. The lightest list shows at once whether it fits.
        trial = fresh(plan.batch, lightest.meters, lightest.chosen)
        plan.method.ask(any_list(plan.batch, within_budget=True), unsure, trial)
        outcomes["status"][unsure] = trial.outcomes["status"][unsure]
        fitting = unsure[outcomes["status"][unsure] <= FEASIBLE]
        copy_selections(trial.chosen, plan.results.chosen, packed.offsets, fitting)
        over = outcomes["status"][users] > FEASIBLE
    if settings.on_infeasible in ("skip", "raise"):
        beyond = -lightest.outcomes["bound"][users] > budgets + OPTIMAL_GAP * np.abs(least)
        proved = users[over & (beyond | (outcomes["status"][users] == INFEASIBLE))]
        outcomes["status"][proved], outcomes["bound"][proved] = INFEASIBLE, -np.inf
        if settings.on_infeasible == "raise" and len(proved):
            _raise_for_budget(plan, proved, -lightest.outcomes["objective"][proved[0]])
        _name_conflicts(plan, proved, with_budget=True)
        return users[~over]
    relaxed = users[over]
    raised = least[over] + settings.slack * packed.k[relaxed]
    packed.budgets[relaxed] = np.inf if settings.on_infeasible == "drop_budget" else raised
    plan.relaxed = relaxed.tolist()
    copy_selections(lightest.chosen, plan.results.chosen, packed.offsets, relaxed)
    return users


def _solve_from_lists(plan: Plan, users: Ints, advance: Advance | None) -> None:
    """Solve for users who have a list already. One for whom the solver finds none in time keeps that list."""
    batch, results, method = plan.batch, plan.results, plan.method
    if not len(users):
        return
    before = results.chosen.copy()
    reopen(results, users)
    if run(batch, method.solver, users, results, method.threads, advance):
        lost = users[results.outcomes["status"][users] == UNKNOWN]
        for user in lost.tolist():
            selected = before[slice(*batch.offsets[user : user + 2])].nonzero()[0]
            record(Answer(selected, bound=results.outcomes["bound"][user]), batch, user, results)
        rechecked(batch, method.solver, lost, results)


def _name_conflicts(plan: Plan, users: Ints, *, with_budget: bool) -> None:
    if not len(users):
        return
    plan.conflicts |= minimal_conflicts(
        plan.batch, plan.settings, plan.method, users, plan.results.meters, with_budget
    )
    if plan.settings.on_infeasible == "raise":
        ids = plan.candidates.users.ids
        raise InputError(
            f"No list keeps the rules for {len(users):,} of {len(ids):,} users. For user {ids[users[0]]} the "
            f"conflict is: {plan.conflicts[users[0]]}. Loosen a rule, or choose another on_infeasible."
        )


def _raise_for_budget(plan: Plan, users: Ints, least: float) -> None:
    ids = plan.candidates.users.ids
    raise InputError(
        f"No list fits the budget for {len(users):,} of {len(ids):,} users. User {ids[users[0]]} has "
        f"{plan.batch.packed.budgets[users[0]]:.6g} and needs {least:.6g}. Raise c, or choose another on_infeasible."
    )
