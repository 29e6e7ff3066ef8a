"""Families that look like feeds: items with artists, tags, prices and vectors, under rules and terms.

Every program has a list. The k lightest items, in the order of their weights, are given attributes that keep
every rule, and the budget is never below their weight.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from curiopt_solvers.program.arrays import Bools, Floats, Ints
from curiopt_solvers.program.constraints import Allowance, GroupCap, Penalty, RankCap, Row
from curiopt_solvers.program.problem import Problem

TAGS, DIMENSIONS = 20, 16
COVERAGE_WEIGHT, CALIBRATION_WEIGHT, DIVERSITY_WEIGHT = 0.2, 1.0, 1.0


class Mix(NamedTuple):
    """What a calibration term was made from: each item's share in each group, and the shares that are wanted."""

    weight: float
    shares: Floats
    target: Floats


class Drawn(NamedTuple):
    """A program, and where it has a term, each item's value without that term."""

    problem: Problem
    relevance: Floats | None = None
    mix: Mix | None = None


class _Feed(NamedTuple):
    k: int
    relevance: Floats
    weights: Floats
    budget: float
    artists: list[Ints]
    tags: Bools
    price: Row
    new: Bools
    sponsored: Bools
    vectors: Floats
    mix: Mix
    planted: Bools
    rng: np.random.Generator


def _feed(rng: np.random.Generator, n: int, k: int) -> _Feed:
    weights = rng.random(n)
    relevance = 0.7 * rng.random(n) + 0.3 * weights
    planted, places = np.argsort(weights)[:k], np.arange(k)
    lightest, best = weights[planted].sum(), weights[np.argsort(-relevance)[:k]].sum()
    artist = rng.choice(2 * k, n, p=_zipf(2 * k))
    # Each item has the two tags that come first in a race, which the popular ones win more often.
    tagged = np.argsort(rng.exponential(size=(n, TAGS)) / _zipf(TAGS), axis=1)[:, :2]
    price, new, sponsored = rng.lognormal(0.0, 0.5, n), rng.random(n) < 0.25, rng.random(n) < 0.1
    artist[planted], tagged[planted] = places, (2 * places[:, None] + [0, 1]) % TAGS
    new[planted[: math.ceil(0.3 * k)]] = sponsored[planted[min(k, 3) - 1]] = True
    price[planted] *= min(1.0, 0.9 * k / price[planted].sum())
    tags = (tagged[:, :, None] == np.arange(TAGS)).any(axis=1)
    vectors = tags @ rng.normal(size=(TAGS, DIMENSIONS)) + 0.5 * rng.normal(size=(n, DIMENSIONS))
    return _Feed(
        k,
        relevance,
        weights,
        lightest + rng.uniform(0.5, 0.8) * (best - lightest),
        [np.flatnonzero(artist == each) for each in np.unique(artist)],
        tags,
        Row(price, upper=k, name="the price budget"),
        new,
        sponsored,
        vectors / np.linalg.norm(vectors, axis=1, keepdims=True),
        Mix(CALIBRATION_WEIGHT, tags / 2, rng.dirichlet(5 * _zipf(TAGS))),
        np.isin(np.arange(n), planted),
        rng,
    )


def _zipf(groups: int) -> Floats:
    shares = 1 / np.arange(1, groups + 1)
    return np.asarray(shares / shares.sum())


def _rows(feed: _Feed) -> dict[str, Any]:
    most = math.ceil(0.4 * feed.k)
    by_tag = [GroupCap(np.flatnonzero(members), most, name="the cap on a tag") for members in feed.tags.T]
    return {
        "budget": feed.budget,
        "caps": [GroupCap(members, 2, name="two per artist") for members in feed.artists] + by_tag,
        "rows": [feed.price, Row(feed.new, lower=math.ceil(0.3 * feed.k), name="the floor on new items")],
    }


def _order(feed: _Feed) -> dict[str, Any]:
    top = min(feed.k, 3)
    return {
        "order": [
            *(RankCap(members, 1, window=4, name="one per artist in 4 ranks") for members in feed.artists),
            RankCap(
                np.flatnonzero(~feed.new), top - 1, ranks=range(1, top + 1), name="a new item in the top 3"
            ),
            RankCap(np.flatnonzero(~feed.sponsored), 0, ranks=[top], name="the sponsored rank"),
        ]
    }


def _windows(feed: _Feed) -> dict[str, Any]:
    spaced = (RankCap(np.flatnonzero(own), 1, window=3, name="one per tag in 3 ranks") for own in feed.tags.T)
    return {"order": list(spaced)}


