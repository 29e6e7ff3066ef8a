"""The three feeds, their standard sizes and their standard rules.

A feed is a table of 500 scored candidates for each of 100 users, in DATA/feeds. Without that folder, simulated
feeds of the same shape stand in, and their figures say nothing about the real ones.
"""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import curiopt
from curiopt import rules

FEEDS = ("movies", "music", "retail")
SIZES = ((50, 10), (200, 20), (500, 30))


def is_simulated(data):
    """Whether the folder lacks the feeds."""
    return data is None or not (Path(data) / "feeds").is_dir()


def table(data, feed, n):
    """Each user's best n candidates by score, a fifth of them past items where there are any."""
    whole = _whole(data, feed).sort_values(["user_id", "score"], ascending=[True, False])
    past = n // 5 if whole["seen"].any() else 0
    parts = [
        whole[whole["seen"] == seen].groupby("user_id").head(past if seen else n - past)
        for seen in (True, False)
    ]
    return pd.concat(parts).sort_values(["user_id", "score"], ascending=[True, False], ignore_index=True)


def best(data, feed, n):
    """Each user's best n candidates by score, past or not."""
    whole = _whole(data, feed).sort_values(["user_id", "score"], ascending=[True, False])
    return whole.groupby("user_id").head(n).reset_index(drop=True)


def vectors(data, feed):
    """A table of item_id and vector."""
    if not is_simulated(data):
        return pd.read_parquet(Path(data) / "feeds" / f"{feed}-vectors.parquet")
    items = _whole(data, feed).drop_duplicates("item_id")
    rng, artists = np.random.default_rng(1), pd.factorize(items["artist"])[0]
    numbers = rng.normal(size=(artists.max() + 2, 32))[artists] + rng.normal(size=(len(items), 32))
    return pd.DataFrame({"item_id": items["item_id"].to_numpy(), "vector": list(numbers)})


def events(data, feed):
    """The log that a feed was made from."""
    if is_simulated(data):
        return _simulated(feed)[0]
    if feed == "retail":
        columns = {"user_column": "CustomerID", "item_column": "StockCode", "time_column": "InvoiceDate"}
        return curiopt.data.read_events(Path(data) / "online-retail" / "invoices.csv.gz", **columns)
    return curiopt.data.read_events(
        Path(data) / ("ml-latest-small/ratings.csv" if feed == "movies" else "lastfm-1k/events.parquet")
    )


def standard_rules(feed, k):
    """Two per artist, a cap on each tag, a floor on new items where some are past, and in retail a price budget."""
    listed = [
        rules.MaxPerGroup("artist", 2),
        rules.MaxPerGroup("tags", 3 if feed == "retail" else round(0.4 * k)),
    ]
    listed += [rules.AtLeast("seen", round(0.3 * k), equals=False)] * (feed != "movies")
    return listed + [rules.Budget("price", 1.8 * k)] * (feed == "retail")


@cache
def _whole(data, feed):
    if not is_simulated(data):
        return pd.read_parquet(Path(data) / "feeds" / f"{feed}.parquet")
    log, items = _simulated(feed)
    model = curiopt.models.SPR().fit(log)
    candidates = model.recommend(n=500 if feed == "movies" else 400, exclude_seen=True)
    if feed != "movies":
        candidates = curiopt.models.add_past_items(model, candidates, n=100)
    return curiopt.CuriosityModel().fit(log, items).score(candidates)


@cache
def _simulated(feed):
    log, items = curiopt.data.simulate(users=100, items=3000, events=60_000, seed=FEEDS.index(feed))
    return log, items.assign(price=np.random.default_rng(0).lognormal(0.4, 0.8, len(items)).round(2))
