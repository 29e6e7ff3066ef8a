"""What the sources learn from one log, and the features that they give a pair of user and item."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from curiopt._loops import describe_pairs, retrieve
from curiopt.data.ids import Codes
from curiopt.data.log import Log
from curiopt.data.times import DAY
from curiopt.models.base import prefixed, unprefixed
from curiopt.models.baselines.item_cf import ItemCF
from curiopt.models.baselines.replay import Replay
from curiopt.models.factorization.spr.model import SPR
from curiopt.models.seen import Arrays, Ints, Seen, Singles, pair_times, pair_totals
from curiopt.models.top_n import EMPTY, precedence_of
from curiopt.models.two_stage.retrieval import KINDS, PAST, Index

FEATURES = (
    "intercept",
    "spr",
    "item-cf",
    "artist",
    "replay",
    "plays",
    "age",
    "popularity",
    "trend",
    "repeat rate",
    "activity",
    "items",
    "recent items",
)
# Added to item-based CF's score before its logarithm is taken. It is about one weak neighbour's.
_LEAST_SIMILARITY = 0.01
# An item's trend counts the events of about the last twentieth of the log's span.
_TREND_SPAN = 0.05
# The four-byte cells that one pair takes on its way to a score.
CELLS_PER_PAIR = 4 * len(FEATURES)


class Described(NamedTuple):
    """Each pair's kind, and its column of `FEATURES`."""

    kinds: Ints
    features: Singles


def cells_per_user(seen: Seen, depth: int) -> int:
    """The memory that a user's row of SPR's scores and their pool take. Pools are seldom half full."""
    return len(seen.items) + KINDS * depth * CELLS_PER_PAIR


def learn_sources(log: Log, seen: Seen, artists: NDArray[np.integer], spr: SPR, item_cf: ItemCF) -> Arrays:
    """The arrays that `Sources` reads. `artists` has any number for each item's, or -1 for none."""
    replay, plays = Replay()._learn(log, seen)["scores"], pair_totals(log)
    (first, last), user = pair_times(log, seen), seen.user
    now = np.maximum.reduceat(last, seen.starts[:-1])[user]
    lately = np.exp((last - last.max()) / max(_TREND_SPAN * (last.max() - first.min()), 1))
    by_pair = [replay, np.log(plays), np.log1p((now - last) / DAY)]
    by_item = [
        np.log(seen.popularity),
        np.log1p(np.bincount(seen.item, lately)),
        np.log(np.bincount(seen.item, plays) / seen.popularity),
    ]
    # Both count an event as replay does.
    recent_plays = np.bincount(user, np.expm1(replay))
    recent_first_plays = np.bincount(user, 1 / (1 + (now - first) / (Replay.days * DAY)))
    by_user = [np.log1p(recent_plays), np.log(np.diff(seen.starts)), np.log1p(recent_first_plays)]
    # Item-based CF reads nothing of the repeats.
    first_plays = Log(log.users, log.items, user, seen.item, first, None)
    return {
        "artist": np.unique(np.append(artists, -1), return_inverse=True)[1][:-1].astype(np.int32),
        "first_play_share": (recent_first_plays / recent_plays).astype(np.float32),
        "pair_features": np.array(by_pair, dtype=np.float32),
        "item_features": np.array(by_item, dtype=np.float32),
        "user_features": np.array(by_user, dtype=np.float32),
        **prefixed(spr._learn(log, seen), "spr."),
        **prefixed(item_cf._learn(first_plays, seen), "item-cf."),
    }


class Sources:
    """Replay, item-based CF and SPR on one log, with its counts."""

    def __init__(self, seen: Seen, learned: Arrays) -> None:
        self._seen, self._learned, self._spr = seen, learned, SPR()
        self._spr._adopt(seen, unprefixed(learned, "spr."))
        self._index = Index(
            seen.starts,
            seen.item,
            np.ascontiguousarray(learned["pair_features"][0], dtype=np.float32),
            np.ascontiguousarray(learned["item-cf.neighbours"], dtype=np.int32),
            np.ascontiguousarray(learned["item-cf.similarity"], dtype=np.float32),
            np.ascontiguousarray(learned["artist"], dtype=np.int32),
            precedence_of(seen),
        )
        self._check()

    def pool(self, users: Codes, depth: int, *, exclude_seen: bool, barred: Codes) -> tuple[Ints, Codes]:
        """Each source's `depth` best items of each kind, as positions in `users` and items.

        A user's items are distinct and not `barred`, and come in rising order of precedence.
        """
        heaps = np.full((len(users), 2, KINDS, depth), EMPTY)
        allowed = np.ones(len(self._seen.items), dtype=bool)
        allowed[barred] = False
        retrieve(self._index, users, self._spr._score_block(users), allowed, heaps.reshape(-1, depth))
        if exclude_seen:
            heaps[:, :, PAST] = EMPTY
        # The low half of a key is its item's precedence.
        found = np.sort(np.where(heaps == EMPTY, -1, heaps.astype(np.int32)).reshape(len(users), -1))
        rows, places = np.nonzero(np.diff(found, prepend=np.int32(-1)))
        return rows, self._seen.by_popularity[::-1][found[rows, places]].astype(np.int32)

    def describe(self, users: Codes, items: Codes) -> Described:
        """The kinds and features of pairs. Each run of one user's pairs costs a pass over their history."""
        learned, count = self._learned, len(users)
        kinds, pairs, similarity, artist_weight = describe_pairs(self._index, users, items)
        features = [
            np.ones(count, dtype=np.float32),
            self._spr._score_pairs(users, items),
            np.log1p(similarity / _LEAST_SIMILARITY),
            np.log1p(artist_weight),
            learned["pair_features"].take(pairs, axis=1) * (pairs >= 0),
            learned["item_features"].take(items, axis=1),
            learned["user_features"].take(users, axis=1),
        ]
        return Described(kinds, np.vstack(features))

    def _check(self) -> None:
        """The arrays may come from a file, whose damage is best told as it is opened."""
        index, (users, items) = self._index, self._seen.shape
        fits = (
            index.weight.shape == index.item.shape
            and index.artist.shape == index.neighbours.shape[:-1] == (items,)
            and self._learned["first_play_share"].shape == (users,)
            and index.similarity.shape == index.neighbours.shape
            and self._spr._score_block(np.array([users - 1], dtype=np.int32)).shape == (1, items)
            and all(0 <= codes.min() <= codes.max() <= items for codes in (index.artist, index.neighbours))
        )
        if not fits:
            raise ValueError("the two-stage model's arrays do not match its items")
