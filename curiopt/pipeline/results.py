"""What a run returns: figures that add up over its chunks of users, and the closing summary."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt.curiosity.model import CuriosityModel
from curiopt.data.caching import cached
from curiopt.errors import InputError
from curiopt.pipeline.scoring import KNOWN
from curiopt.reranking.reasons import costs
from curiopt.reranking.reasons.why import Reason
from curiopt.reranking.result import Coupled, Reranking, Totals
from curiopt.reranking.settings import Settings
from curiopt.reranking.tally import Tally
from curiopt_solvers.program.solution import Status


class Running:
    """The figures of the chunks so far. With `keep`, also their lists and results."""

    def __init__(self, curiosity: CuriosityModel | None, *, keep: bool) -> None:
        self.keep, self.lists, self.results = keep, list[pd.DataFrame](), list[Reranking]()
        self.outcomes: list[tuple[NDArray[Any], ...]] = []
        self.tally, self.magnitude = Tally.total([]), 0.0
        self.coupled: Coupled | None = None
        self._curiosity, self._discovery = curiosity, Counter[str]()
        self._unknown: tuple[set[Any], set[Any]] | None = None

    def add(self, result: Reranking, lists: pd.DataFrame, scored: pd.DataFrame) -> None:
        """Count one chunk."""
        self.outcomes.append((result._codes.copy(), result._objectives.copy(), result._bounds.copy()))
        self.tally, self.coupled = Tally.total([self.tally, result._tally()]), result._coupled
        self.magnitude += result._magnitude() if has_lists(result) else 0.0
        self._discovery.update(count_discovery(lists, self._curiosity))
        if set(KNOWN) <= set(scored.columns):
            self._unknown = self._unknown or (set(), set())
            for known, found in zip(self._unknown, unknown_ids(scored), strict=True):
                known.update(found)
        if self.keep:
            self.lists.append(lists)
            self.results.append(result)

    def describe(self) -> list[str]:
        """What is new to the users, and who is new to the model."""
        lines = [discovery_line(self._discovery)] if self._discovery["places"] else []
        return [*lines, unknown_line(*map(len, self._unknown))] if self._unknown else lines


class Recommendations(Totals):
    """What `recommend` returns.

    Attributes
    ----------
    lists, summary : pandas.DataFrame
        As those of `rerank`. A run that was given an `output` has written its lists, and keeps neither.
    status, objective, bound, gap, prices
        Of all users together, as those of `rerank`.
    """

    def __init__(self, running: Running, settings: Settings, written: list[str]) -> None:
        self._running, self._written = running, written
        codes, objectives, bounds = (np.concatenate(parts) for parts in zip(*running.outcomes, strict=True))
        super().__init__(codes, objectives, bounds, settings, running.coupled)

    @cached
    def lists(self) -> pd.DataFrame:
        """A row for each user and rank."""
        return _whole(self._kept.lists)

    @cached
    def summary(self) -> pd.DataFrame:
        """A row for each user."""
        return _whole([result.summary for result in self._kept.results])

    def why(self, user: object, item: object) -> Reason:
        """As on the result of `rerank`."""
        results = self._kept.results
        holding = (own for own in results if own._plan.candidates.users.code(user) >= 0)
        return next(holding, results[0]).why(user, item)

    def costs(self) -> pd.DataFrame:
        """As on the result of `rerank`."""
        return costs.table([result._cost_sums() for result in self._kept.results])

    def describe(self) -> list[str]:
        """The closing summary that the command prints."""
        return [*super().describe(), *self._running.describe(), *self._written]

    @property
    def _kept(self) -> Running:
        if not self._running.keep:
            raise InputError("The lists were written to the output, and not kept. Read them from there.")
        return self._running

    def _tally(self) -> Tally:
        return self._running.tally

    def _magnitude(self) -> float:
        return self._running.magnitude


def _whole(parts: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([*filter(len, parts)] or parts[:1], ignore_index=True)


def has_lists(result: Totals) -> bool:
    """Whether any user was served."""
    return result.status not in (Status.INFEASIBLE, Status.UNKNOWN)


def describe_discovery(lists: pd.DataFrame, curiosity: CuriosityModel) -> str:
    """A sentence on the shares of the lists that are new items and new artists."""
    return discovery_line(count_discovery(lists, curiosity))


def unknown_line(users: int, items: int) -> str:
    """The closing summary's line on those whom the curiosity model has never met."""
    if not (users or items):
        return "No unknown users or items."
    return f"Unknown users: {users:,} (given the population's curve). Unknown items: {items:,} (wholly new)."


def unknown_ids(scored: pd.DataFrame) -> list[Any]:
    """The users, and the items, that the curiosity model has never met."""
    return [scored[f"{kind}_id"][~scored[f"known_{kind}"]].unique() for kind in ("user", "item")]


def count_discovery(lists: pd.DataFrame, curiosity: CuriosityModel | None) -> Counter[str]:
    """The places, and those of new items and artists. Without a model, the candidates may say what was seen."""
    if "seen" not in lists or lists["seen"].dtype != bool:
        return Counter()
    counts = Counter(places=len(lists), items=int((~lists["seen"]).sum()))
    if curiosity is not None and curiosity.coverage["artist"]:
        counts["artists"] = int(curiosity.by_new_artist(lists).sum())
    return counts


def discovery_line(counts: Counter[str]) -> str:
    """The closing summary's line on those counts."""
    line = f"New to their user: {counts['items'] / counts['places']:.1%} of the listed items"
    if "artists" not in counts:
        return f"{line}."
    return f"{line}; {counts['artists'] / counts['places']:.1%} are by a new artist."
