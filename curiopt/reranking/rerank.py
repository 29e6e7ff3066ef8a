"""`rerank`: every user's list, from a table of candidates."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from numpy.typing import NDArray

from curiopt.candidates import Candidates
from curiopt.candidates import history as histories
from curiopt.candidates.shown import warn_of_strangers
from curiopt.curiosity.model import CuriosityModel
from curiopt.curiosity.scoring import history_of
from curiopt.data import arguments
from curiopt.data.progress import stage
from curiopt.data.tables import Table, as_frame
from curiopt.errors import CurioptWarning, InputError
from curiopt.reranking.method import GAP, WORK_LIMIT, Method
from curiopt.reranking.plan import make_plan
from curiopt.reranking.result import Reranking
from curiopt.reranking.settings import RELEVANCE, SLACK, THETA, Settings, as_rules, as_terms, rules_and_terms
from curiopt.rules.base import Rule
from curiopt.terms.base import Term
from curiopt_solvers.dispatch.protocol import SolverLike
from curiopt_solvers.program.arrays import Ints
from curiopt_solvers.program.batch import ProblemBatch
from curiopt_solvers.program.discount import Discount


def rerank(
    scored: Table | Candidates,
    *,
    k: int = 10,
    theta: float = THETA,
    c: float | None = 1.0,
    rules: Iterable[Rule] = (),
    terms: Iterable[Term] = (),
    discount: Discount = None,
    relevance: str = RELEVANCE,
    on_infeasible: str = "relax",
    on_conflict: str = "shorten",
    lower_is_better: bool | None = None,
    slack: float = SLACK,
    objective: str = "curiousness",
    shown: Table | None = None,
    history: CuriosityModel | Table | None = None,
    solver: SolverLike = "auto",
    time_limit: float | None = None,
    work_limit: float | None = WORK_LIMIT,
    threads: int | None = None,
    gap: float = GAP,
) -> Reranking:
    """Pick each user's k items by Eq. 6 of Zhao and Lee, with any terms and rules::

        maximise    sum_i ((1 - theta) * relevance_i + theta * curiousness_i) * y_i  +  the terms
        subject to  sum_i novelty_i * y_i <= c * k * atp
                    sum_i y_i = k,  y binary,  and the rules

    Parameters
    ----------
    scored : table
        From pandas, Polars or Arrow, with user_id, item_id and score; also novelty, curiousness and atp, unless
        `theta` is 0 and `c` is None. A candidate whose score is minus infinity is masked, and left out.
    k : int, default 10
        Items in a list. A user with fewer candidates gets a shorter one.
    theta : float, default 0.5
        The weight of curiousness, from 0 to 1. Under ``relevance="exp"`` the default is 0.305.
    c : float or None, default 1.0
        Scales the novelty budget. None leaves it out.
    rules, terms : iterable, optional
        From `curiopt.rules` and `curiopt.terms`.
    discount : {"log", "reciprocal"} or sequence of float, optional
        An item's value counts by the weight of its rank: 1 / log2(1 + rank), 1 / rank, or the ones given. The
        weights are scaled to a mean of 1.
    relevance : {"minmax", "rank", "raw", "exp"}, default "minmax"
        The score scaled to [0, 1] within each user, its rank scaled likewise, the score itself, or the chance
        whose logarithm it is.
    on_infeasible : {"relax", "drop_budget", "skip", "raise"}, default "relax"
        Where no list fits a budget: raise it to the least that fits plus ``slack * k``, leave it out, give no
        list, or raise an error.
    on_conflict : {"shorten", "skip"}, default "shorten"
        Where no list of k keeps the hard rules: give the longest that does, or none.
    lower_is_better : bool, optional
        True for scores such as distances and ranks. Infinity of either sign then masks a candidate.
    slack : float, default 0.005
    objective : {"curiousness", "novelty"}, default "curiousness"
        What theta weighs.
    shown : table, optional
        The pages before this one, as user_id, item_id and rank. They are not offered again, and windows run on
        from them.
    history : CuriosityModel or table, optional
        Each user's past events, for a `Calibration` without a target.
    solver : str, Solver or callable, default "auto"
        As in `solve`.
    time_limit : float, optional
        Seconds for all that is done for one user. With a rule across users, also for the search over all of them.
    work_limit : float or None, default 1.0
        Stops curiopt's own search for each user, with a true gap, after this many units of work, each about a
        quarter to half a second. None lifts it.
    threads : int, optional
        Every core by default. The number changes no result.
    gap : float, default 0.001
        The certified gap at which the search under rules across users stops.

    Returns
    -------
    Reranking
        With `lists`, a `summary` of each user, and the `status`, `objective`, `bound` and `gap` of the whole. Its
        `why` and `costs` say what the rules did.

    References
    ----------
    Zhao and Lee, "How Much Novelty is Relevant? It Depends on Your Curiosity", SIGIR 2016.

    Examples
    --------
    >>> import pandas as pd
    >>> scored = pd.DataFrame({
    ...     "user_id": "u", "item_id": ["a", "b", "c"], "score": [3, 2, 1],
    ...     "novelty": [0.9, 0.5, 0.1], "curiousness": [0.2, 1.0, 0.3], "atp": 0.5,
    ... })
    >>> result = rerank(scored, k=2)
    >>> str(result.status), result.lists["item_id"].tolist()
    ('optimal', ['b', 'c'])
    """
    settings = Settings(
        k=k, theta=theta, c=c, rules=as_rules(rules), terms=as_terms(terms), relevance=relevance,
        on_infeasible=on_infeasible, on_conflict=on_conflict, slack=slack, objective=objective,
        lower_is_better=lower_is_better, discount=discount,
    )  # fmt: skip
    method = Method.of(solver, time_limit, work_limit, threads)
    method = replace(method, gap=arguments.number(gap, "gap", 0, 1))
    candidates = prepared(scored, settings, shown, history)
    if any(rule.shared for rule in settings.rules):
        # Only here, so that serving lists does not load SciPy.
        from curiopt.reranking.across_users.solving import solve_together

        return solve_together(candidates, settings, method)
    with stage("Solving", len(candidates.users)) as advance:
        return Reranking(make_plan(candidates, settings, method, advance))


def prepared(
    scored: Table | Candidates,
    settings: Settings,
    shown: Table | None = None,
    history: CuriosityModel | Table | None = None,
) -> Candidates:
    """The candidates on the settings' scale of relevance, with a warning for whatever matches none."""
    if isinstance(scored, Candidates) and shown is not None:
        raise InputError("shown needs the candidates as a table.")
    pages = None if shown is None else as_frame(shown, "shown")
    candidates = (
        scored
        if isinstance(scored, Candidates)
        else Candidates.from_frame(scored, pages, lower_is_better=bool(settings.lower_is_better))
    )
    if pages is not None and len(pages) and not candidates.any_shown:
        warn_of_strangers()
    if isinstance(history, CuriosityModel):
        candidates = replace(candidates, history=partial(history_of, history._fitted()))
    elif history is not None:
        candidates = replace(candidates, history=histories.from_table(history))
    for rule in rules_and_terms(settings):
        try:
            unmatched = len(candidates.item) and not rule.matches_any(candidates)
        except InputError as error:
            raise InputError(f"{rule.name}: {error}") from None
        if unmatched:
            warn_of_unmatched(rule)
    return candidates.scaled(settings.relevance)


def warn_of_unmatched(rule: Rule | Term) -> None:
    """Say that a rule or a term names items or values, and that no candidate is one of them."""
    message = f"{rule.name} matches no candidate. Check its spelling, and give several values as a list."
    warnings.warn(message, CurioptWarning, stacklevel=4)


def programs(
    scored: Table | Candidates, *, history: CuriosityModel | Table | None = None, **options: Any
) -> tuple[ProblemBatch, NDArray[Any], Ints]:
    """The programs that `rerank` would solve, less any rule across users.

    Also returns each program's user, and each variable's row of `scored`.
    """
    settings = Settings(**options)
    candidates = prepared(scored, settings, history=history)
    plan = make_plan(candidates, settings, Method.of("auto", None, WORK_LIMIT, None), solve=False)
    return plan.programs(), candidates.users.ids, candidates.rows
