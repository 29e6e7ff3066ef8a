"""One request gives what the batch gives, from any thread and after a fork."""

import math
import multiprocessing
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import curiopt
from curiopt import CurioptWarning, InputError, Reranker
from curiopt import rules as r
from curiopt.candidates import readers

pytestmark = pytest.mark.filterwarnings("ignore:.*matches no candidate")

FIELDS = ["status", "objective", "bound", "gap", "solver", "budget", "used", "relaxed", "short", "conflict"]


@pytest.fixture(scope="module")
def log():
    return curiopt.data.simulate(users=24, items=200, events=3000)


@pytest.fixture(scope="module")
def curiosity(log):
    return curiopt.CuriosityModel().fit(*log)


@pytest.fixture(scope="module")
def requests(log):
    """Some with tied scores, too few candidates, unknown items or an unknown user."""
    rng, listed = np.random.default_rng(0), []
    for number, user in enumerate([*log[0]["user_id"].unique(), "stranger"]):
        played = log[0].loc[log[0]["user_id"] == user, "item_id"].unique()[: number % 4 * 6]
        items = np.union1d(
            played, rng.choice(210 if number % 2 else 200, 3 if number == 4 else 30, replace=False)
        )
        scores = rng.random(len(items)).round(1 if number % 3 else 9)
        listed.append((user, rng.permutation(items).tolist(), scores.tolist()))
    return listed


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"theta": 1.0, "k": 5, "slack": 0},
        {"theta": 0.0, "c": None, "rules": [r.MaxPerGroup("artist", 1)]},
        {"objective": "novelty", "on_infeasible": "drop_budget"},
        {"on_infeasible": "skip", "rules": [r.Ban(range(0, 200, 3)), r.Pin({"curious-02": [999]})]},
        {"theta": 1.0, "rules": [r.MaxPerGroup("artist", 2), r.Pin([1, 2], missing="ignore")]},
        {"rules": [r.AtLeast("seen", 3, equals=False)]},
        {
            "k": 4,
            "rules": [r.MaxPerGroup("tags", 2), r.Budget("minutes", 14, missing=3), r.RelevanceFloor(0.7)],
        },
        {"solver": "greedy"},
        {"rules": [r.MaxPerGroup("artist", 2)]},
        {"k": 5, "rules": [r.MaxPerGroup("tags", 2)]},
    ],
)
@pytest.mark.parametrize("at", [None, "2025-06-01"])
def test_a_request_gets_the_batch_result(curiosity, requests, options, at):
    rows = [(user, item, score) for user, *both in requests for item, score in zip(*both, strict=True)]
    batch = curiopt.rerank(
        curiosity.score(pd.DataFrame(rows, columns=["user_id", "item_id", "score"]), at=at), **options
    )
    reranker, summary = Reranker(curiosity, **options), batch.summary.set_index("user_id")
    for user, items, scores in requests:
        live, listed = (
            reranker.rerank_one(user, items, scores, at),
            batch.lists[batch.lists["user_id"] == user],
        )
        assert list(live) == listed["item_id"].tolist() == [items[place] for place in live.positions]
        assert live.novelty.tolist() == listed["novelty"].tolist()
        assert live.curiousness.tolist() == listed["curiousness"].tolist()
        assert [getattr(live, name) for name in FIELDS] == pytest.approx(
            summary.loc[user, FIELDS].tolist(), nan_ok=True
        )


def test_a_repeated_candidate_is_listed_once(curiosity):
    with pytest.warns(CurioptWarning, match="repeat"):
        live = Reranker(curiosity, theta=0, c=None).rerank_one(
            "stranger", [7, "7", "new", "new"], [1, 4, 2, 3]
        )
    assert (live.item_ids, live.short) == (["7", "new"], True)


def test_no_candidates_give_no_list(curiosity):
    live = Reranker(curiosity).rerank_one("stranger", [], [])
    assert (len(live), live.status, live.short) == (0, "infeasible", True)
    pinned = Reranker(curiosity, rules=[r.Ban(1), r.Pin(2)]).rerank_one("stranger", [], [])
    assert (pinned.status, pinned.conflict) == ("infeasible", "no candidates")


def test_rules_read_the_columns_of_a_request(curiosity):
    reranker = Reranker(curiosity, k=2, theta=0, c=None, rules=[r.Budget("price", 10)])
    assert reranker.rerank_one(
        "x", [1, 2, 3], [3, 2.5, 1], columns=pd.DataFrame({"price": [8, 7, 2]})
    ).item_ids == [1, 3]
    with pytest.raises(InputError, match=r"no price column. Found: .*artist"):
        reranker.rerank_one("x", [1, 2, 3], [3, 2, 1])


def test_a_column_of_the_request_hides_that_of_the_items(log):
    curiosity = curiopt.CuriosityModel().fit(log[0], log[1].assign(score=1))
    reranker = Reranker(curiosity, k=2, theta=0, c=None, rules=[r.MaxPerGroup("score", 1)])
    assert reranker.rerank_one("x", [0, 1, 50], [3, 2, 1]).item_ids == [0, 1]


def test_an_update_of_the_items_reaches_the_rules(log):
    curiosity = curiopt.CuriosityModel().fit(*log)
    reranker = Reranker(curiosity, k=2, theta=0, c=None, rules=[r.MaxPerGroup("artist", 1)])
    assert reranker.rerank_one("x", [0, 1, 50], [3, 2, 1]).item_ids == [0, 50]
    curiosity.update(None, pd.DataFrame({"item_id": [1], "artist": ["Another"]}))
    assert reranker.rerank_one("x", [0, 1, 50], [3, 2, 1]).item_ids == [0, 1]


