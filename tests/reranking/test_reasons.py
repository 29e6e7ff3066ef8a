"""`why` and `costs`, against brute force."""

import itertools
import json
import math
import pickle
import uuid
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import curiopt
from curiopt import InputError, Reranker, rerank, rules, terms
from tests.reranking import plain

FEED = pd.DataFrame(
    {"user_id": "u", "item_id": list("abcdef"), "score": [6, 5, 4, 3, 2, 1], "artist": list("xxyyzx")}
)
PLAIN = {"theta": 0, "c": None}
CAP, SPACING = rules.MaxPerGroup("artist", 1), rules.MaxPerGroup("artist", 1, window=2)


def best(offers, own, size, budget, holding=None):
    lists = plain.allowed(offers, own, size, budget)
    held = (each for each in lists if holding in (None, *(item["item_id"] for item in each)))
    return max((plain.total(each, "value") for each in held), default=-math.inf)


def solved(seed):
    frame, own = plain.table(seed), plain.random_rules(seed)
    own = list({rule.name: rule for rule in own}.values())
    result = rerank(frame, k=3, rules=own)
    return result, own, plain.offers_by_user(frame, 0.5), result.summary.set_index("user_id")


@pytest.mark.filterwarnings("ignore:.*matches no candidate")
@pytest.mark.parametrize("seed", range(40))
def test_reasons_are_those_of_brute_force(seed):
    result, own, users, summary = solved(seed)
    for user, offers in users.items():
        listed, row = [item["item_id"] for item in plain.listed_for(result, user, offers)], summary.loc[user]

        def under(names, pool=offers, holding=None):
            budget = row["budget"] if "ATP budget" in names else math.inf  # noqa: B023
            return best(pool, [r for r in own if r.name in names], len(listed), budget, holding)  # noqa: B023

        every = {"ATP budget", *(rule.name for rule in own)}
        for item in (offer["item_id"] for offer in offers):
            reason = result.why(user, item)
            named = set(reason.rules)
            assert reason.proved and str(reason).startswith(f"Item {item} ")
            if not listed:
                assert reason.kind in ("no list", "banned") and named and reason.loss == math.inf
            elif item in listed:
                assert (reason.loss, reason.rank) == (0, listed.index(item) + 1)
                others = [offer for offer in offers if offer["item_id"] != item]
                if named:
                    assert reason.kind == "held in"
                    assert under(every - named, others) == pytest.approx(under(every - named))
                else:
                    assert under((), holding=item) == pytest.approx(under(()))
            elif reason.loss == math.inf:
                assert under(named, holding=item) == -math.inf
                assert reason.kind == "banned" or all(
                    under(named - {name}, holding=item) > -math.inf for name in named
                )
            else:
                assert reason.loss == pytest.approx(row["objective"] - under(every, holding=item), abs=1e-9)
                swapped = {*listed, item, *reason.brings} - set(reason.replaces)
                pool = [offer for offer in offers if offer["item_id"] in swapped]
                assert under(every, pool) == pytest.approx(row["objective"] - reason.loss)
                values = {offer["item_id"]: offer["value"] for offer in offers}
                if values[item] > min(map(values.get, listed)) + 1e-9:
                    assert named
                if not named:
                    assert reason.kind in ("worth less", "tied")
                elif "is cut to" not in str(reason) and not any(
                    isinstance(rule, rules.RelevanceFloor) for rule in own
                ):
                    near = [offer for offer in offers if offer["item_id"] in (*listed, item)]
                    assert any(
                        under(every - named, pool, item) == pytest.approx(under(every - named, pool))
                        for pool in (offers, near)
                    )


