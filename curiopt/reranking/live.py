"""One user's list for a live request, without DataFrames. It takes the same path as a batch."""

import contextlib
import math
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from curiopt.candidates.arrays import CURIOSITY_COLUMNS
from curiopt.candidates.columns import ColumnCache, Columns
from curiopt.candidates.request import Known, checked_scores, from_request, given_columns, listed_ids
from curiopt.curiosity.catalogue import Catalogue
from curiopt.curiosity.model import CuriosityModel
from curiopt.curiosity.scoring import history_of, score_request
from curiopt.data.columns import listing
from curiopt.data.ids import id_text
from curiopt.data.tables import Table, as_frame
from curiopt.data.times import instant
from curiopt.errors import CurioptWarning, InputError
from curiopt.reranking.method import WORK_LIMIT, Method
from curiopt.reranking.plan import Plan, describe_violations
from curiopt.reranking.reasons.case import Case
from curiopt.reranking.reasons.why import Reason, why
from curiopt.reranking.settings import RELEVANCE, SLACK, THETA, Settings, as_rules, as_terms, rules_and_terms
from curiopt.rules.base import Rule
from curiopt.terms.base import Term
from curiopt_solvers.dispatch.protocol import Limits, SolverLike
from curiopt_solvers.program.arrays import Floats, Ints
from curiopt_solvers.program.discount import Discount
from curiopt_solvers.program.solution import STATUSES, Status

_SCORED = ("novelty", "curiousness", "atp", "seen")


class _Explainable:
    """Holds what `why` needs outside the fields, so that `repr` and `asdict` do not meet it."""

    __slots__ = ("_origin",)
    _origin: tuple[Plan, list[Any]] | Case

    def _keep(self, plan: Plan, ids: list[Any]) -> None:
        self._origin = plan, ids

    def _case(self) -> Case:
        if isinstance(origin := self._origin, tuple):
            origin = self._origin = Case.of(origin[0], 0, origin[1])
        return origin


@dataclass(eq=False, slots=True)
class LiveList(_Explainable):
    """One user's list. Iterating gives its ids, best first; `positions` are their places in the request.

    The other fields are those of `rerank`'s lists and summary. `terms` has each term's part of the objective,
    `masked` counts the candidates that were left out for their score, and `seconds` is the time of the whole call.
    """

    item_ids: list[Any]
    positions: Ints
    novelty: Floats
    curiousness: Floats
    status: Status
    objective: float
    bound: float
    gap: float
    solver: str
    budget: float
    used: float
    relaxed: bool
    short: bool
    conflict: str
    masked: int = 0
    violated: str = ""
    terms: dict[str, float] = field(default_factory=dict)
    seconds: float = 0.0

    def why(self, item: object) -> Reason:
        """Why an item is in this list or out of it, from a few exact solves."""
        return why(self._case(), item)

    def to_dict(self) -> dict[str, Any]:
        """Every field in plain JSON types. A number that is not finite is None, and any other id its text."""
        return {own.name: _plain(getattr(self, own.name)) for own in fields(self)}

    def __getstate__(self) -> tuple[None, dict[str, Any]]:
        # The plan would bring the whole item table and the curiosity model along.
        return None, {own.name: getattr(self, own.name) for own in fields(self)} | {"_origin": self._case()}

    def __iter__(self) -> Iterator[Any]:
        return iter(self.item_ids)

    def __len__(self) -> int:
        return len(self.item_ids)