def test_an_update_reads_only_the_items_that_changed(log, monkeypatch):
    sizes, groups = [], readers.groups
    monkeypatch.setattr(
        readers, "groups", lambda cells, *more: sizes.append(len(cells)) or groups(cells, *more)
    )
    rules = [r.MaxPerGroup("tags", 1), r.Budget("minutes", 12), r.AtLeast("artist", 1, equals="Another")]
    changes = pd.DataFrame(
        {"item_id": [1, 900], "artist": "Another", "tags": ["new", "new|old"], "minutes": 1}
    )
    request = ("x", [*range(0, 200, 9), 1, 900], np.linspace(1, 0, 25))
    curiosity = curiopt.CuriosityModel().fit(*log)
    reranker = Reranker(curiosity, k=3, theta=0, c=None, rules=rules)
    assert reranker.rerank_one(*request[:1], [0, 1, 2], [3, 2, 1]).conflict
    sizes.clear()
    curiosity.update(None, changes)
    served = reranker.rerank_one(*request).item_ids
    assert sum(sizes) == 4  # Two rows of tags, and two of artists.
    anew = curiopt.CuriosityModel().fit(*log)
    anew.update(None, changes)
    assert (
        1 in served
        and served == Reranker(anew, k=3, theta=0, c=None, rules=rules).rerank_one(*request).item_ids
    )


@pytest.mark.parametrize(
    ("items", "scores", "message"),
    [
        ([1, 2], [1, math.nan], r"scores\[1\] is nan"),
        ([1, 2], [1], "one score for each of the 2"),
        ([1, 2], ["a", "b"], "must hold numbers"),
        ("ab", [1, 2], "a list of ids"),
        ([1, None], [1, 2], r"item_ids\[1\]"),
    ],
)
def test_a_bad_request_is_named(curiosity, items, scores, message):
    with pytest.raises(InputError, match=message):
        Reranker(curiosity).rerank_one("x", items, scores)


def test_a_rule_across_users_is_refused(curiosity):
    with pytest.raises(InputError, match=r"ItemCapacity\(3\) spans all users"):
        Reranker(curiosity, rules=[r.ItemCapacity(3)])


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.parametrize("rule", [r.MaxPerGroup("artist", 2), r.MaxPerGroup("tags", 3)])
def test_threads_and_forked_children_get_the_same_lists(curiosity, requests, rule):
    reranker = Reranker(curiosity, rules=[rule])

    def serve(_=None):
        return [reranker.rerank_one(*request).item_ids for request in requests]

    expected = serve()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(serve, range(4))) == [expected] * 4
    context = multiprocessing.get_context("fork")
    answers = context.Queue()
    child = context.Process(target=lambda: answers.put(serve()), daemon=True)
    child.start()
    assert answers.get(timeout=120) == expected
    child.join()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_child_that_is_forked_while_threads_serve_answers(curiosity, requests):
    reranker, stop = Reranker(curiosity, rules=[r.MaxPerGroup("tags", 4)]), threading.Event()

    def serve():
        return reranker.rerank_one(*requests[1], rules=[r.MaxPerGroup("artist", 2)]).item_ids

    def keep_serving():
        while not stop.is_set():
            serve()

    expected, context = serve(), multiprocessing.get_context("fork")
    answers = context.Queue()
    children = [context.Process(target=lambda: answers.put(serve()), daemon=True) for _ in range(12)]
    threads = [threading.Thread(target=keep_serving) for _ in range(4)]
    try:
        for worker in threads + children:
            worker.start()
        assert [answers.get(timeout=60) for _ in children] == [expected] * 12
    finally:
        stop.set()
    for worker in threads + children:
        worker.join()


def test_a_column_that_the_curiosity_model_gives_is_not_overwritten_in_silence(curiosity):
    with pytest.raises(InputError, match="the curiosity model gives seen"):
        Reranker(curiosity).rerank_one("u", [1, 2], [2, 1], columns={"seen": [True, False]})


def test_a_new_value_in_each_request_costs_no_pass_over_the_items_and_no_memory():
    count = 200_000
    items = pd.DataFrame({"item_id": np.arange(count), "artist": np.arange(count) % 50})
    reranker = Reranker(None, items=items, k=2, theta=0, c=None)

    def without(artist):
        barred = [r.AtMost("artist", 0, equals=artist)]
        return reranker.rerank_one("u", [artist, 99, artist + 50, 199], [4, 3, 2, 1], rules=barred).item_ids

    without(0)
    tracemalloc.start()
    try:
        assert all(without(artist) == [99, 199] for artist in range(1, 49))
        assert tracemalloc.get_traced_memory()[1] < count  # Not even a byte for each item, at any moment.
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("value", "listed"), [("a", [3, 4]), ("A|b", [2, 3, 4]), (["b", "c"], [2, 4])])
def test_a_value_matches_a_whole_cell_or_one_of_its_parts(value, listed):
    items = pd.DataFrame({"item_id": [1, 2, 3], "tags": ["a|b", "a", "b|c"]})
    reranker = Reranker(None, items=items, k=4, theta=0, c=None)
    barred = [r.AtMost("tags", 0, equals=value)]
    assert reranker.rerank_one("u", [1, 2, 3, 4], [4, 3, 2, 1], rules=barred).item_ids == listed


@pytest.mark.parametrize(
    "huge",
    [
        {"scores": [10**400]},
        {"time_limit": 10**400},
        {"columns": {"q": [10**400]}, "rules": [r.Budget("q", 1)]},
    ],
)
def test_a_number_too_large_for_a_float_is_a_bad_request(huge):
    with pytest.raises(ValueError, match="too large"):
        Reranker(None, theta=0, c=None).rerank_one("u", [1], **{"scores": [1]} | huge)
