"""Ways to divide a log into what a model may see and what it is judged on.

A split holds masks over the log's rows: ``events[split.training]`` and ``events[split.test]``. Events at
the same instant stay together, on the later side of a cut, and the order of the rows changes nothing.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt.data.arguments import count, share
from curiopt.data.log import Events, Log, as_log
from curiopt.data.times import Times, instant
from curiopt.errors import InputError
from curiopt.metrics.pairs import pair_keys

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Split:
    """Which rows are for training and which for testing, and a label that says how they were chosen."""

    label: str
    training: Mask
    test: Mask


@dataclass(frozen=True, eq=False)
class WindowRun(Split):
    """One of Zhao and Lee's runs: three windows in a row, which are history, training and test.

    `period` is the training window's start and (excluded) end. `window` is the number of events in a
    window: the novelty of a training event is judged against that many preceding records of the whole log.
    """

    history: Mask
    period: tuple[pd.Timestamp, pd.Timestamp]
    window: int


def split_by_time(events: Events, *, test: float = 0.2, at: object = None) -> Split:
    """One cut for all users: the last share `test` of the events, or those from the time `at` on.

    Parameters
    ----------
    events : table
        Has user_id, item_id and timestamp.
    test : float, default 0.2
        The share of the events to test on.
    at : time, optional
        The cut itself, which takes the place of `test`.

    Returns
    -------
    Split
        The masks `training` and `test` over the rows of `events`, and a `label`.

    Examples
    --------
    >>> events = pd.DataFrame({"user_id": 1, "item_id": list("abcde"), "timestamp": [1, 2, 3, 4, 5]})
    >>> split_by_time(events).test.tolist()
    [False, False, False, False, True]
    """
    time = as_log(events).require_times("a split by time")
    cut = _cuts(time, [1 - share(test, "test")])[0] if at is None else instant(at)
    later = time >= cut
    if later.all() or not later.any():
        raise InputError(
            f"The log is too short to split: its {len(time):,} events run from {_text(time.min())} to "
            f"{_text(time.max())}, and none lies {'before' if later.all() else 'after'} the cut at "
            f"{_text(cut)}. A split by time needs events on both sides."
        )
    return Split(f"by time, from {_text(cut)} UTC on", ~later, later)


def split_within_users(events: Events, *, test: float = 0.2) -> Split:
    """A cut for each user: the last share `test` of their own events, rounded down.

    Use it where few users are active on both sides of any one date. One user's training events may be later than
    another's test events, so figures from it are more hopeful than those of `split_by_time`. `events` and the
    result are as in `split_by_time`.
    """
    log = as_log(events)
    later = _last_events(log, np.floor(np.bincount(log.user) * share(test, "test") + 1e-9).astype(np.intp))
    if not later.any():
        raise InputError(
            f"The log is too short to split: a split within users needs a user with "
            f"{int(np.ceil(1 / test - 1e-9))} events or more at different times, and it has none."
        )
    return Split(f"by time within each user, the last {test:.0%} of their events", ~later, later)


def split_leave_last_out(events: Events, *, last: int = 1) -> Split:
    """Leave-last-out: test on each user's last event, or their `last` events.

    Events at the same instant as one of those are test events too, so the order of the rows decides nothing. A
    user who would keep no training event is not tested. The caveat of `split_within_users` holds here too.
    `events` and the result are as in `split_by_time`.

    Examples
    --------
    >>> events = pd.DataFrame({"user_id": [1, 1, 1, 2], "item_id": list("abca"), "timestamp": [3, 1, 2, 9]})
    >>> split_leave_last_out(events).test.tolist()
    [True, False, False, False]
    """
    log = as_log(events)
    later = _last_events(log, np.minimum(np.bincount(log.user), count(last, "last", least=1)))
    if not later.any():
        raise InputError(
            f"The log is too short to split: leave-last-out needs a user with {last + 1} events or more at "
            "different times, and it has none."
        )
    return Split(f"within each user, their last {'event' if last == 1 else f'{last} events'}", ~later, later)


def window_runs(events: Events, *, windows: int = 10) -> list[WindowRun]:
    """Zhao and Lee's protocol (section 5.1): equal windows in time order, a run for each three in a row.

    `events` is as in `split_by_time`, and is cut into so many `windows`.

    Returns
    -------
    list of WindowRun
        Each has the masks `history`, `training` and `test`, the training `period`, and the `window`'s size.

    References
    ----------
    Zhao and Lee, "How Much Novelty is Relevant? It Depends on Your Curiosity", SIGIR 2016.
    """
    time = as_log(events).require_times("a split into windows")
    inner = _cuts(time, [part / windows for part in range(1, count(windows, "windows", least=3))])
    edges = [int(time.min()), *inner]
    if len(set(edges)) < windows:
        raise InputError(
            f"The log is too short to split: its {len(time):,} events do not fill {windows} windows. "
            "Each window needs events at times of its own."
        )
    place = np.searchsorted(inner, time, side="right")
    masks = [place == window for window in range(windows)]
    return [
        WindowRun(
            label=f"windows {run}, {run + 1} and {run + 2} of {windows}",
            history=masks[run],
            training=masks[run + 1],
            test=masks[run + 2],
            period=(_stamp(edges[run + 1]), _stamp(edges[run + 2])),
            window=len(time) // windows,
        )
        for run in range(windows - 2)
    ]


def split_probe(events: Events, *, probe: float = 0.014, liked: float | None = None, seed: int = 0) -> Split:
    """Lu et al.'s first protocol, for recall@N: set a random share of all pairs aside, and test on the liked.

    The default share is that of the Netflix probe set. Probe pairs rated below `liked` are in neither part.

    Parameters
    ----------
    events : table
        Has user_id and item_id, and rating if `liked` is given.
    probe : float, default 0.014
        The share of the pairs to set aside.
    liked : float, optional
        The least rating of a liked item.
    seed : int, default 0
        Of the random draw.

    Returns
    -------
    Split
        The masks `training` and `test` over the rows of `events`, and a `label`.

    References
    ----------
    Lu et al., "Serendipitous Personalized Ranking for Top-N Recommendation", 2012.
    """
    pair, _, is_liked = _pairs(as_log(events), liked)
    aside = np.random.default_rng(seed).permutation(len(is_liked)) < share(probe, "probe") * len(is_liked)
    return _random_split(
        f"a random probe of {probe:.1%} of the pairs", ~aside[pair], (aside & is_liked)[pair]
    )


def split_liked(events: Events, *, test: float = 0.2, liked: float | None = None, seed: int = 0) -> Split:
    """Lu et al.'s second protocol, for Srdp@N: a random share of each user's liked items, rounded down.

    An item is liked if its rating is `liked` or more; without `liked`, every item is. All of a user's events on
    one item go to the same side. The share is `test`. The other arguments and the result are as in `split_probe`.

    References
    ----------
    Lu et al., "Serendipitous Personalized Ranking for Top-N Recommendation", 2012.
    """
    pair, user, is_liked = _pairs(as_log(events), liked)
    order = np.lexsort((np.random.default_rng(seed).random(len(user)), ~is_liked, user))
    place = np.empty_like(order)
    place[order] = np.arange(len(user)) - np.searchsorted(user, user)
    quota = np.floor(np.bincount(user, weights=is_liked) * share(test, "test") + 1e-9)
    held = (place < quota[user])[pair]
    return _random_split(f"a random {test:.0%} of each user's liked items", ~held, held)


def _last_events(log: Log, held: NDArray[np.intp]) -> Mask:
    """Each user's last `held` events, and any others at the same instants."""
    time, sizes = log.require_times("a split by time"), np.bincount(log.user)
    ordered, ends = time[np.lexsort((time, log.user))], np.cumsum(sizes)
    cut = ordered[ends - np.maximum(held, 1)]
    # A user whose first instant reaches the cut would have nothing to be known by.
    splittable = (held > 0) & (cut > ordered[ends - sizes])
    return np.asarray(splittable[log.user] & (time >= cut[log.user]))


