"""What every built-in model shares: ids at the edges, lists in blocks, the unknown, and saving."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from curiopt.data import arguments
from curiopt.data.archive import Section, write_archive
from curiopt.data.atomic import PathLike
from curiopt.data.ids import Codes, Vocabulary, encode
from curiopt.data.limits import check_candidates
from curiopt.data.log import Events, Log, as_log
from curiopt.data.progress import stage
from curiopt.data.tables import Table, as_frame, require_columns
from curiopt.errors import CurioptWarning, InputError
from curiopt.models.registry import is_built_in
from curiopt.models.seen import Arrays, Floats, Seen, Singles
from curiopt.models.top_n import Lists, best_of_dense, best_of_sparse, blocks, without

NO_ITEMS = np.empty(0, dtype=np.int32)


@dataclass(kw_only=True, eq=False)
class Model(ABC):
    """A recommender whose options are its dataclass fields and whose learning is a dict of arrays.

    A subclass gives `_learn` and `_score_block`, and may give faster ways to `_best` and `_score_pairs`.
    """

    name: ClassVar[str]

    def __post_init__(self) -> None:
        self._state: tuple[Seen, Arrays] | None = None
        self._check_options()

    @property
    def replays(self) -> bool:
        """Whether the model ranks past items as such, so that excluding them would defeat it."""
        return False

    def fit(self, events: Events) -> Self:
        """Learn from user_id, item_id and any timestamp and rating, forgetting any earlier fit.

        `events` is a pandas, Polars or Arrow table. The model itself is returned.
        """
        self._check_options()
        log = as_log(events)
        seen = Seen.of(log)
        self._adopt(seen, self._learn(log, seen))
        return self

    def recommend(
        self,
        users: Iterable[Any] | None = None,
        *,
        n: int = 50,
        exclude_seen: bool | None = None,
        exclude_items: Iterable[Any] = (),
    ) -> pd.DataFrame:
        """Each user's `n` best items. Equal scores go to the more popular item, then the lower id.

        Parameters
        ----------
        users : iterable of ids, optional
            By default, everyone in the fitted log. One who is not in it gets the most popular items, and a
            warning counts such users. Time and memory follow the number of users asked for.
        n : int, default 50
        exclude_seen : bool, optional
            Whether past items are left out. By default they are, unless the model `replays` them.
        exclude_items : iterable of ids, optional
            Items that no one is offered.

        Returns
        -------
        pandas.DataFrame
            user_id, item_id, score and rank (from 1), in the order of user ids.
        """
        seen = self._seen
        arguments.count(n, "n", 1, math.inf)
        check_candidates(min(n, len(seen.items)), "n")
        if exclude_seen is None:
            exclude_seen = not self.replays
        elif not isinstance(exclude_seen, bool | np.bool_):
            raise InputError(f"exclude_seen must be True or False, not {exclude_seen!r}.")
        elif exclude_seen and self.replays:
            self._warn_of_exclusion()
        ids = seen.users.ids if users is None else _distinct(users, "users", "user")
        codes = np.arange(len(ids), dtype=np.int32) if users is None else seen.users.codes(ids)
        _warn_unknown(int((codes < 0).sum()), len(codes), "users", "get the most popular items")
        barred = seen.items.codes(_distinct(exclude_items, "exclude_items", "item"))
        items, scores = self._lists(codes, min(n, len(seen.items)), exclude_seen, barred[barred >= 0])
        row, place = np.nonzero(scores > -np.inf)
        return pd.DataFrame(
            {
                "user_id": ids[row],
                "item_id": seen.items.ids[items[row, place]],
                "score": scores[row, place].astype(np.float64),
                "rank": place + 1,
            }
        )

    def score(self, pairs: Table) -> Floats:
        """The score of each pair, on the scale of `recommend`.

        Parameters
        ----------
        pairs : table
            user_id and item_id. An unknown user's scores are the items' popularity, and an unknown item gets
            the user's lowest score. A warning counts each kind.
        """
        seen = self._seen
        pairs = as_frame(pairs, "pairs")
        require_columns(pairs, ["user_id", "item_id"], "pairs")
        users = seen.users.codes(pairs["user_id"], "pairs: user_id")
        items = seen.items.codes(pairs["item_id"], "pairs: item_id")
        _warn_unknown(int((users < 0).sum()), len(pairs), "pairs' users", "get scores by popularity")
        _warn_unknown(int((items < 0).sum()), len(pairs), "pairs' items", "get their user's lowest score")
        scores = np.where(items < 0, 0.0, seen.popularity[items])
        known, new_item = (users >= 0) & (items >= 0), (users >= 0) & (items < 0)
        if known.any():
            scores[known] = self._score_pairs(users[known], items[known])
        if new_item.any():
            distinct, position = np.unique(users[new_item], return_inverse=True)
            scores[new_item] = self._lowest(distinct)[position]
        return scores

    def item_vectors(self) -> pd.DataFrame:
        """The item factors as an item table, for ``Diversity("vector", weight)``.

        Every model of latent factors has them, as do two-stage (its SPR's) and a blend (its first such member's).

        Returns
        -------
        pandas.DataFrame
            item_id, and vector: a list of floats for each item of the fitted log.

        Examples
        --------
        >>> from curiopt.models import SPR
        >>> events = pd.DataFrame({"user_id": [1, 2, 2, 3], "item_id": ["a", "b", "c", "c"]})
        >>> SPR(factors=4).fit(events).item_vectors()["vector"].map(len).tolist()
        [4, 4, 4]
        """
        return pd.DataFrame({"item_id": self._seen.items.ids, "vector": self._item_factors().tolist()})

    def save(self, path: PathLike) -> None:
        """Write the fitted model to a file that `curiopt.models.load` reads.

        A subclass of your own is refused, since the file holds no code to load it with. Any old file there stays
        whole until the new one is.
        """
        write_archive(path, {"recommender": self.to_section()})

    def to_section(self) -> Section:
        """The fitted model as the "recommender" section of a saved file."""
        self._check_loadable()
        seen = self._seen
        arrays = {"users": seen.users.ids, "items": seen.items.ids, "starts": seen.starts, "seen": seen.item}
        return Section(self._settings(), arrays | prefixed(self._learned, "learned."))

    @abstractmethod
    def _check_options(self) -> None:
        """Raise InputError for an option that cannot be used."""

    @abstractmethod
    def _learn(self, log: Log, seen: Seen) -> Arrays:
        """Everything that scoring needs besides `seen`."""

    @abstractmethod
    def _score_block(self, users: Codes) -> Singles:
        """A new array of every item's score for a few users."""

    def _factors_key(self) -> str | None:
        """The name of the learned array that holds item factors, if the model has any."""
        return None

    def _item_factors(self) -> Singles:
        if (key := self._factors_key()) is None:
            raise InputError(f"{self.name} has no item factors. Choose a model that has, such as spr.")
        return self._learned[key]

    def _warn_of_exclusion(self) -> None:
        """Say what it costs a model that `replays` to have past items excluded."""
        message = "Replay ranks only past items, and those are excluded, so it has no effect on the lists."
        warnings.warn(message, CurioptWarning, stacklevel=3)

    def _check_loadable(self) -> None:
        """A file names its model and holds no code, so only curiopt's own classes come back from one."""
        if not is_built_in(type(self)):
            raise InputError(
                f"{type(self).__name__} is not one of curiopt's models, so a saved file could not be loaded as "
                "one. Store the model yourself, or save its candidates as a table."
            )
        self._check_options()

    def _best_allowed(self, users: Codes, n: int, exclude_seen: bool, barred: Codes) -> Lists:
        return without(
            self._best(users, min(n + len(barred), len(self._seen.items)), exclude_seen), barred, n
        )

    def _best(self, users: Codes, n: int, exclude_seen: bool) -> Lists:
        scores = self._score_block(users)
        if exclude_seen:
            scores[self._seen.ones[users].tocoo().coords] = -np.inf
        return best_of_dense(scores, self._seen, n)

    def _score_pairs(self, users: Codes, items: Codes) -> Singles:
        distinct, row = np.unique(users, return_inverse=True)
        order = np.argsort(row, kind="stable")
        first = np.concatenate([[0], np.cumsum(np.bincount(row))])
        scores = np.empty(len(users), dtype=np.float32)
        for block in blocks(len(distinct), len(self._seen.items)):
            inside = order[first[block.start] : first[block.stop]]
            scores[inside] = self._score_block(distinct[block])[row[inside] - block.start, items[inside]]
        return scores

    def _lowest(self, users: Codes) -> Singles:
        parts = blocks(len(users), len(self._seen.items))
        return np.concatenate([self._score_block(users[part]).min(axis=1) for part in parts])

    def _cells_per_user(self, n: int) -> int:
        """How much memory `_best` needs for each user of a block."""
        return len(self._seen.items)

    def _lists(self, users: Codes, n: int, exclude_seen: bool, barred: Codes = NO_ITEMS) -> Lists:
        seen = self._seen
        top = seen.by_popularity[None, : n + len(barred)]
        popular = without(Lists(top, seen.popularity[top].astype(np.float32)), barred, n)
        items, scores = np.tile(popular.items, (len(users), 1)), np.tile(popular.scores, (len(users), 1))
        known = np.flatnonzero(users >= 0)
        with stage("Finding candidates", len(known)) as advance:
            for block in blocks(len(known), self._cells_per_user(n + len(barred))):
                rows = known[block]
                items[rows], scores[rows] = self._best_allowed(users[rows], n, exclude_seen, barred)
                advance(len(rows))
        return Lists(items, scores)

    def _settings(self) -> dict[str, Any]:
        options = {field.name: getattr(self, field.name) for field in fields(self)}
        options.pop("curiosity", None)
        return {"model": self.name, "options": options}

    def _adopt(self, seen: Seen, learned: Arrays) -> None:
        self._state = seen, learned

    def _restore(self, arrays: Arrays) -> None:
        users, items = Vocabulary(arrays["users"]), Vocabulary(arrays["items"])
        seen = Seen(users, items, arrays["starts"].astype(np.int64), arrays["seen"].astype(np.int32))
        # SciPy indexes by these arrays unchecked.
        seen.ones.check_format(full_check=True)
        self._adopt(seen, unprefixed(arrays, "learned."))
        # Scoring the last pair finds an array that is missing or too short now, not in the first request.
        self._score_pairs(*(np.array([count - 1], dtype=np.int32) for count in seen.shape))

    def _fitted(self) -> tuple[Seen, Arrays]:
        if self._state is None:
            raise InputError(f"This {type(self).__name__} model is not fitted. Call fit(events) first.")
        return self._state

    @property
    def _seen(self) -> Seen:
        return self._fitted()[0]

    @property
    def _learned(self) -> Arrays:
        return self._fitted()[1]


