"""Novelty and curiousness of candidates: a table at a time, or one request. Both run the same loop."""

import math
from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt._loops import curiousness_of, score_user, score_users
from curiopt.candidates import readers
from curiopt.candidates.columns import ColumnCache, Columns
from curiopt.candidates.request import listed_ids
from curiopt.curiosity.block import Memory
from curiopt.curiosity.snapshot import Snapshot
from curiopt.curiosity.stimulus import stimuli
from curiopt.data.ids import Codes
from curiopt.data.tables import require_columns, spelling_in
from curiopt.data.times import Times
from curiopt.errors import InputError
from curiopt_solvers.program.arrays import Floats, Ints

_NONE = np.empty(0, dtype=np.int64)
# The memory of a user without history: one vacant slot, and no traces.
_BLANK = Memory(
    np.arange(2), np.full(1, -1, np.int32), np.zeros(1, np.int32), np.zeros(1, np.int64), _NONE, _NONE
)
# The rows of the scores, after novelty and curiousness.
_TERMS = ("frequency", "recency", "dissimilarity")


class LiveScores(NamedTuple):
    """One user's candidates, scored, in the order given."""

    novelty: Floats
    curiousness: Floats
    atp: float
    seen: NDArray[np.bool_]
    known_user: bool
    item_codes: Codes
    """Each candidate's row in `item_table`, or -1 for an unknown item."""
    item_table: pd.DataFrame
    """The items' columns. Do not modify it; it is the same object until an update changes it."""


def score_request(
    snapshot: Snapshot,
    user_id: object,
    item_ids: Iterable[Any],
    at: int | None,
    columns: Mapping[str, NDArray[Any]] | None = None,
) -> LiveScores:
    """Score one user's candidates without a DataFrame. `columns` may give new items their artist and tags."""
    catalogue, curve = snapshot.catalogue, snapshot.population
    user = snapshot.users.checked_code(user_id, "user_id")
    if snapshot.settings.stimulus is not None:
        item_ids = listed_ids(item_ids, "item_ids")
    items = catalogue.items.few_codes(item_ids, "item_ids")
    alpha, beta, atp = curve.alpha, curve.beta, curve.atp
    if user < 0:
        memory, row, at, cutoff = _BLANK, 0, 0, 0
    else:
        n = bisect_right(snapshot.starts, user) - 1
        block, row = snapshot.blocks[n], user - snapshot.starts[n]
        memory, last = block.memory, block.last.item(row)
        if at is None:
            at = last
        elif at < last:
            raise _too_early(at, user_id, last)
        cutoff = snapshot.window.cutoff(at, at + (at == last))
        own = block.curves[row].tolist()
        if not math.isnan(own[0]):
            alpha, beta, atp = own
    visit, (scores, seen) = (row, at, cutoff, alpha, beta), _blank_scores(2, len(items))
    score_user(memory, catalogue.keys, snapshot.rates, visit, items, (scores, seen))
    if (name := snapshot.settings.stimulus) is not None:
        curves = np.tile((alpha, beta), (len(items), 1))
        scores[:] = _of_stimulus(snapshot, name, columns or {}, items, list(item_ids), curves)
    elif columns and _gives_labels(snapshot, columns):
        rows, keys = catalogue.completed_keys(items, ~seen, columns, snapshot.settings)
        again = _blank_scores(2, len(rows))
        score_user(memory, keys, snapshot.rates, visit, np.arange(len(rows), dtype=np.int32), again)
        scores[:, rows] = again[0]
    return LiveScores(scores[0], scores[1], atp, seen, user >= 0, items, catalogue.table)


def history_of(snapshot: Snapshot, user_id: object) -> Columns:
    """The item table's row for each of one user's events."""
    items = np.empty(0, np.int32)
    if (user := snapshot.users.code(user_id)) >= 0:
        n = bisect_right(snapshot.starts, user) - 1
        histories, row = snapshot.blocks[n].histories, user - snapshot.starts[n]
        items = histories.item[histories.offsets[row] : histories.offsets[row + 1]]
    return Columns(((snapshot.catalogue.columns, items),))


def score_table(
    snapshot: Snapshot, candidates: pd.DataFrame, at: int | None, terms: bool, without: Collection[str] = ()
) -> pd.DataFrame:
    """The candidates with their scores and their items' columns, less those named in `without`."""
    require_columns(candidates, ["user_id", "item_id"], "candidates")
    user = snapshot.users.codes(candidates["user_id"], "candidates: user_id")
    item = snapshot.catalogue.items.codes(candidates["item_id"], "candidates: item_id")
    scores, seen, atp = _score_rows(snapshot, snapshot.catalogue.keys, user, item, at, terms)
    if (stimulus := snapshot.settings.stimulus) is not None:
        terms = False
        if "novelty" not in without:
            curves = np.concatenate([*(block.curves for block in snapshot.blocks), np.full((1, 3), np.nan)])
            ids, curves = candidates["item_id"].array, curves_in_use(snapshot, curves[user])
            scores[:2] = _of_stimulus(snapshot, stimulus, candidates, item, ids, curves)
    elif _gives_labels(snapshot, candidates.columns):
        given = {str(name): column for name, column in candidates.items()}
        rows, keys = snapshot.catalogue.completed_keys(item, ~seen, given, snapshot.settings)
        own = np.arange(len(rows), dtype=np.int32)
        scores[:, rows] = _score_rows(snapshot, keys, user[rows], own, at, terms)[0]
    added: dict[Any, Any] = {"novelty": scores[0], "curiousness": scores[1]}
    added |= {"atp": atp, "seen": seen, "known_user": user >= 0, "known_item": item >= 0}
    if terms:
        added |= dict(zip(_TERMS, scores[2:], strict=True))
    for name, column in snapshot.catalogue.table.items():
        if name not in candidates and name not in without:
            added[name] = column.array.take(item, allow_fill=True)
    added = {name: column for name, column in added.items() if name not in without}
    kept = candidates.drop(columns=[name for name in added if name in candidates])
    return pd.concat([kept, pd.DataFrame(added, index=candidates.index, copy=False)], axis=1)


