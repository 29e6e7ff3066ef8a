"""One user's candidates as a table, with what `why` says of them, and the parts of a list's objective."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from curiopt.pipeline.scoring import KNOWN, VECTOR
from curiopt.reranking.plan import Plan
from curiopt.reranking.reasons.case import Case
from curiopt.reranking.reasons.why import Inquiry, Reason, joined, why
from curiopt.studies.evaluate.examples import ADDED, DROPPED, KEPT
from curiopt_solvers.program.arrays import Bools, Ints

TERMS = ["frequency", "recency", "dissimilarity"]
# Each takes a few solves, and a pinned item may pass over thousands.
_MOST_PASSED_OVER = 50
_BY_RULES = {"held in": "needed", "held up": "moved up", "held down": "moved down"}


def item_table(plan: Plan, user: int, case: Case) -> pd.DataFrame:
    """By relevance. Items that were swapped, moved or passed over have a reason."""
    candidates, listed = plan.candidates, case.outcome.items
    own = slice(*candidates.offsets[user : user + 2])
    table = candidates.frame.iloc[candidates.rows[own]].reset_index(drop=True)
    rank = pd.Series(np.arange(1, len(listed) + 1), index=listed).reindex(table.index).astype("Int64")
    now, before = rank.notna().to_numpy(), table.index < plan.settings.k
    moved = np.zeros(len(table), np.bool_)
    if len(listed):
        moved[listed] = ~_longest_in_order(pd.Index(Inquiry(case).by_worth()).get_indexer(pd.Index(listed)))
    asked = (now != before) | moved
    asked[(~now[: listed.max(initial=0)]).nonzero()[0][:_MOST_PASSED_OVER]] = True
    reasons = {n: why(case, case.items.ids[n]) for n in asked.nonzero()[0].tolist()}
    table = table.assign(
        rank=rank,
        original_rank=table.index + 1,
        change=np.select([now & before, now, before], [KEPT, ADDED, DROPPED], ""),
        relevance=candidates.relevance[own],
        value=case.program.values,
        moved=moved,
        reason=[_in_brief(reasons[n], n, plan, user, case) if n in reasons else "" for n in table.index],
        loss=[reasons[n].loss if n in reasons else math.nan for n in table.index],
        why=[str(reasons.get(n, "")) for n in table.index],
    ).drop(columns=["user_id", *KNOWN, VECTOR], errors="ignore")
    leading = ["item_id", "rank", "original_rank", "change", "score", "relevance", *TERMS, "novelty"]
    return table[
        [name for name in dict.fromkeys([*leading, "curiousness", "value", *table]) if name in table]
    ]


def parts_of(plan: Plan, user: int, items: Ints) -> "pd.Series[float]":
    """Each part of the objective of these candidates of the user, in this order, whatever the rules say."""
    if not len(items):
        return pd.Series(dtype=np.float64)
    candidates, settings = plan.candidates, replace(plan.settings, k=len(items), c=None, rules=())
    free, positions = Plan(candidates, settings, plan.method), candidates.offsets[user] + items
    outcomes = free.engine.adopt([user], [free.engine.asked(user)], items, [math.inf], True)
    weights = free.engine.programs([user], outcomes)[0].discount
    parts = {"relevance": (1 - settings.theta) * candidates.relevance[positions]}
    if settings.theta:
        parts[settings.objective] = settings.theta * getattr(candidates, settings.objective)[positions]
    totals = {name: (part * weights if len(weights) else part).sum() for name, part in parts.items()}
    return pd.Series(totals | free.with_outcomes(outcomes).term_parts(0))


def _in_brief(reason: Reason, number: int, plan: Plan, user: int, case: Case) -> str:
    """The rules, or else the part of the objective that would lose most by the swap that relevance wants."""
    if reason.kind == "no list":
        return "there is no list"
    if reason.rules:
        return f"{_BY_RULES.get(reason.kind, 'ruled out')} by {joined(reason.rules)}"
    listed, added = case.outcome.items, reason.kind == "listed"
    unlisted = np.setdiff1d(np.arange(case.program.n), listed)
    if reason.kind not in ("listed", "worth less") or not len(unlisted):
        return reason.kind
    leaving, joining = (number, unlisted[0]) if added else (listed.max(), number)
    other = np.where(listed == leaving, joining, listed)
    part = (parts_of(plan, user, listed) - parts_of(plan, user, other)).idxmax()
    if part == "curiousness":
        novelty, atp = plan.candidates.novelty, plan.candidates.atp
        if added or novelty is None or atp is None:
            return f"{'nearer' if added else 'further from'} the curve's peak"
        beyond = novelty[plan.candidates.offsets[user] + number] > atp[user]
        return f"too {'novel' if beyond else 'familiar'} for the curve"
    if part in ("relevance", "novelty"):
        return f"{'more' if added else 'less'} {'novel' if part == 'novelty' else 'relevant'}"
    return f"{'favoured' if added else 'passed over'} by {part}"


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
