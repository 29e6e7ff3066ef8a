"""Candidates that are scored and marked as hits once, so that judging one more setting costs one solve."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt import pipeline
from curiopt.candidates import Candidates
from curiopt.candidates.arrays import CURIOSITY_COLUMNS
from curiopt.data.caching import cached
from curiopt.metrics import features, per_user
from curiopt.metrics.diversity import history_shares
from curiopt.metrics.features import Matrix
from curiopt.metrics.per_user import Floats, Hits
from curiopt.reranking.rerank import rerank
from curiopt.reranking.result import Reranking
from curiopt.reranking.settings import Settings
from curiopt.studies.evaluate.holdout import Holdout
from curiopt.studies.evaluate.lists import Lists, ReadCandidates

_UNPROVED = ("feasible", "unknown")


def control(settings: Settings) -> Settings:
    """Relevance alone, under the same rules: theta 0, no budget and no terms."""
    return replace(settings, theta=0.0, c=None, terms=())


def plain(settings: Settings) -> Settings:
    """The top k by relevance, under no rule."""
    return replace(control(settings), rules=(), relevance="minmax", discount=None)


class JudgedCandidates(ReadCandidates):
    """One model's candidates, each marked as a hit or not in one holdout.

    A list depends on other users only through a shared rule. Without one, users who will not be judged are
    dropped to save time. With one they stay, since who returns later is knowledge of the future.
    """

    def __init__(self, holdout: Holdout, candidates: pd.DataFrame, settings: Settings) -> None:
        proposed, candidates = len(candidates), pipeline.with_pins(candidates, settings.rules)
        given = np.arange(len(candidates)) < proposed
        user = holdout.users.codes(candidates["user_id"], "candidates: user_id")
        if not any(rule.shared for rule in settings.rules):
            candidates, given, user = candidates[user >= 0], given[user >= 0], user[user >= 0]
        super().__init__(holdout.curiosity.score(candidates.reset_index(drop=True)), user, holdout.users)
        self.holdout = holdout
        self.grade = holdout.truth.grades_of(self.scored)
        self.hit = self.grade > 0
        self.seen = self.scored["seen"].to_numpy(dtype=bool)
        self.deviation = self.scored["novelty"].to_numpy(dtype=np.float64) - holdout.appetite[user]
        # The caller's own stimulus shapes the lists, and the log's judges them. A pinned item has only the log's.
        if all(name in candidates for name in CURIOSITY_COLUMNS):
            own = candidates[list(CURIOSITY_COLUMNS)].reset_index(drop=True)
            own["atp"] = own["atp"].fillna(own["atp"].groupby(self.scored["user_id"]).transform("first"))
            self.scored[own.columns] = own.where(own.notna() | given[:, None], self.scored[own.columns])

    @cached
    def packed(self) -> Candidates:
        """The candidates as `rerank` wants them."""
        return Candidates.from_frame(self.scored)

    def solve(self, settings: Settings, **solving: Any) -> "JudgedLists":
        """Rerank, with the training events as history, and judge the lists. `solving` goes to `rerank`."""
        result = rerank(self.packed, **settings.options(), history=self.holdout.curiosity, **solving)
        return JudgedLists(self, settings.k, result.rows[self.user[result.rows] >= 0], result)

    def groups_and_history(self, column: str) -> tuple[Matrix, Matrix]:
        """The shares of each item and of each judged user's training events, over the same groups."""

        def read() -> tuple[Matrix, Matrix]:
            own, holdout = self._by_item(column), self.holdout
            shares = features.group_shares(
                pd.concat([own.astype(object), holdout.items[column].astype(object)])
            )[0]
            return shares[: len(own)], history_shares(holdout.training, shares[len(own) :], holdout.users)

        return self._once("history", column, read)


@dataclass(frozen=True, eq=False)
class MarkedLists(Lists):
    """The judged users' lists, whatever made them, as rows of the candidates in the order of user and rank.

    Arrays hold a value for every judged user: with no list, accuracy is 0 and every other metric is NaN.
    """

    candidates: JudgedCandidates

    @cached
    def hits(self) -> Hits:
        return self._hits_among(np.ones(len(self.rows), dtype=bool))

    @cached
    def precision(self) -> Floats:
        return self.hits.precision()

    @cached
    def novelty_fitness(self) -> Floats:
        return per_user.fitness(self.user, self.candidates.deviation[self.rows], self.users)

    @cached
    def new_share(self) -> Floats:
        return per_user.mean(self.user, ~self.candidates.seen[self.rows], self.users)

    def table(self) -> pd.DataFrame:
        """The lists, with whether each item was a hit."""
        return self.frame()[["user_id", "item_id", "rank", "score", "novelty", "curiousness", "seen", "hit"]]

    def frame(self) -> pd.DataFrame:
        return super().frame().assign(hit=self.candidates.hit[self.rows])

    def _hits_among(self, counted: NDArray[np.bool_]) -> Hits:
        hit = self.candidates.hit[self.rows] & counted
        grades, ideal = self.candidates.grade[self.rows[hit]], self.candidates.holdout.ideal
        return Hits(self.user[hit], self.position[hit], grades, ideal, self.k)


@dataclass(frozen=True, eq=False)
class JudgedLists(MarkedLists):
    """Lists that `rerank` made, with its summary of each user's program."""

    result: Reranking

    def summary(self, column: str, missing: Any = np.nan) -> NDArray[Any]:
        """A column of the reranking's summary. A judged user who had no candidates gets `missing`."""
        values, user = np.full(self.users, missing), self.summary_user
        values[user[user >= 0]] = self.result.summary[column].to_numpy()[user >= 0]
        return values

    def means(self) -> dict[str, float]:
        """Every standard metric of these lists as one number."""
        seen = self.candidates.seen[self.rows]
        return {
            "users": self.users,
            "precision": mean(self.precision),
            "precision_new": mean(self._hits_among(~seen).precision()),
            "precision_repeat": mean(self._hits_among(seen).precision()),
            "novelty_fitness": mean(self.novelty_fitness),
            "ndcg": mean(self.hits.ndcg()),
            "recall": mean(self.hits.recall()),
            "map": mean(self.hits.average_precision()),
            "mrr": mean(self.hits.reciprocal_rank()),
            "inter_user_similarity": per_user.overlap(self.item, int(np.count_nonzero(self.sizes)), self.k),
            "coverage": np.count_nonzero(np.bincount(self.item))
            / len(self.candidates.holdout.training.items),
            "new_share": mean(self.new_share),
            "relaxed": int(self.summary("relaxed", False).sum()),
            "short": int(((self.sizes > 0) & (self.sizes < self.k)).sum()),
            "no_list": int((self.sizes == 0).sum()),
            "unproved": int(self.result.summary["status"][self.summary_user >= 0].isin(_UNPROVED).sum()),
            "gave_way": int((self.result.summary["violated"][self.summary_user >= 0] != "").sum()),
        }

    @cached
    def summary_user(self) -> NDArray[np.int32]:
        return self.candidates.holdout.users.codes(self.result.summary["user_id"])


def mean(values: Floats) -> float:
    """The mean over the users for whom a value is defined."""
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else float("nan")