class Reranker:
    """Scores and reranks one request at a time, with the result that `rerank` would give.

    One reranker can serve many threads and forked processes, and it sees each `update` of the curiosity model.

    Parameters
    ----------
    curiosity : CuriosityModel or None
        With None, each request brings novelty, curiousness and atp as `columns`, unless ``theta=0, c=None``. A
        subclass's own `score` is called for each request, with a DataFrame.
    items : table, optional
        Without a curiosity model: item_id, and the columns that rules and terms read. They are read once.
    k, theta, c, rules, terms, relevance, on_infeasible, on_conflict, lower_is_better, slack, objective
        As in `rerank`. Rules across users are refused.
    discount, solver, time_limit, work_limit
        As in `rerank`.

    Examples
    --------
    >>> reranker = Reranker(None, k=2, theta=0, c=None)
    >>> reranker.rerank_one("u", ["a", "b", "c"], [0.2, 0.9, 0.5]).item_ids
    ['b', 'c']
    """

    def __init__(
        self,
        curiosity: CuriosityModel | None,
        *,
        items: Table | None = None,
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
        solver: SolverLike = "auto",
        time_limit: float | None = None,
        work_limit: float | None = WORK_LIMIT,
    ) -> None:
        if not isinstance(curiosity, CuriosityModel | None):
            raise InputError(f"curiosity must be a CuriosityModel or None, not {type(curiosity).__name__}.")
        self._settings = settings = Settings(
            k=k, theta=theta, c=c, rules=_within_a_list(rules), terms=as_terms(terms), relevance=relevance,
            on_infeasible=on_infeasible, on_conflict=on_conflict, slack=slack, objective=objective,
            lower_is_better=lower_is_better, discount=discount,
        )  # fmt: skip
        if curiosity is not None and items is not None:
            raise InputError("A curiosity model has its own item table. Give items to its fit or update.")
        self._curiosity, self._method = curiosity, Method.of(solver, time_limit, work_limit, 1)
        self._catalogue = Catalogue.empty()
        if items is not None:
            self._catalogue = self._catalogue.with_table(as_frame(items, "items"), CuriosityModel()._settings)
        kind = CuriosityModel if curiosity is None else type(curiosity)
        self._has_own_score = kind.score is not CuriosityModel.score
        if kind.score_one is not CuriosityModel.score_one and not self._has_own_score:
            raise InputError(f"A Reranker does not call {kind.__name__}.score_one. Override score instead.")
        with contextlib.suppress(InputError):  # The model may be fitted later.
            _warn_of_absent(settings, self._catalogue if curiosity is None else curiosity._fitted().catalogue)

    def rerank_one(
        self,
        user_id: object,
        item_ids: Iterable[Any],
        scores: ArrayLike,
        at: object = None,
        *,
        k: int | None = None,
        rules: Iterable[Rule] = (),
        terms: Iterable[Term] = (),
        shown: Iterable[Any] | None = None,
        columns: Mapping[str, ArrayLike] | None = None,
        time_limit: float | None = None,
    ) -> LiveList:
        """The best list from these candidates.

        Parameters
        ----------
        user_id : id
        item_ids, scores : sequence
            A candidate whose score is minus infinity is masked, and left out.
        at : time, optional
            A time after the user's last event. By default, just after it.
        k : int, optional
            The length of this list, in place of the reranker's.
        rules, terms : iterable, optional
            For this request, besides the reranker's.
        shown : sequence of ids, optional
            The pages before this one, in their order.
        columns : mapping, optional
            What rules and terms read besides the item table: for each name, an entry for each candidate, a 2-D
            array of vectors, or one number for the user.
        time_limit : float, optional
            Seconds for this request's search, in place of the reranker's.

        Returns
        -------
        LiveList
        """
        started, method = time.perf_counter(), self._method
        settings, ids = self._settings, listed_ids(item_ids, "item_ids")
        if k is not None or rules or terms:
            settings = settings.for_request(k, _within_a_list(rules), as_terms(terms))
        if time_limit is not None:
            method = replace(method, limits=Limits.of(time_limit, method.limits.work))
        known = self._known(user_id, ids, at, given_columns(columns, len(ids)))
        if self._has_own_score and ids:
            scores = self._score_by_subclass(user_id, ids, scores, at, known.columns)
        earlier = [] if shown is None else listed_ids(shown, "shown")
        candidates = from_request(
            user_id, ids, scores, known, earlier, lower_is_better=bool(settings.lower_is_better)
        ).scaled(settings.relevance)
        plan = Plan(candidates, settings, method)
        plan.outcomes = plan.serve(0, 1, method.limits.for_a_run())
        plan.raise_if_asked()
        live = _live_list(plan, ids)
        live._keep(plan, ids)
        live.seconds = time.perf_counter() - started
        return live

    def warm(self) -> Self:
        """Do now what the first request would: index the ids, and read the columns that the rules and terms name.

        On a large item table that takes seconds. Call it before taking traffic, and before forking workers, which
        then share what was read.

        Returns
        -------
        The reranker itself.
        """
        own = dict.fromkeys(CURIOSITY_COLUMNS if self._curiosity is None else (), np.empty(0))
        nobody = from_request("", [], [], self._known("", [], None, own), [])
        Plan(nobody, self._settings, self._method).serve(0, 1, self._method.limits.for_a_run())
        return self

    def _score_by_subclass(
        self, user_id: object, ids: list[Any], scores: ArrayLike, at: object, columns: dict[str, Any]
    ) -> ArrayLike:
        """Put what the model's own `score` returns into `columns`, and give its scores."""
        assert self._curiosity is not None
        given = {name: list(cells) for name, cells in columns.items() if name not in _SCORED}
        given |= {
            "user_id": [user_id] * len(ids),
            "item_id": ids,
            "score": list(checked_scores(scores, len(ids))),
        }
        scored = self._curiosity.score(
            pd.DataFrame(given), **dict[str, Any]({} if at is None else {"at": at})
        )
        if list(map(id_text, scored["item_id"])) != list(map(id_text, ids)):
            raise InputError(
                f"{type(self._curiosity).__name__}.score must return the rows that it is given, in their order."
            )
        columns.update(given_columns(scored, len(ids)))
        return scored["score"].to_numpy()

    def _known(self, user_id: object, ids: list[Any], at: object, columns: dict[str, Any]) -> Known:
        """The request's columns with those of the curiosity model, and the item table as it is at this moment."""
        if self._curiosity is None:
            if at is not None:
                raise InputError("at has no effect without a curiosity model. Leave it out.")
            if lacking := [name for name in self._settings.curiosity_columns if name not in columns]:
                raise InputError(
                    f"There is no curiosity model, and columns has no {' or '.join(lacking)}. Give either, or set "
                    f"{self._settings.without_curiosity()}."
                )
            if "atp" in columns and (columns["atp"] != columns["atp"][:1]).any():
                raise InputError("columns: atp differs between the candidates. Give the user one atp.")
            items = self._catalogue.items
            return Known(
                columns, self._catalogue.columns, items.few_codes(ids, "item_ids"), items.few_codes, None
            )
        stimulus = self._curiosity._settings.stimulus
        if columns and (taken := [name for name in _SCORED if name in columns and name != stimulus]):
            raise InputError(
                f"columns: the curiosity model gives {taken[0]}. Leave it out, or give it another name."
            )
        snapshot = self._curiosity._fitted()
        scored = score_request(snapshot, user_id, ids, None if at is None else instant(at), columns)
        columns["novelty"], columns["curiousness"], columns["seen"] = (
            scored.novelty,
            scored.curiousness,
            scored.seen,
        )
        columns["atp"] = atp = np.empty(len(ids))
        atp.fill(scored.atp)
        catalogue = snapshot.catalogue
        return Known(
            columns,
            catalogue.columns,
            scored.item_codes,
            catalogue.items.few_codes,
            partial(history_of, snapshot),
        )