class SparseModel(Model):
    """A model that scores few items for each user, so that a list costs less than a pass over all items."""

    @abstractmethod
    def _entries(self, users: Codes) -> sparse.csr_array:
        """The scores that differ from `_others`, a row for each user."""

    def _others(self) -> Singles:
        """Each item's score where a user has no entry for it."""
        return np.zeros(len(self._seen.items), dtype=np.float32)

    def _score_block(self, users: Codes) -> Singles:
        scores = np.tile(self._others(), (len(users), 1))
        entries = self._entries(users).tocoo()
        scores[entries.coords] = entries.data
        return scores

    def _best(self, users: Codes, n: int, exclude_seen: bool) -> Lists:
        seen = self._seen
        barred = seen.ones[users] if exclude_seen else sparse.csr_array((len(users), len(seen.items)))
        return best_of_sparse(self._entries(users), self._others(), barred, seen, n)

    def _cells_per_user(self, n: int) -> int:
        return 4 * (n + len(self._seen) // len(self._seen.users))


def prefixed(arrays: Arrays, prefix: str) -> Arrays:
    """The arrays, each with `prefix` before its name."""
    return {prefix + key: array for key, array in arrays.items()}


def unprefixed(arrays: Arrays, prefix: str) -> Arrays:
    """The arrays whose names begin with `prefix`, under the rest of their names."""
    return {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}


def _distinct(ids: Iterable[Any], name: str, kind: str) -> Any:
    if isinstance(ids, pa.Array | pa.ChunkedArray):
        ids = ids.to_pylist()
    if isinstance(ids, str | bytes) or hasattr(ids, "columns") or not isinstance(ids, Iterable):
        raise InputError(f"{name} must be a list of {kind} ids, not one {type(ids).__name__}.")
    column = ids if isinstance(ids, pd.Series | pd.Index | np.ndarray) else pd.Series(list(ids))
    return encode(column, f"{name}: an id")[1].ids


def _warn_unknown(count: int, total: int, what: str, outcome: str) -> None:
    if count:
        message = f"{count:,} of {total:,} {what} are not in the recommender's log, and {outcome}."
        warnings.warn(message, CurioptWarning, stacklevel=3)