@pytest.mark.filterwarnings("ignore:.*matches no candidate")
@pytest.mark.parametrize("seed", range(40))
def test_costs_are_those_of_brute_force(seed):
    result, own, users, summary = solved(seed)
    costs = result.costs().set_index("rule")
    lifted = {rule.name: ([r for r in own if r is not rule], 1.0) for rule in own}
    lifted |= {"ATP budget": (own, None), "all together": ([], None)}
    assert costs.index.tolist() == list(lifted) and costs["proved"].all()
    for name, (rest, c) in lifted.items():
        anew, gains, longer = rerank(plain.table(seed), k=3, c=c, rules=rest), [], []
        for user, offers in users.items():
            size, row = len(plain.listed_for(result, user, offers)), summary.loc[user]
            grown = plain.listed_for(anew, user, offers)
            longer.append(len(grown) > size)
            kept = best(offers, rest, size, row["budget"] if c else math.inf) if size else 0
            gains.append(
                (plain.total(grown, "value") if longer[-1] else kept) - (row["objective"] if size else 0)
            )
        row, whole = costs.loc[name], np.nan_to_num(result.objective) + sum(gains)
        assert (row["loss"], row["shortened"]) == (pytest.approx(sum(gains), abs=1e-9), sum(longer))
        assert row["users"] == sum(gain > 1e-9 or more for gain, more in zip(gains, longer, strict=True))
        assert row["share"] == pytest.approx(sum(gains) / (whole or 1), abs=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_losses_under_a_discount_a_window_and_a_term_are_those_of_brute_force(seed):
    rng, weights = np.random.default_rng(seed), np.array([1.5, 1, 0.5])
    frame = FEED.assign(score=rng.random(6), tag=rng.choice(list("pqr"), 6))
    own = {"relevance": "raw", "discount": weights, "terms": [terms.Coverage("tag", 0.2)]}
    result, rows = rerank(frame, k=3, rules=[SPACING], **own, **PLAIN), frame.set_index("item_id")
    worth = {
        page: rows["score"][list(page)] @ weights + 0.2 * rows["tag"][list(page)].nunique()
        for page in itertools.permutations("abcdef", 3)
    }
    artist = rows["artist"].to_dict()
    kept = {p: w for p, w in worth.items() if artist[p[0]] != artist[p[1]] != artist[p[2]]}
    by_worth = result.lists.sort_values("score", ascending=False)["item_id"].tolist()
    for item in "abcdef":
        reason = result.why("u", item)
        top = by_worth.index(item) + 1 if reason.kind == "held down" else 3
        assert reason.loss == pytest.approx(
            result.objective - max(w for p, w in kept.items() if item in p[:top])
        )
    assert result.costs()["loss"][0] == pytest.approx(max(worth.values()) - result.objective)


def test_each_case_has_its_sentence():
    frame = FEED.assign(score=[6, 5, 4, 3, 2, -np.inf])
    shown = pd.DataFrame({"user_id": ["u"], "item_id": ["z"], "rank": [1], "artist": "w"})
    result = rerank(frame, k=2, rules=[CAP, rules.Ban("d")], shown=shown, **PLAIN)
    assert [str(result.why("u", item)) for item in "abcdefzq"] == [
        "Item a is listed on its worth at rank 1, in place of b.",
        f"Item b is kept out by {CAP}: listing it would cost 0.25 (16.67% of the objective), and replace a.",
        f"Item c is held in the list at rank 2 by {CAP}, in place of e.",
        "Item d is banned by Ban(['d']).",
        "Item e is worth less: listing it would cost 0.5 (33.33% of the objective), and replace c.",
        "Item f was masked by its score, so no list can hold it.",
        "Item z was shown on an earlier page, so no list can hold it.",
        "Item q was never a candidate, so no list can hold it.",
    ]
    with pytest.raises(InputError, match="User v has no candidates"):
        result.why("v", "a")


def test_a_rule_on_order_holds_items_down_and_up():
    result = rerank(FEED, k=3, rules=[SPACING, rules.Ban("f")], **PLAIN)
    down, up = result.why("u", "b"), result.why("u", "c")
    assert (down.kind, down.rules, down.rank, down.loss) == ("held down", (SPACING.name,), 3, 0)
    assert (up.kind, up.rules) == ("held up", (SPACING.name,))
    assert rerank(FEED, k=3, rules=[rules.Pin("c", at=1)], **PLAIN).why("u", "a").loss == math.inf


def test_a_rule_that_shortens_a_list_is_named_and_costs_the_longer_list():
    result = rerank(FEED, k=4, rules=[CAP], **PLAIN)
    assert f"kept out by {CAP}, under which the list is cut to 3" in str(result.why("u", "f"))
    assert result.costs().iloc[0].tolist() == [CAP.name, 1, 1, pytest.approx(1), pytest.approx(1 / 2.8), True]


def test_a_lifted_rule_leaves_its_allowance_to_no_other():
    unmet, cap = rules.AtLeast("artist", 2, equals="z", priority=1), replace(CAP, priority=1)
    result = rerank(FEED, k=3, rules=[unmet, cap], **PLAIN)
    assert result.costs()["loss"].tolist() == pytest.approx([0, 0.2, 0.6])
    assert (result.why("u", "b").rules, result.why("u", "b").loss) == (
        (cap.name,),
        pytest.approx(0.2),
    )


@pytest.mark.parametrize("discount", [None, [2, 1]])
@pytest.mark.parametrize(
    "shared",
    [
        rules.ItemCapacity(1),
        rules.Exposure("artist", equals="x", max_share=0.4),
        rules.Exposure("artist", equals="z", min_share=0.3),
    ],
)
def test_under_a_rule_across_users_the_others_keep_their_lists(shared, discount):
    frame = pd.concat([FEED, FEED.assign(user_id="v", score=[9, 7, 3, 2.5, 2, 1])])
    options = {"k": 2, "discount": discount, "relevance": "raw", "gap": 0, **PLAIN}
    result, weights = (
        rerank(frame, rules=[shared], **options),
        np.array([4 / 3, 2 / 3] if discount else [1, 1]),
    )
    theirs, rows = result.lists.query("user_id == 'v'")["item_id"].tolist(), FEED.set_index("item_id")

    def keeps(page):
        if isinstance(shared, rules.ItemCapacity):
            return not set(page) & set(theirs)
        share = sum((rows["artist"][list(own)] == shared.equals) @ weights for own in (page, theirs)) / 4
        return (shared.min_share or 0) <= share <= (shared.max_share or 1)

    worth = {p: rows["score"][list(p)] @ weights for p in itertools.permutations("abcdef", 2) if keeps(p)}
    for reason in (result.why("u", item) for item in "abcdef"):
        if reason.rank is None:
            most = max((w for page, w in worth.items() if reason.item in page), default=-math.inf)
            assert reason.loss == pytest.approx(max(worth.values()) - most)
            assert reason.rules == (shared.name,) or reason.loss < math.inf
    free, both = rerank(frame, **options), rerank(frame, rules=[CAP, shared], **options)
    assert result.costs()["loss"].tolist() == pytest.approx([free.objective - result.objective] * 2)
    assert both.costs()["loss"][0] == pytest.approx(result.objective - both.objective)


def test_what_rests_on_an_unproved_solve_is_marked():
    result = rerank(FEED, k=2, solver=lambda problem: [2, 3], **PLAIN)
    reason = result.why("u", "a")
    assert (reason.kind, reason.proved, reason.loss) == ("unsettled", False, 0)
    assert str(reason).endswith("(not proved).") and not result.costs()["proved"].any()


def test_a_live_list_gives_the_reasons_of_a_batch_also_after_pickling():
    items = pd.concat([FEED, pd.DataFrame({"item_id": range(5000), "artist": "w"})])[["item_id", "artist"]]
    frame = FEED.assign(score=[6, 5, 4, 4, 2, -np.inf])
    live = Reranker(None, items=items, k=2, rules=[CAP], **PLAIN).rerank_one(
        "u", frame["item_id"], frame["score"]
    )
    saved, batch = pickle.dumps(live), rerank(frame, k=2, rules=[CAP], **PLAIN)
    assert len(saved) < 5000 and batch.why("u", "d").kind == "tied"
    for item in "abcdefq":
        assert live.why(item) == pickle.loads(saved).why(item) == batch.why("u", item)


def test_a_request_takes_terms_and_a_time_limit_and_gives_strict_json():
    ids, bonus = [np.int64(7), uuid.UUID(int=1), "c"], terms.Bonus("margin", 2)
    ask = Reranker(None, k=2, **PLAIN).rerank_one
    live = ask("u", ids, [3, 2, 1], terms=[bonus], columns={"margin": [1, 1, 0]}, time_limit=5)
    sent = json.loads(json.dumps(live.to_dict(), allow_nan=False))
    assert (
        sent == live.to_dict() and sent["item_ids"] == [7, str(ids[1])] and sent["terms"] == {bonus.name: 4}
    )
    assert (sent["status"], sent["budget"], sent["novelty"]) == ("optimal", None, [None, None])
    assert sent["seconds"] > 0 and live._case().limits.seconds == 5
    assert pickle.loads(pickle.dumps(ask("u", [], []))).why("a").kind == "no candidate"
    with pytest.raises(curiopt.ProblemError, match="time_limit must be a positive"):
        ask("u", ids, [3, 2, 1], time_limit=0)


def test_without_a_model_a_request_brings_its_own_stimuli():
    frame, reranker = plain.table(3).query("user_id == 0"), Reranker(None, k=2).warm()
    own = {"novelty": frame["novelty"], "curiousness": frame["curiousness"], "atp": frame["atp"].iloc[0]}
    live = reranker.rerank_one(0, frame["item_id"], frame["score"], columns=own)
    assert live.item_ids == rerank(frame, k=2).lists["item_id"].tolist()
    with pytest.raises(InputError, match="columns has no curiousness or novelty or atp"):
        reranker.rerank_one(0, frame["item_id"], frame["score"])


def test_the_whole_job_gives_reasons_and_costs():
    log = curiopt.data.simulate(users=20, items=200, events=2000)
    result = curiopt.recommend(*log, recommender="item-cf", k=3, rules=[CAP])
    user, item = result.lists[["user_id", "item_id"]].iloc[-1]
    assert result.why(user, item).rank == 3
    assert result.costs()["rule"].tolist() == [CAP.name, "ATP budget", "all together"]
