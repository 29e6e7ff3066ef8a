"""Eq. 6 and every rule in plain Python, from their documented meaning, and random cases to try them on."""

import itertools
import math
from collections import Counter

import numpy as np
import pandas as pd

from curiopt import rules as r


def table(seed, users=4, items=10, most=8):
    """Scored candidates with ties, empty cells and users who have few."""
    rng = np.random.default_rng(seed)
    catalogue = pd.DataFrame(
        {
            "item_id": range(items),
            "artist": rng.choice(["A", "B", "C", "NA", None], items),
            "tags": rng.choice(["x", "x|y", "y|z", "z|x|w", "", None], items),
            "minutes": rng.integers(1, 6, items),
            "tail": rng.random(items) < 0.4,
        }
    )
    offers = [
        (user, item) for user in range(users) for item in rng.permutation(items)[: rng.integers(2, most + 1)]
    ]
    frame, digits = pd.DataFrame(offers, columns=["user_id", "item_id"]), rng.choice([1, 9])
    for column in ("score", "novelty", "curiousness"):
        frame[column] = rng.random(len(frame)).round(digits)
    frame["atp"] = rng.uniform(0.2, 0.7, users).round(digits)[frame["user_id"]]
    return frame.assign(seen=rng.random(len(frame)) < 0.5).merge(catalogue)


def random_rules(seed):
    rng = np.random.default_rng([seed, 1])
    choices = [
        r.MaxPerGroup("artist", rng.integers(1, 3)),
        r.MaxPerGroup("tags", rng.integers(1, 3)),
        r.AtLeast("seen", rng.integers(1, 4), equals=False),
        r.AtMost("tags", rng.integers(0, 2), equals="y"),
        r.AtLeast("tail", 1),
        r.Budget("minutes", rng.integers(6, 11)),
        r.Linear({"minutes": 1, "novelty": -2}, lower=4, upper=9),
        r.NoveltyFloor(rng.uniform(0.3, 0.6)),
        r.RelevanceFloor(rng.uniform(0.5, 1)),
        r.Pin(rng.integers(10), missing=str(rng.choice(["conflict", "ignore"]))),
        r.Pin({1: [rng.integers(10)]}),
        r.Ban(rng.integers(10, size=2)),
        r.Ban({"0": range(5)}),
    ]
    return [choices[place] for place in rng.permutation(len(choices))[: rng.integers(0, 5)]]


def offers_by_user(frame, theta):
    users = {}
    for user, rows in frame.groupby("user_id"):
        low, high = rows["score"].min(), rows["score"].max()
        relevance = (rows["score"] - low) / (high - low) if high > low else 1.0
        rows = rows.assign(relevance=relevance, value=(1 - theta) * relevance + theta * rows["curiousness"])
        users[user] = rows.to_dict("records")
    return users


def names(cell):
    return set(cell.split("|")) - {""} if isinstance(cell, str) else set()


def cosine(first, second):
    if isinstance(first, list):
        return sum(a * b for a, b in zip(first, second, strict=True)) / (
            math.hypot(*first) * math.hypot(*second) or 1
        )
    first, second = names(first), names(second)
    return len(first & second) / (math.sqrt(len(first) * len(second)) or 1)


def named(rule, user):
    return set(rule.items.get(str(user), ()) if isinstance(rule.items, dict) else rule.items)


def matches(rule, listed):
    cells = [item[rule.column] for item in listed]
    if getattr(rule, "above", None) or getattr(rule, "below", None):
        return sum((rule.above or -math.inf) < cell < (rule.below or math.inf) for cell in cells)
    return sum(
        cell == rule.equals if isinstance(rule.equals, bool) else rule.equals in names(cell) for cell in cells
    )


def keeps(rule, listed, offers):
    ids, user = {item["item_id"] for item in listed}, offers[0]["user_id"]

    def total(column):
        return math.fsum(item[column] for item in listed)

    match rule:
        case r.MaxPerGroup():
            counts = Counter(name for item in listed for name in names(item[rule.column]))
            return max(counts.values(), default=0) <= rule.limit
        case r.AtLeast():
            return matches(rule, listed) >= rule.count
        case r.AtMost():
            return matches(rule, listed) <= rule.count
        case r.Budget():
            return total(rule.column) <= rule.limit
        case r.Linear():
            return (
                rule.lower - 1e-12 <= sum(w * total(c) for c, w in rule.terms.items()) <= rule.upper + 1e-12
            )
        case r.NoveltyFloor():
            return total("novelty") >= rule.mean * len(listed) - 1e-12
        case r.RelevanceFloor():
            top = sorted((item["relevance"] for item in offers), reverse=True)[: len(listed)]
            return total("relevance") >= rule.share * sum(top) - 1e-12
        case r.Pin():
            offered = {item["item_id"] for item in offers}
            return ids >= (named(rule, user) & offered if rule.missing == "ignore" else named(rule, user))
        case r.Ban():
            return ids.isdisjoint(named(rule, user))
    raise AssertionError(rule)


def length(offers, rules, k):
    banned = {item for rule in rules if isinstance(rule, r.Ban) for item in named(rule, offers[0]["user_id"])}
    return min(k, sum(item["item_id"] not in banned for item in offers))


def allowed(offers, rules, size, budget=math.inf):
    """Every list of this size that keeps the rules and the budget."""
    lists = (
        listed
        for listed in itertools.combinations(offers, size)
        if total(listed, "novelty") <= budget + 1e-12
    )
    return [listed for listed in lists if listed and all(keeps(rule, listed, offers) for rule in rules)]


def total(listed, column):
    return math.fsum(item[column] for item in listed)


def listed_for(result, user, offers):
    by_id = {item["item_id"]: item for item in offers}
    return [by_id[item] for item in result.lists.loc[result.lists["user_id"] == user, "item_id"]]
