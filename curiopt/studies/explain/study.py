"""Why did this user get this list? Their curve, each item's novelty, and what was swapped for what."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from curiopt import pipeline
from curiopt.candidates import Candidates
from curiopt.curiosity.model import CuriosityModel
from curiopt.data import arguments
from curiopt.data.ids import encode, id_text
from curiopt.data.log import Log
from curiopt.data.tables import Table, as_frame, require_columns
from curiopt.errors import CurioptWarning, InputError
from curiopt.pipeline.fitting import refuse_lower_is_better
from curiopt.pipeline.scoring import Scorer
from curiopt.reranking.method import WORK_LIMIT
from curiopt.reranking.rerank import rerank
from curiopt.reranking.settings import Settings, rules_and_terms
from curiopt.studies import wording
from curiopt.studies.explain import sentences
from curiopt.studies.explain.budgets import COLUMNS, budget_alone, budget_curve
from curiopt.studies.explain.items import item_table, parts_of
from curiopt.studies.solving import solving
from curiopt_solvers.program.arrays import Bools


@dataclass(frozen=True, eq=False, kw_only=True)
class Explanation:
    """What `explain` found.

    Attributes
    ----------
    conclusion : tuple of str
        A few sentences, what happened to the list first.
    results : pandas.DataFrame
        A row for each candidate that is not masked: its three novelty terms, its `rank` if it is listed, its
        `change` from the top K by relevance, whether a rule or term `moved` it within the list, and the `reason`.
        `loss` and `why` are the figure and the sentence of the result's `why`.
    costs : pandas.DataFrame
        The result's `costs()`: this user's or, under a rule across users, everyone's.
    parts : pandas.DataFrame
        Each `part` of the objective (relevance, what theta weighs, and each term), `before` and `after` reranking.
    violated : str
        The rules that gave way, and by how much.
    curve : pandas.DataFrame
        The user's `budget_curve`. It is empty if the candidates have no novelty.
    history, profile : pandas.DataFrame, pandas.Series
        The user's events with the novelty that each had, and their row of `CuriosityModel.profiles`. Without a
        curiosity model the first is empty, and the second holds only user_id.
    budget, least_c, shadow_price : float
        The budget in force, the least feasible c, and what a unit more of budget is worth in the relaxation.
    """

    conclusion: tuple[str, ...]
    results: pd.DataFrame
    costs: pd.DataFrame
    parts: pd.DataFrame
    violated: str
    curve: pd.DataFrame
    history: pd.DataFrame
    profile: "pd.Series[Any]"
    settings: Settings
    budget: float
    least_c: float
    shadow_price: float


def explain(
    curiosity: CuriosityModel | None,
    candidates: Table,
    user: object,
    *,
    settings: Settings | None = None,
    about: Iterable[object] = (),
    at: object = None,
    items: Table | None = None,
    history: Table | None = None,
    shown: Table | None = None,
    time_limit: float | None = None,
    work_limit: float | None = WORK_LIMIT,
) -> Explanation:
    """Explain the list that `rerank` gives one user.

    Parameters
    ----------
    curiosity : CuriosityModel or None
        A fitted model. With None the candidates are taken as `rerank` takes them, so three columns are enough
        where theta is 0 and c is None.
    candidates : table
        Has user_id, item_id and score. Other users' rows matter only under a rule across users.
    user : id
        Whose list to explain.
    settings : Settings, optional
        The program, with its rules and terms.
    about : iterable of ids, optional
        Items whose reasons open the conclusion.
    at : time, optional
        When to score the candidates. By default, just after the user's last event.
    items : table, optional
        Without `curiosity`, the item table, for the columns that the candidates lack.
    history : table, optional
        Past events, for a `Calibration` without a target. By default, those of `curiosity`.
    shown : table, optional
        The pages before this one, as in `rerank`.
    time_limit, work_limit : float, optional
        As in `rerank`, for each solve. There are a few hundred.

    Returns
    -------
    Explanation

    Examples
    --------
    >>> from curiopt.rules import Pin
    >>> ranked = pd.DataFrame({"user_id": "u", "item_id": ["a", "b", "c"], "score": [3, 2, 1]})
    >>> found = explain(None, ranked, "u", settings=Settings(k=3, theta=0, c=None, rules=[Pin("c", at=1)]))
    >>> found.results[["item_id", "reason"]].to_numpy().tolist()
    [['c', "moved up by Pin(['c'], at=1)"], ['a', ''], ['b', '']]
    """
    settings = settings or Settings()
    arguments.count(settings.k, "k", least=1)
    if curiosity is None and at is not None:
        raise InputError("at is when a curiosity model scores the candidates. Give one, or leave at out.")
    if curiosity is not None and items is not None:
        raise InputError(
            "A fitted curiosity model has its item table. Leave items out, or update the model with it."
        )
    profile = pd.Series({"user_id": user}, dtype=object) if curiosity is None else profile_of(curiosity, user)
    limits: dict[str, Any] = {"time_limit": time_limit, "work_limit": work_limit}
    how: dict[str, Any] = solving(**limits) | {"history": curiosity if history is None else history}
    scored, mine = _needed_rows(candidates, user, settings)
    pages = None if shown is None else _pages(shown)
    if curiosity is not None:
        scored = curiosity.score(scored, at=at, terms=True)
        scorer = Scorer(settings, curiosity)
        pages = None if pages is None else scorer.joined(scorer.score(pages, shown=True), with_vectors=True)
    elif items is not None:
        scored = pipeline.with_item_columns(scored, as_frame(items, "items"))
        pages = None if pages is None else pipeline.with_item_columns(pages, as_frame(items, "items"))
    packed = Candidates.from_frame(scored, pages, lower_is_better=bool(settings.lower_is_better))
    result, code = rerank(packed, **settings.options(), **how), packed.users.code(user)
    summary, own = result.summary.iloc[code].to_dict(), scored[mine]

    if not packed.sizes[code]:
        raise InputError(
            f"Every candidate of user {user} is masked or shown, so there is no list to explain."
        )
    # Whatever there is to warn of, that solve has said.
    with warnings.catch_warnings(action="ignore", category=CurioptWarning):
        plan, case, costs = result._plan, result._case(code), result.costs()
        table = item_table(plan, code, case)
        parts = parts_of(plan, code, np.arange(min(settings.k, len(table)))).to_frame("before")
        parts["after"] = parts_of(plan, code, case.outcome.items)
        curve = pd.DataFrame(columns=COLUMNS, dtype=np.float64)
        if "novelty" in table and "atp" in table and (curiosity is not None or settings.c is not None):
            curve = budget_curve(own, settings=settings, history=how["history"], shown=pages, **limits)
    price = _shadow_price(summary, curve, settings)
    conclusion = (
        *(str(result.why(user, item)) for item in arguments.scalars(about, "about")),
        sentences.headline(table, profile, summary, settings),
        *sentences.shortfalls(table, summary, len(own) - len(table), settings),
        *([] if curiosity is None else [sentences.wundt_curve(profile, curiosity.settings["stimulus"])]),
        *sentences.budget(summary, curve, price, settings),
        *([sentences.STOPPED] if summary["status"] in ("feasible", "unknown") else []),
    )
    return Explanation(
        conclusion=conclusion,
        results=table.sort_values(["rank", "original_rank"], ignore_index=True),
        costs=costs,
        parts=parts.reset_index(names="part"),
        violated=summary["violated"],
        curve=curve,
        history=pd.DataFrame() if curiosity is None else curiosity.event_novelty(user),
        profile=profile,
        settings=settings,
        budget=summary["budget"],
        least_c=float(curve["c"].min()),
        shadow_price=price,
    )


def explain_recommendation(
    curiosity: CuriosityModel, log: Log, user: str, settings: Settings, *, seed: int, **options: Any
) -> Explanation:
    """Train the recommender that the settings name, and explain the list that `curiopt recommend` would give."""
    refuse_lower_is_better(settings)
    profile_of(curiosity, user)  # Before training, which can be long.
    fitted = pipeline.fit_recommender(log, curiosity, settings.candidates, seed=seed)
    fitted = pipeline.with_vectors(fitted, rules_and_terms(settings))
    users = None if any(rule.shared for rule in settings.rules) else [user]
    proposed = pipeline.propose(fitted, settings.candidates, users=users, seed=seed)
    return explain(
        fitted.curiosity,
        pipeline.with_pins(proposed, settings.rules),
        user,
        settings=fitted.suited(settings),
        **options,
    )


def profile_of(curiosity: CuriosityModel, user: object) -> "pd.Series[Any]":
    """The user's row of the model's profiles, or an error that shows some ids."""
    profiles = curiosity.profiles
    texts = profiles["user_id"].map(id_text)
    if not (found := texts == id_text(user)).any():
        raise InputError(
            f"User {user} is not in the log. Its {len(texts):,} users begin: {', '.join(texts.head(3))}."
        )
    return profiles.astype(object).iloc[int(found.argmax())]


def _needed_rows(candidates: Table, user: object, settings: Settings) -> tuple[pd.DataFrame, Bools]:
    """The rows that the user's list depends on, and which of them are the user's own."""
    table = as_frame(candidates, "candidates")
    require_columns(table, ["user_id", "item_id", "score"], "candidates")
    codes, users = encode(table["user_id"], "candidates: user_id")
    mine = codes == users.code(user)
    if not mine.any():
        raise InputError(f"User {user} has no candidates, so there is no list to explain.")
    needed = mine | any(rule.shared for rule in settings.rules)
    return table[needed].reset_index(drop=True), mine[needed]


def _pages(shown: Table) -> pd.DataFrame:
    table = as_frame(shown, "shown")
    require_columns(table, ["user_id", "item_id", "rank"], "shown")
    return table


def _shadow_price(summary: wording.Row, curve: pd.DataFrame, settings: Settings) -> float:
    if curve.empty or math.isnan(summary["objective"]):
        return math.nan
    if summary["budget"] >= curve["budget"].iloc[-1]:
        return 0.0
    if budget_alone(settings) and summary["multiplier"] > 0:
        return float(summary["multiplier"])
    return float(curve["shadow_price"].iloc[max(int((curve["budget"] <= summary["budget"]).sum()) - 1, 0)])
