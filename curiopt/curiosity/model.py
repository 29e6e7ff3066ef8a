"""The curiosity model that callers hold."""

import logging
import os
import threading
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self
from weakref import WeakKeyDictionary

import pandas as pd

from curiopt.curiosity import coverage, storage
from curiopt.curiosity.profiles import event_table, profile_table
from curiopt.curiosity.scoring import LiveScores, score_request, score_table
from curiopt.curiosity.settings import CuriositySettings, read_period
from curiopt.curiosity.snapshot import Snapshot
from curiopt.curiosity.wundt import WundtCurve
from curiopt.data.archive import Section, read_section, write_archive
from curiopt.data.atomic import PathLike
from curiopt.data.log import Events, Log, as_log
from curiopt.data.times import instant
from curiopt.errors import InputError

# Writers take turns; readers take no lock. A forked child starts with fresh locks, since the thread that
# held one does not exist there.
_writers: "WeakKeyDictionary[CuriosityModel, threading.Lock]" = WeakKeyDictionary()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_writers.clear)


class CuriosityModel:
    """Each user's appetite for novelty, learnt from their log (Zhao and Lee, Eq. 1 to 5).

    With n plays in the user's history, the last of them d days ago, something is rare by exp(-rho n) and
    forgotten by 1 - exp(-rho_time d), or by 1 if never played. Then

        frequency     = mean of rare over the item and its artist                   (Eq. 3)
        recency       = mean of forgotten over the item and its artist              (Eq. 4)
        dissimilarity = mean of rare and forgotten over the item's first six tags   (Eq. 5)
        novelty       = mean of those three, by `weights`                           (Eq. 2)

    where whatever an item lacks is left out of its mean. History is all the user's earlier events, or those
    in one window: their last `window_events`, the last `window_days`, or the last `window_records` of the
    whole log. A user with fewer than `min_events` to fit a curve to takes the population's curve.

    >>> items = pd.DataFrame({"item_id": ["a1", "a2"], "artist": "A", "tags": ["rock|pop", "rock"]})
    >>> days = ["2024-01-01", "2024-01-11", "2024-01-21"]
    >>> events = pd.DataFrame({"user_id": "u", "item_id": ["a1", "a1", "a2"], "timestamp": days})
    >>> model = CuriosityModel().fit(events, items)
    >>> model.score_one("u", ["a1", "a2", "new"], at="2024-01-31").novelty.round(6).tolist()
    [0.458995, 0.445327, 1.0]
    """

    def __init__(
        self,
        *,
        rho_item: float = 0.1,
        rho_artist: float = 0.1,
        rho_tag: float = 0.1,
        rho_time: float = 0.01,
        weights: tuple[float, float, float] = (1.0, 1.0, 1.0),
        window_events: int | None = None,
        window_days: float | None = None,
        window_records: int | None = None,
        min_events: int = 10,
        artist_column: str = "artist",
        tags_column: str = "tags",
    ) -> None:
        self._settings = CuriositySettings(
            rho_item=rho_item,
            rho_artist=rho_artist,
            rho_tag=rho_tag,
            rho_time=rho_time,
            weights=weights,
            window_events=window_events,
            window_days=window_days,
            window_records=window_records,
            min_events=min_events,
            artist_column=artist_column,
            tags_column=tags_column,
        )
        self._snapshot: Snapshot | None = None

    def fit(
        self,
        events: Events,
        items: pd.DataFrame | None = None,
        *,
        period: tuple[object, object] | None = None,
    ) -> Self:
        """Learn from `events` (user_id, item_id, timestamp) and `items` (item_id, artist, tags, any more).

        Curves are fitted to the later half of each user's events, or to those with start <= time < end if
        `period` is (start, end). Events outside the period still count as history.
        """
        snapshot = Snapshot.empty(self._settings, read_period(period)).grown(as_log(events), items)
        coverage.report_fit(snapshot.tally)
        with _writers.setdefault(self, threading.Lock()):
            self._snapshot = snapshot
        return self

    def update(self, new_events: Events | None, items: pd.DataFrame | None = None) -> Self:
        """Add events, however late, with the same result as fitting on everything.

        Rows of `items` add items or replace what was known of them. Other threads may score meanwhile: each
        call sees the model from before the update or from after it. A failed update changes nothing.
        """
        nothing = isinstance(new_events, pd.DataFrame | Log) and not len(new_events)
        log = None if new_events is None or nothing else as_log(new_events)
        with _writers.setdefault(self, threading.Lock()):
            self._snapshot = self._fitted().grown(log, items)
        return self

    def score(self, candidates: pd.DataFrame, *, at: object = None, terms: bool = False) -> pd.DataFrame:
        """Add novelty, curiousness, atp, seen, known_user, known_item and the items' columns to candidates.

        They are scored just after each user's last event, or at the later time `at`. An unknown user takes
        the population's curve, and an unknown item is wholly new. `terms` adds frequency, recency and
        dissimilarity. Rows keep their order and index.
        """
        snapshot = self._fitted()
        scored = score_table(snapshot, candidates, None if at is None else instant(at), terms)
        if len(scored):
            coverage.warn_if_idle(snapshot.tally, all_new=not scored["seen"].any())
        return scored

    def score_one(self, user_id: object, item_ids: Iterable[Any], at: object = None) -> LiveScores:
        """`score` for one user's request, as arrays with the very same values."""
        return score_request(self._fitted(), user_id, item_ids, None if at is None else instant(at))

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments that the model was made with, defaults included."""
        return asdict(self._settings)

    @property
    def profiles(self) -> pd.DataFrame:
        """A row per user: the events that their curve is fitted to, the raw fit, and the curve in use."""
        return profile_table(self._fitted())

    @property
    def population(self) -> WundtCurve:
        """The curve of all users' fitted events together."""
        return self._fitted().population

    @property
    def coverage(self) -> dict[str, float]:
        """The share of events whose item has an "artist", and "tags"."""
        return coverage.shares(self._fitted().tally)

    def advice(self) -> str:
        """One line on what would help when theta and c have no effect."""
        return coverage.advice(self._fitted().tally)

    def event_novelty(self, user_id: object = None) -> pd.DataFrame:
        """Every event, or one user's, with the novelty and curiousness that it had when it happened.

        Columns: user_id, item_id, timestamp (UTC), novelty, curiousness, and fitted, which marks the events
        that the user's curve is fitted to. Rows are sorted by user, time and item.
        """
        return event_table(self._fitted(), user_id)

    def to_section(self) -> Section:
        """This model's part of a file that may hold a recommender too."""
        return storage.to_section(self._fitted())

    def save(self, path: PathLike) -> None:
        """Write the model, which includes its log. An old file stays whole until the new one is."""
        write_archive(path, {storage.SECTION: self.to_section()})

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a model written by `save` or `curiopt fit`."""
        if Path(path).is_dir():
            raise InputError(f"{path} is a folder. A model fitted on a cluster is used with --scheduler.")
        section = read_section(path, storage.SECTION)
        try:
            snapshot = storage.from_section(section)
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise InputError(f"{path} holds a damaged curiosity model ({error}). Fit it again.") from None
        logging.getLogger("curiopt").info(coverage.describe(snapshot.tally))
        model = cls()
        model._settings, model._snapshot = snapshot.settings, snapshot
        return model

    def _fitted(self) -> Snapshot:
        if self._snapshot is None:
            raise InputError("This curiosity model is not fitted. Call fit(events) first.")
        return self._snapshot