def curves_in_use(snapshot: Snapshot, own: Floats) -> Floats:
    """Rows of alpha, beta and ATP, with the population's wherever `own` has none."""
    curve = snapshot.population
    return np.where(np.isnan(own), (curve.alpha, curve.beta, curve.atp), own)


def _of_stimulus(
    snapshot: Snapshot, name: str, columns: Any, items: Codes, ids: Any, curves: Floats
) -> tuple[Floats, Floats]:
    """Each candidate's stimulus, and the height there of its row of `curves`."""
    own = (
        ColumnCache(columns).read(given, readers.numbers)[:-1]
        if (given := spelling_in(columns, name))
        else None
    )
    values = stimuli(snapshot.catalogue, name, own, items, "candidates", ids.__getitem__)
    return values, curiousness_of(values, curves[:, 0].copy(), curves[:, 1].copy())


def _blank_scores(rows: int, size: int) -> tuple[Floats, NDArray[np.bool_]]:
    return np.empty((rows, size)), np.empty(size, np.bool_)


def _gives_labels(snapshot: Snapshot, names: Collection[Any]) -> bool:
    """Whether candidates with these columns could name an artist or a tag that someone has had."""
    settings = snapshot.settings
    return bool(snapshot.catalogue.labels) and (
        settings.artist_column in names or settings.tags_column in names
    )


def _score_rows(
    snapshot: Snapshot, keys: Codes, user: Codes, item: Codes, at: int | None, terms: bool
) -> tuple[Floats, NDArray[np.bool_], Floats]:
    """The scores, seen and atp of rows in any order. Each `item` is a row of `keys`, or -1."""
    if (user[1:] >= user[:-1]).all():
        return _score_sorted(snapshot, keys, user, item, at, terms)
    order = np.argsort(user, kind="stable")
    back = np.empty_like(order)
    back[order] = np.arange(len(order))
    scores, seen, atp = _score_sorted(snapshot, keys, user[order], item[order], at, terms)
    return scores.take(back, axis=1), seen[back], atp[back]


def _score_sorted(
    snapshot: Snapshot, keys: Codes, user: Codes, item: Codes, at: int | None, terms: bool
) -> tuple[Floats, NDArray[np.bool_], Floats]:
    """Score rows that are sorted by user code, so that the unknown users come first."""
    scores, seen = _blank_scores(5 if terms else 2, len(item))
    rates, curve = snapshot.rates, snapshot.population
    firsts = np.flatnonzero(np.diff(user, prepend=np.int32(-1)))
    users, rows = user[firsts].astype(np.int64), np.append(firsts, len(user))
    atp = np.full(len(item), curve.atp)
    score_user(_BLANK, keys, rates, (0, 0, 0, curve.alpha, curve.beta), item[: rows[0]], (scores, seen))
    cuts = users.searchsorted(snapshot.starts)
    for n in np.flatnonzero(np.diff(cuts)).tolist():
        block, codes, spans = (
            snapshot.blocks[n],
            users[cuts[n] : cuts[n + 1]],
            rows[cuts[n] : cuts[n + 1] + 1],
        )
        local = codes - snapshot.starts[n]
        last = block.last[local]
        times = _times(snapshot, codes, last, at)
        cutoff = snapshot.window.cutoffs(times, times + (times == last))
        alpha, beta, peak = curves_in_use(snapshot, block.curves[local]).T.copy()
        score_users(
            block.memory, keys, rates, (local, times, cutoff, alpha, beta), item, spans, (scores, seen)
        )
        atp[spans[0] : spans[-1]] = np.repeat(peak, np.diff(spans))
    return scores, seen, atp


def _times(snapshot: Snapshot, users: Ints, last: Times, at: int | None) -> Times:
    if at is None:
        return last
    latest = int(last.argmax())
    if at < last[latest]:
        raise _too_early(at, snapshot.users.ids[users[latest]], int(last[latest]))
    return np.full(len(last), at, dtype=np.int64)


def _too_early(at: int, user_id: object, last: int) -> InputError:
    asked, latest = (np.datetime_as_string(np.datetime64(time, "us"), unit="auto") for time in (at, last))
    return InputError(
        f"at is {asked} UTC, before the last event of user {user_id} at {latest} UTC. "
        "Give a later time, or fit on the events before it."
    )