def _budgets(feed: _Feed) -> dict[str, Any]:
    """Ten of them. Values follow the costs, so all are tight."""
    costs = feed.rng.random((10, len(feed.planted)))
    costs[:, feed.planted] *= np.minimum(0.45 * feed.k / costs[:, feed.planted].sum(axis=1, keepdims=True), 1)
    rows = [Row(own, upper=0.475 * feed.k, name="one of ten budgets") for own in costs]
    return {"values": costs.mean(axis=0) + 0.5 * feed.relevance, "rows": rows}


def _near_duplicates(feed: _Feed) -> dict[str, Any]:
    """No item beside one of its ten nearest, if their cosine is above 0.7."""
    cosines = feed.vectors @ feed.vectors.T
    nearest = cosines >= np.sort(cosines)[:, [-min(11, len(cosines))]]
    near = (nearest | nearest.T) & (cosines > 0.7) & ~np.outer(feed.planted, feed.planted)
    return {"caps": [GroupCap(pair, 1, name="near duplicates") for pair in np.argwhere(np.triu(near, 1))]}


def _shop(feed: _Feed) -> dict[str, Any]:
    """A share of new items, a range for the mean price, and twenty pairs that require and twenty that exclude."""
    n, price = len(feed.planted), feed.price.coefficients
    firsts, seconds = feed.rng.choice(np.flatnonzero(~feed.planted), 40), feed.rng.integers(n, size=40)
    ones = [np.arange(n) == item for item in (*firsts[:20], *seconds[:20])]
    rows = [Row(1.0 * ones[pair] - ones[pair + 20], upper=0, name="requires") for pair in range(20)]
    mean = Row(price, lower=min(0.8 * feed.k, price[feed.planted].sum()), upper=feed.k, name="the mean price")
    return {
        "caps": [GroupCap(pair, 1, name="excludes") for pair in zip(firsts[20:], seconds[20:], strict=True)],
        "rows": [*rows, mean, Row(feed.new, lower=math.ceil(0.3 * feed.k), name="the share of new items")],
    }


def _allowance(feed: _Feed) -> dict[str, Any]:
    caps = [GroupCap(members, 1, name="one per artist") for members in feed.artists]
    return {"allowances": [Allowance(caps, math.ceil(0.1 * feed.k))]}


def _coverage(feed: _Feed) -> dict[str, Any]:
    """An item earns the weight for each of its tags, and each repeat of a tag pays it back."""
    return {
        "values": feed.relevance + COVERAGE_WEIGHT * feed.tags.sum(axis=1),
        "penalties": [Penalty(members, 1, COVERAGE_WEIGHT, name="coverage") for members in feed.tags.T],
    }


def _calibration(feed: _Feed) -> dict[str, Any]:
    """The counts and the target both add up to k, so the excesses add up to as much as the shortfalls."""
    weight, shares, target = feed.mix
    groups = zip(shares.T, feed.k * target, strict=True)
    return {"penalties": [Penalty(own, wanted, weight, name="calibration") for own, wanted in groups]}


def _diversity(feed: _Feed) -> dict[str, Any]:
    """The weight times k times the mean cosine distance, which is 0 for a list of one item."""
    weight = DIVERSITY_WEIGHT * (feed.k > 1)
    return {
        "values": feed.relevance + weight,
        "vectors": feed.vectors * math.sqrt(weight / max(feed.k - 1, 1)),
    }


FAMILIES: dict[str, tuple[Callable[[_Feed], dict[str, Any]], ...]] = {
    "rows": (_rows,),
    "order": (_rows, _order),
    "discount": (_rows, lambda _: {"discount": "log"}),
    "windows": (_windows,),
    "shop": (_shop,),
    "near-duplicates": (_near_duplicates,),
    "budgets": (_budgets,),
    "allowance": (_rows, _allowance),
    "coverage": (_coverage,),
    "coverage-rows": (_coverage, _rows),
    "calibration": (_calibration,),
    "calibration-rows": (_calibration, _rows),
    "diversity": (_diversity,),
    "diversity-rows": (_diversity, _rows),
}


def draw(rng: np.random.Generator, name: str, n: int, k: int) -> Drawn:
    """One program of a family."""
    feed, parts = _feed(rng, n, k), FAMILIES[name]
    arguments: dict[str, Any] = {"values": feed.relevance, "weights": feed.weights, "k": k, "budget": None}
    for part in parts:
        arguments |= part(feed)
    problem = Problem(**arguments)
    has_term = bool(problem.penalties) or problem.vectors is not None
    return Drawn(problem, feed.relevance if has_term else None, feed.mix if _calibration in parts else None)
