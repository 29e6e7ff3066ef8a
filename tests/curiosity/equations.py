"""Eq. 2 to 5 read in plain Python, by scanning the whole log for each answer, and logs to try them on."""

import math
import random
import statistics

import pandas as pd

DAY = 86_400
START = 1_700_000_000


def history(
    rows, user, now, *, inclusive=False, window_events=None, window_days=None, window_records=None, **_
):
    """The (item, time) pairs that count for `user` at `now`."""
    past = [row for row in rows if row[2] < now or (inclusive and row[2] == now)]
    own = [(item, time) for who, item, time in past if who == user]
    if window_days is not None:
        return [(item, time) for item, time in own if now - time <= window_days * DAY]
    size = window_events or window_records
    counted = [time for _, time in own] if window_events else [row[2] for row in past]
    if size is None:
        return own
    return [(item, time) for item, time in own if sum(other > time for other in counted) < size]


def terms(past, item, now, catalogue, *, rho_item=0.1, rho_artist=0.1, rho_tag=0.1, rho_time=0.01, **_):
    """Frequency, recency and dissimilarity (None without tags)."""

    def describe(name):
        artist, tags = catalogue.get(name, (None, []))
        return artist, tags[:6]

    def rare_and_forgotten(rho, belongs):
        times = [time for other, time in past if belongs(other)]
        forgotten = 1 - math.exp(-rho_time * (now - max(times)) / DAY) if times else 1
        return math.exp(-rho * len(times)), forgotten

    artist, tags = describe(item)
    subjects = [rare_and_forgotten(rho_item, lambda other: other == item)]
    if artist is not None:
        subjects.append(rare_and_forgotten(rho_artist, lambda other: describe(other)[0] == artist))
    by_tag = [sum(rare_and_forgotten(rho_tag, lambda o, tag=tag: tag in describe(o)[1])) for tag in tags]
    frequency, recency = (statistics.fmean(column) for column in zip(*subjects, strict=True))
    return frequency, recency, sum(by_tag) / (2 * len(tags)) if tags else None


def novelty(rows, catalogue, user, item, now, *, inclusive=False, **options):
    values = terms(history(rows, user, now, inclusive=inclusive, **options), item, now, catalogue, **options)
    pairs = [(v, w) for v, w in zip(values, options.get("weights", (1, 1, 1)), strict=True) if v is not None]
    return sum(v * w for v, w in pairs) / sum(w for _, w in pairs)


def random_log(seed, *, users=4, items=12, events=70):
    """Rows in no order, with repeats, baskets, and items that lack an artist, tags or a row."""
    rng = random.Random(seed)
    catalogue = {
        item: (rng.choice(["A", "B", "C", None]), rng.sample("abcdefghi", rng.choice([0, 1, 2, 6, 8])))
        for item in range(2, items + 2)
    }
    rows = [
        (rng.randrange(users), rng.randrange(items), START + rng.randrange(events // 2) * DAY // 2)
        for _ in range(events)
    ]
    return rows, catalogue


def event_frame(rows):
    return pd.DataFrame(rows, columns=["user_id", "item_id", "timestamp"])


def item_frame(catalogue):
    rows = [(item, artist, "|".join(tags) or None) for item, (artist, tags) in catalogue.items()]
    return pd.DataFrame(rows, columns=["item_id", "artist", "tags"])


def all_pairs(users=5, items=15):
    return pd.DataFrame([(u, i) for i in range(items) for u in range(users)], columns=["user_id", "item_id"])


def assert_same_model(left, right, candidates, at=None):
    """Equal to the last bit, in everything that a caller can read."""
    pd.testing.assert_frame_equal(left.profiles, right.profiles, check_exact=True)
    pd.testing.assert_frame_equal(left.event_novelty(), right.event_novelty(), check_exact=True)
    for time in {None, at}:
        scored = [model.score(candidates, at=time, terms=True) for model in (left, right)]
        pd.testing.assert_frame_equal(*scored, check_exact=True)
    assert left.coverage == right.coverage


SETTINGS = [
    {},
    {"rho_item": 0.3, "rho_artist": 0.05, "rho_tag": 0.7, "rho_time": 0.2, "weights": (3, 1, 0.5)},
    {"window_events": 1},
    {"window_events": 6},
    {"window_days": 3.5},
    {"window_records": 1},
    {"window_records": 20},
]
