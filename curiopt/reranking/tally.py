"""The closing summary of a run, from counts that add up over parts of the users."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
import pandas as pd

from curiopt.reranking.plan import BUDGET, NO_CANDIDATES, Plan
from curiopt.reranking.settings import Settings
from curiopt_solvers._core import OPTIMAL_GAP
from curiopt_solvers.program.solution import FEASIBLE, INFEASIBLE, OPTIMAL, UNKNOWN, Status

_CONFLICTS_SHOWN = 3
_REASONS = {BUDGET: "no list fits their budget", NO_CANDIDATES: "they have no candidate left"}


class Whole(NamedTuple):
    """How the rules across users came out."""

    status: Status
    gap: float
    prices: pd.DataFrame


@dataclass(frozen=True)
class Tally:
    """How many users or candidates each case touched, and how many each solver, conflict and rule did."""

    counts: Counter[str]
    solvers: Counter[str]
    conflicts: Counter[str]
    violated: Counter[str]
    exempt: Counter[str]
    exempt_on_top: Counter[str]
    merged: Counter[str]
    worst_gap: float

    @classmethod
    def of(cls, plan: Plan, solver: str) -> "Tally":
        candidates, solution = plan.candidates, plan.columns
        k, served = solution.length, solution.codes <= FEASIBLE
        cases = {"served": served, "optimal": solution.codes == OPTIMAL, "unknown": solution.codes == UNKNOWN}
        cases |= {"relaxed": served & solution.relaxed, "short": served & (k < plan.settings.k)}
        cases["shortened"] = served & solution.shortened
        counts = Counter({case: int(users.sum()) for case, users in cases.items()})
        counts.update(users=len(served), places=len(plan.positions), masked=candidates.findings.masked)
        counts.update(wild=candidates.findings.wild if plan.settings.relevance == "minmax" else 0)
        merged = Counter(
            f"{' and '.join(map(repr, written))} in {column}"
            for table, _ in candidates.columns.tables
            for column, written in table.merged_labels()
        )
        exempt, exempt_on_top = Counter[str](), Counter[str]()
        for rule in plan.settings.list_rules:
            if (escaping := rule.exempts(candidates)) is not None and escaping[plan.positions].any():
                on_top = np.arange(len(escaping)) < candidates.each(candidates.offsets[:-1] + k * served)
                exempt[rule.name] = int(escaping[plan.positions].sum())
                exempt_on_top[rule.name] = int(escaping[on_top].sum())
        yielding = served.nonzero()[0].tolist() if plan.settings.priorities else []
        violated = Counter(name for user in yielding for name in plan.violations(user))
        conflicts = Counter(
            filter(None, map(plan.conflict, (solution.codes == INFEASIBLE).nonzero()[0].tolist()))
        )
        solvers = +Counter({solver: counts["served"]})
        worst = float(solution.gap[served].max(initial=0))
        return cls(counts, solvers, conflicts, violated, exempt, exempt_on_top, merged, worst)

    @classmethod
    def total(cls, parts: Iterable["Tally"]) -> "Tally":
        parts = list(parts)
        names = [field.name for field in fields(cls) if field.name != "worst_gap"]
        counters = {name: sum((getattr(part, name) for part in parts), Counter[str]()) for name in names}
        return cls(**counters, worst_gap=max((part.worst_gap for part in parts), default=0.0))


def closing_lines(tally: Tally, settings: Settings, whole: Whole | None) -> list[str]:
    """Users served, proved optimal, relaxed and short, then whatever kept anyone from a list."""
    counts = tally.counts
    cases = [] if whole else [f"{counts['optimal']:,} proved optimal"]
    cases += [f"{counts['relaxed']:,} relaxed", f"{counts['short']:,} short"]
    lines = [f"{counts['served']:,} of {counts['users']:,} users served: {', '.join(cases)}."]
    if tally.solvers:
        lines.append(f"Solved by {', '.join(f'{name} ({n:,})' for name, n in _commonest(tally.solvers))}.")
    if counts["relaxed"]:
        raised = f"was raised to the least that fits, plus {settings.slack:g} an item"
        remedy = "was dropped" if settings.on_infeasible == "drop_budget" else raised
        lines.append(f"Relaxed: no list fitted the user's budget, so it {remedy}.")
    if counts["short"] > counts["shortened"]:
        lines.append(f"Short: the user has fewer than {settings.k:,} candidates.")
    if counts["shortened"]:
        lines.append(
            f"Shortened for {_users(counts['shortened'])}, "
            "since no list of more items was found that keeps the hard rules."
        )
    lines += [f"Gave way for {_users(users)}: {rule}." for rule, users in _commonest(tally.violated)]
    if counts["masked"]:
        lines.append(
            f"Left out {counts['masked']:,} masked candidates, whose score is -inf or the lowest float."
        )
    if counts["wild"]:
        lines.append(
            f"Scores far beyond the others were left out of the scale of relevance for {_users(counts['wild'])}."
        )
    if tally.merged:
        lines.append(f"Labels that differ only in case count as one group, such as {min(tally.merged)}.")
    for rule, places in _commonest(tally.exempt):
        shares = (f"{count / counts['places']:.0%}" for count in (places, tally.exempt_on_top[rule]))
        lines.append(
            f"{next(shares)} of the listed items, against {next(shares)} of the plain top {settings.k:,}, are in no "
            f'group of {rule} and so not limited; missing="group" makes them one.'
        )
    for conflict, users in _commonest(tally.conflicts)[:_CONFLICTS_SHOWN]:
        reason = _REASONS.get(conflict, f"in conflict: {conflict}")
        lines.append(f"No list for {_users(users)}; {reason}.")
    if others := sum(users for _, users in _commonest(tally.conflicts)[_CONFLICTS_SHOWN:]):
        lines.append(f"No list for {_users(others)} with other conflicts, which the summary names.")
    if whole:
        return [*lines, _across_users(whole)]
    if unproved := counts["served"] - counts["optimal"]:
        gap = f"the largest gap is {tally.worst_gap:.2%}" if tally.worst_gap < np.inf else "there is no bound"
        if tally.worst_gap <= OPTIMAL_GAP:
            gap = "it is not proved that no less had to give way"
        lines.append(f"Not proved optimal for {_users(unproved)}; {gap}.")
    if counts["unknown"]:
        lines.append(f"No list for {_users(counts['unknown'])}; the solver found none within its limit.")
    return lines


def _across_users(whole: Whole) -> str:
    if whole.status == Status.INFEASIBLE:
        return "No lists keep the rules across users; that is proved. Loosen one, or give more candidates."
    if whole.status == Status.UNKNOWN:
        return (
            "No lists were found that keep the rules across users; that none exist is not proved. "
            "Allow more time if it was limited, loosen a rule, give more candidates, or try the solver highs."
        )
    quality = (
        "proved optimal" if whole.status == Status.OPTIMAL else f"within a certified gap of {whole.gap:.3%}"
    )
    priced = f"{(whole.prices['price'] > 0).sum():,} of {len(whole.prices):,} limits have a price"
    return f"The rules across users are kept, {quality}; {priced}."


def _commonest(counter: Counter[str]) -> list[tuple[str, int]]:
    return sorted(counter.items(), key=lambda entry: (-entry[1], entry[0]))


def _users(count: int) -> str:
    return f"{count:,} user{'s' * (count != 1)}"