def _plain(value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {name: _plain(part) for name, part in value.items()}
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if type(value) in (bool, int) else str(value)


def _warn_of_absent(settings: Settings, catalogue: Catalogue) -> None:
    """Warn of each rule or term that names a value which the item table lacks."""
    if not len(catalogue.described):
        return
    rows = np.arange(len(catalogue.items))
    columns = Columns(((catalogue.columns, rows), (ColumnCache({"item_id": catalogue.items.ids}), rows)))
    for part in rules_and_terms(settings):
        with contextlib.suppress(InputError):  # Its column may come with each request.
            if absent := part.absent_from(columns):
                message = f"{part.name}: the item table lacks {listing(absent, 5)}. Check its spelling."
                warnings.warn(message, CurioptWarning, stacklevel=3)


def _within_a_list(given: Iterable[Rule]) -> tuple[Rule, ...]:
    rules = as_rules(given)
    if shared := [rule.name for rule in rules if rule.shared]:
        raise InputError(f"{shared[0]} spans all users, which one request cannot see. Use rerank for it.")
    return rules


def _live_list(plan: Plan, ids: list[Any]) -> LiveList:
    (outcome,), candidates, settings = plan.outcomes, plan.candidates, plan.settings
    listed, novelty, curiousness = outcome.items, candidates.novelty, candidates.curiousness
    positions = candidates.rows[listed]
    return LiveList(
        [ids[position] for position in positions.tolist()],
        positions,
        np.full(len(listed), math.nan) if novelty is None else novelty[listed],
        np.full(len(listed), math.nan) if curiousness is None else curiousness[listed],
        STATUSES[outcome.status],
        outcome.objective,
        outcome.bound,
        outcome.gap,
        plan.method.solver.name,
        outcome.budget,
        0.0 if outcome.length == 0 else math.nan if novelty is None else outcome.used,
        outcome.relaxed,
        outcome.length < settings.k,
        plan.conflict(0),
        candidates.findings.masked,
        describe_violations(plan.violations(0)) if settings.priorities else "",
        plan.term_parts(0) if settings.terms else {},
    )
