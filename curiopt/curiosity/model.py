"""The curiosity model that callers hold."""

import logging
import os
import threading
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from curiopt.candidates.request import given_columns, listed_ids
from curiopt.curiosity import artists, coverage, storage
from curiopt.curiosity.log_labels import log_and_items, own_items
from curiopt.curiosity.profiles import event_table, profile_table
from curiopt.curiosity.scoring import LiveScores, score_request, score_table
from curiopt.curiosity.settings import CuriositySettings, read_period
from curiopt.curiosity.snapshot import Snapshot
from curiopt.curiosity.wundt import WundtCurve
from curiopt.data.archive import Section, read_section, write_archive
from curiopt.data.atomic import PathLike
from curiopt.data.ids import Codes
from curiopt.data.log import Events, Log, as_log
from curiopt.data.tables import Table, as_frame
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

    where whatever an item lacks is left out of its mean.

    Parameters
    ----------
    rho_item, rho_artist, rho_tag : float, default 0.1
        How fast plays make something familiar.
    rho_time : float, default 0.01
        How fast it is forgotten, per day.
    weights : three floats, default (1, 1, 1)
        Of frequency, recency and dissimilarity.
    window_events, window_days, window_records : optional
        History is all the user's earlier events, or those in one of these windows: their last so many events,
        the last so many days, or the last so many records of the whole log.
    min_events : int, default 10
        A user with fewer events to fit a curve to takes the population's curve.
    artist_column, tags_column : str
        The item table's columns for any grouping of items, and for their tags.
    first_plays : bool, optional
        Fit curves only to each user's first event on each item, as suits candidates that are all unseen. Left
        unset it is False, but `curiopt recommend` sets it where its default candidates are all unseen.
    stimulus : str, optional
        A column in [0, 1] that takes novelty's place, in the curves and in every result's `novelty`. Events and
        candidates give their own, or else take the item table's.

    References
    ----------
    Zhao and Lee, "How Much Novelty is Relevant? It Depends on Your Curiosity", 2016.

    Examples
    --------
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
        first_plays: bool | None = None,
        stimulus: str | None = None,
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
            first_plays=first_plays,
            stimulus=stimulus,
        )
        self._snapshot: Snapshot | None = None

    def fit(
        self,
        events: Events,
        items: Table | None = None,
        *,
        period: tuple[object, object] | None = None,
    ) -> Self:
        """Learn from `events` (user_id, item_id, timestamp) and `items` (item_id, artist, tags, any more).

        Parameters
        ----------
        events, items : table
            pandas, Polars or Arrow tables. Without `items`, the events' own artist and tags describe the items.
        period : (start, end), optional
            Curves are fitted to the events with start <= time < end, and by default to the later half of each
            user's. Events outside the period still count as history.

        Returns
        -------
        The model itself.
        """
        snapshot = Snapshot.empty(self._settings, read_period(period)).grown(
            *log_and_items(events, items, self._settings)
        )
        coverage.report_fit(snapshot.tally, first_plays=bool(self._settings.first_plays))
        with _writers.setdefault(self, threading.Lock()):
            self._snapshot = snapshot
        return self

    def update(self, new_events: Events | None, items: Table | None = None) -> Self:
        """Add events, however late, with the same result as fitting on everything.

        Other threads may score meanwhile: each call sees the model from before the update or from after it. A
        failed update changes nothing.

        Parameters
        ----------
        new_events : table or None
        items : table, optional
            Its rows add items or replace what was known of them. Without it, the events' own artist and tags
            describe the items that have no row yet.

        Returns
        -------
        The model itself.
        """
        if not isinstance(new_events, Log | None):
            new_events = as_frame(new_events, "events")
        log = (
            None if new_events is None or not len(new_events) else as_log(new_events, self._settings.stimulus)
        )
        items = None if items is None else as_frame(items, "items")
        with _writers.setdefault(self, threading.Lock()):
            snapshot = self._fitted()
            if (
                items is None
                and log
                and new_events is not None
                and (own := own_items(new_events, self._settings)) is not None
            ):
                catalogue = snapshot.catalogue
                new = ~np.isin(catalogue.items.codes(own["item_id"]), catalogue.described.index)
                items = own[new] if new.any() else None
            self._snapshot = snapshot.grown(log, items)
        return self

    def score(self, candidates: Table, *, at: object = None, terms: bool = False) -> pd.DataFrame:
        """Add novelty, curiousness, atp, seen, known_user, known_item and the items' columns to candidates.

        Parameters
        ----------
        candidates : table
            user_id, item_id and any more. An unknown user takes the population's curve, and an unknown item is
            wholly new, unless its artist or tags come here. They count for any item that the user has not had
            and for which the item table has none.
        at : time, optional
            When the candidates are shown. By default, just after each user's last event.
        terms : bool, default False
            Also add frequency, recency and dissimilarity, unless there is another `stimulus`.

        Returns
        -------
        pandas.DataFrame
            The rows keep their order and index.
        """
        snapshot = self._fitted()
        scored = score_table(
            snapshot, as_frame(candidates, "candidates"), None if at is None else instant(at), terms
        )
        if len(scored):
            coverage.warn_if_idle(
                snapshot.tally, all_new=not (snapshot.settings.stimulus or scored["seen"].any())
            )
        return scored

    def score_one(
        self,
        user_id: object,
        item_ids: Iterable[Any],
        at: object = None,
        *,
        columns: Mapping[str, ArrayLike] | None = None,
    ) -> LiveScores:
        """`score` for one user's request, with the very same values.

        Parameters
        ----------
        user_id : id
        item_ids : sequence of ids
        at : time, optional
        columns : mapping, optional
            The candidates' artists, tags or stimulus, an entry for each, as in `score`.

        Returns
        -------
        LiveScores
            The arrays novelty, curiousness and seen, and the user's atp.
        """
        given = None
        if columns is not None:
            item_ids = listed_ids(item_ids, "item_ids")
            given = given_columns(columns, len(item_ids))
        return score_request(self._fitted(), user_id, item_ids, None if at is None else instant(at), given)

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

    def by_new_artist(self, pairs: Table) -> NDArray[np.bool_]:
        """Whether each pair's item is by an artist whom its user has never had.

        Parameters
        ----------
        pairs : table
            user_id and item_id, as in candidates or lists.

        Returns
        -------
        numpy.ndarray of bool
            A value for each row. It is False for an item without an artist.
        """
        return artists.by_new_artist(self._fitted(), as_frame(pairs, "pairs"))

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
        return cls._read(path, storage.SECTION)

    @classmethod
    def _read(cls, path: PathLike, name: str) -> Self:
        section = read_section(path, name)
        try:
            snapshot = storage.from_section(section)
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise InputError(f"{path} holds a damaged curiosity model ({error}). Fit it again.") from None
        logging.getLogger("curiopt").info(coverage.describe(snapshot.tally))
        return cls._of(snapshot)

    @classmethod
    def _of(cls, snapshot: Snapshot) -> Self:
        model = cls()
        model._settings, model._snapshot = snapshot.settings, snapshot
        return model

    def _with_first_plays(self, first_plays: bool) -> Self:
        """A copy, as if it had been fitted with this setting."""
        return self._of(self._fitted().with_first_plays(first_plays))

    def _with_column(self, name: str, item_ids: Any, cells: NDArray[Any]) -> Self:
        """A copy whose item table has one more column."""
        snapshot = self._fitted()
        return self._of(replace(snapshot, catalogue=snapshot.catalogue.with_column(name, item_ids, cells)))

    def _without_times(self, log: Log, items: pd.DataFrame | None) -> Self:
        """A model that knows who had what and the item table, but whose novelty and curves mean nothing."""
        at_once = replace(log, time=np.zeros(len(log), np.int64))
        return self._of(Snapshot.empty(self._settings, None).grown(at_once, items))

    def _artists(self, item_ids: Iterable[Any]) -> Codes:
        return artists.artist_keys(self._fitted(), item_ids)

    def _fitted(self) -> Snapshot:
        if self._snapshot is None:
            raise InputError("This curiosity model is not fitted. Call fit(events) first.")
        return self._snapshot