def _pairs(log: Log, liked: float | None) -> tuple[NDArray[np.intp], NDArray[np.int64], Mask]:
    """Each event's pair, and each pair's user and whether it is liked. Pairs are sorted by user."""
    pair, keys = pd.factorize(pair_keys(log), sort=True)
    if liked is None:
        return pair, keys // len(log.items), np.ones(len(keys), dtype=bool)
    if log.rating is None:
        raise InputError("liked is a rating, but events has no rating column.")
    return pair, keys // len(log.items), np.bincount(pair, weights=log.rating >= liked) > 0


def _random_split(label: str, training: Mask, test: Mask) -> Split:
    if not (training.any() and test.any()):
        part = "test" if training.any() else "training"
        raise InputError(f"The log is too short to split: {label} leaves no {part} events. It needs more.")
    return Split(label, training, test)


def _cuts(time: Times, shares: list[float]) -> list[int]:
    """The time of the first event after each share of the events."""
    places = [min(round(len(time) * part), len(time) - 1) for part in shares]
    return [int(cut) for cut in np.partition(time, places)[places]]


def _stamp(microseconds: int) -> pd.Timestamp:
    return pd.Timestamp(int(microseconds), unit="us", tz="UTC")


def _text(microseconds: int) -> str:
    return f"{_stamp(microseconds):%Y-%m-%d %H:%M:%S}"
