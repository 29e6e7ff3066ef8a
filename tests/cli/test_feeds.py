"""Feeds from the command line: scores alone, rules on order, priorities, terms, pages and logs without times."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from curiopt import CurioptWarning, CuriosityModel, Reranker, Settings, models, rerank, rules, terms
from curiopt.data import read_candidates, read_events, read_items
from tests.cli.test_rerank import solved_by_cbc

ALONE = "rerank scores.csv --theta 0 --no-budget"
PAIRS = ["user_id", "item_id"]
# By falling score. The three best are by one artist, and the two best have no tags.
FEED = pd.DataFrame(
    {
        "item_id": list("abcdefg"),
        "score": [9, 8, 7, 4, 3, 2, 1],
        "artist": list("AAABBCD"),
        "tags": [None, None, "rock", "rock", "rock|pop", "jazz", "pop"],
        "margin": [0, 0, 0, 0, 1, 0, 5],
        "vector": ["1|0", "1|0.1", "1|0.2", "0.5|0.5", "0|1", "-1|0.5", "0.2|-1"],
    }
)


@pytest.fixture(autouse=True)
def scores(tmp_path):
    FEED.assign(user_id="u").to_csv(tmp_path / "scores.csv", index=False)


def listed(served):
    return "".join(served.lists["item_id"])


def same_lists(served, result):
    return served.lists[PAIRS].to_numpy().tolist() == result.lists[PAIRS].astype(str).to_numpy().tolist()


@pytest.mark.parametrize(
    ("given", "needed"),
    [("", "--theta 0 --no-budget"), ("--theta 0", "--no-budget"), ("-c none", "--theta 0")],
)
def test_scores_alone_need_the_flags_that_the_error_names(curiopt, given, needed):
    code, _, err = curiopt(f"rerank scores.csv {given}")
    assert code == 1
    assert f"or {needed} to do without." in err
    assert listed(curiopt(f"rerank scores.csv -k 3 {given} {needed}")) == "abc"


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-k 4 --spacing artist=2", "adbe"),
        ("-k 3 --pin 2=g", "agb"),
        ("-k 3 --discount 1,3,2", "cab"),
        ("-k 2 --coverage artist=0.4", "ab"),
        ("-k 2 --coverage artist=0.4 --discount reciprocal", "ad"),
        ("-k 3 --coverage artist=1", "adf"),
        ("-k 2 --bonus margin=0.3", "ga"),
        ("-k 2 --bonus margin=0.3 --relevance raw", "ab"),
        ("-k 6 --max-per artist=1 --on-conflict shorten", "adfg"),
        ("-k 4 --spacing artist=2 --work-limit none", "adbe"),
    ],
)
def test_flags_shape_the_list(curiopt, flags, expected):
    assert listed(curiopt(f"{ALONE} {flags}")) == expected


def test_the_next_page_runs_on_from_the_last(curiopt):
    assert curiopt(f"{ALONE} -k 1 -o first.csv").code == 0
    assert listed(curiopt(f"{ALONE} -k 2 --shown first.csv")) == "bc"
    assert listed(curiopt(f"{ALONE} -k 2 --shown first.csv --spacing artist=2")) == "db"
    assert curiopt(f"{ALONE} --shown first.csv -o first.csv").code == 1


@pytest.mark.parametrize("where", ["candidates", "items", "model"])
def test_vectors_in_a_text_file_give_the_most_diverse_list(curiopt, where):
    unit = np.array([text.split("|") for text in FEED["vector"]], float)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)

    def objective(chosen):
        distances = [1 - unit[a] @ unit[b] for a, b in itertools.combinations(chosen, 2)]
        return sum((FEED["score"][i] - 1) / 8 for i in chosen) + 3 * np.mean(distances)

    best, more = max(itertools.combinations(range(7), 3), key=objective), ""
    if where != "candidates":
        FEED[["item_id", "score"]].assign(user_id="u").to_csv("scores.csv", index=False)
        FEED.drop(columns="score").to_csv("items.csv", index=False)
        more = "--items items.csv"
    if where == "model":
        Path("plays.csv").write_text("user,item,time\nu,a,1700000000\nu,b,1700000001\n")
        assert curiopt("fit plays.csv --items items.csv --curiosity-only -o saved").code == 0
        more = "--model saved"
    assert listed(curiopt(f"{ALONE} -k 3 --diversity vector=1 {more}")) == "".join(
        FEED["item_id"][list(best)]
    )


def test_the_closing_summary_says_what_gave_way_was_masked_and_has_no_tags(curiopt):
    masked = FEED.assign(user_id="u", score=[*FEED["score"][:5], -np.inf, -3.4e38], seen=[True] + [False] * 6)
    masked.to_csv("scores.csv", index=False)
    soft = rules.MaxPerGroup("artist", 1, priority=1)
    Settings(k=4, rules=(soft, rules.MaxPerGroup("tags", 2))).save("feed.toml")
    served = curiopt(f"{ALONE} --settings feed.toml")
    assert listed(served) == "abcd"
    for told in (
        f"Gave way for 1 user: {soft}.",
        "Left out 2 masked candidates",
        "50% of the listed items, against 50% of the plain top 4, are in no group",
        "New to their user: 75.0% of the listed items.",
    ):
        assert told in served.err


@pytest.mark.parametrize("form", ["lp", "mps"])
def test_an_outside_solver_finds_the_same_list_in_the_export(curiopt, form):
    Path("shown.csv").write_text("user,item,rank\nu,b,1\n")
    given = (rules.MaxPerGroup("artist", 1, window=3), rules.AtMost("tags", 0, equals="pop", priority=1))
    added = (terms.Coverage("tags", 0.2), terms.Calibration("tags", 0.1, {"jazz": 0.5, "rock": 0.5}))
    Settings(k=4, rules=(*given, rules.Pin("g", at=2)), terms=added, relevance="rank").save("feed.toml")
    served = curiopt(
        f"{ALONE} --settings feed.toml --shown shown.csv --export programs --export-format {form}"
    )
    assert listed(served)[:3] in ("dga", "fga", "dgc", "fgc")
    assert sorted(solved_by_cbc("programs")["item_id"]) == sorted(listed(served))


def test_keep_columns_keeps_what_the_program_reads(curiopt):
    served = curiopt(f"{ALONE} -k 2 --bonus margin=0.3 --keep-columns none")
    assert listed(served) == "ga"
    assert "vector" not in served.lists


def test_calibration_follows_the_history_in_a_log_or_a_model(curiopt, plays):
    events, items = read_events("plays.csv"), read_items("items.csv")
    models.Popularity().fit(events).recommend(n=30).to_csv("scores.csv", index=False)
    scored = CuriosityModel().fit(events, items).score(read_candidates("scores.csv"))
    program = {"k": 5, "theta": 0, "c": None}
    past = events.astype({"item_id": str}).merge(items.astype({"item_id": str}))
    expected = rerank(scored, terms=[terms.Calibration("tags", 2)], history=past, **program)
    assert not expected.lists[PAIRS].equals(rerank(scored, **program).lists[PAIRS])
    log = "plays.csv --items items.csv"
    curiopt(f"fit {log} --curiosity-only -o saved")
    curiopt(f"fit {log} --time-column none --recommender popularity -o timeless")
    for origin in (
        f"--events {log}",
        f"--events {log} --time-column none",
        "--model saved",
        "--model timeless",
    ):
        assert same_lists(curiopt(f"{ALONE} -k 5 --calibration tags=2 {origin}"), expected)
    assert "Give --model or --events" in curiopt(f"{ALONE} --calibration tags=2").err


def test_a_settings_file_holds_a_discount_and_a_shops_rules(curiopt):
    Path("shop.toml").write_text(
        """
        k = 3
        discount = [1, 2, 3]
        rules = [
            {rule = "Requires", pairs = [["a", "g"]]},
            {rule = "NoNearDuplicates", column = "vector", cosine = 0.99},
            {rule = "MaxPerGroup", column = ["artist", "tags"], limit = 1, count_shown = true},
            {rule = "AtLeast", column = "margin", share = 0.3, above = 0},
        ]
        """
    )
    assert listed(curiopt(f"{ALONE} --settings shop.toml")) == "gca"
    assert listed(curiopt(f"{ALONE} --settings shop.toml --discount none")) == "acg"
    assert "--discount is 'dcg'. Write log" in curiopt(f"{ALONE} --discount dcg").err
    assert "has 2 weights, but k is 10" in curiopt(f"{ALONE} --discount 2,1").err


def test_item_factors_serve_a_rule_against_near_duplicates_on_both_pages(curiopt, plays):
    rule = rules.NoNearDuplicates("vector", 0.3, window=2)
    Settings(k=3, theta=0, c=None, rules=[rule], discount="log").save("near.toml")
    curiopt("fit plays.csv --items items.csv --recommender spr --settings near.toml -o kept")
    pages = [curiopt("recommend --model kept --settings near.toml").lists]
    pages[0].to_csv("first.csv", index=False)
    pages.append(curiopt("recommend --model kept --settings near.toml --shown first.csv").lists)
    model = models.load("kept")
    factors = dict(zip(map(str, model._seen.items.ids), model._item_factors(), strict=True))
    for _, own in pd.concat(pages).groupby("user_id"):
        units = np.array([factors[item] / np.linalg.norm(factors[item]) for item in own["item_id"]])
        assert len(own) == 6 and "vector" not in own and (units[1:] * units[:-1]).sum(axis=1).max() <= 0.3


def test_item_factors_serve_diversity_from_a_log_and_from_a_saved_model(curiopt, plays):
    log, program = "plays.csv --items items.csv --recommender spr -n 15", "-k 4 --diversity vector=2"
    fresh = curiopt(f"recommend {log} {program}").lists
    assert not fresh.equals(curiopt(f"recommend {log} -k 4").lists)
    curiopt(f"fit {log} -o plain")
    curiopt(f"fit {log} --item-vectors -o kept")
    candidates = models.load("plain").recommend(n=15)
    candidates.to_csv("scores.csv", index=False)
    for saved in ("plain", "kept"):
        assert curiopt(f"recommend --model {saved} {program}").lists.equals(fresh)
        assert curiopt(f"rerank scores.csv --model {saved} {program}").lists[PAIRS].equals(fresh[PAIRS])
    reranker = Reranker(CuriosityModel.load("kept"), k=4, terms=[terms.Diversity("vector", 2)])
    for user, own in candidates.groupby("user_id"):
        live = reranker.rerank_one(user, own["item_id"], own["score"])
        assert list(map(str, live)) == fresh.loc[fresh["user_id"] == user, "item_id"].tolist()


def test_a_log_without_times_gives_lists_by_relevance_with_rules_and_terms(curiopt, plays):
    plays[0][PAIRS].to_csv("plays.csv", index=False)
    assert "--time-column none" in curiopt("recommend plays.csv").err
    log, program = (
        "plays.csv --items items.csv --time-column none",
        "-k 4 --max-per artist=1 --coverage tags=0.1",
    )
    candidates = models.ItemCF().fit(plays[0][PAIRS]).recommend().merge(plays[1])
    given = {"rules": [rules.MaxPerGroup("artist", 1)], "terms": [terms.Coverage("tags", 0.1)]}
    expected = rerank(candidates, k=4, theta=0, c=None, **given)
    assert same_lists(curiopt(f"recommend {log} --recommender item-cf {program}"), expected)
    assert curiopt(f"fit {log} -o saved").code == 0
    served = curiopt(f"recommend --model saved {program}")
    assert served.lists.equals(curiopt(f"recommend {log} {program}").lists)
    assert "novelty" not in served.lists
    for flag in ("--theta 0.5", "-c 1", "--at 2025-01-01"):
        assert "times" in curiopt(f"recommend {log} {flag}").err.splitlines()[-1]
    assert curiopt(f"fit {log} --curiosity-only -o other").code == 1


def test_a_new_items_artist_counts_where_the_candidates_give_it(curiopt):
    Path("plays.csv").write_text("user,item,time,artist\nu,old,1700000000,A\nu,old,1700000001,A\n")
    lists = curiopt("rerank scores.csv --events plays.csv -k 7").lists
    assert ((lists["novelty"] < 1) == (lists["artist"] == "A")).all()


@pytest.mark.parametrize(
    "flags",
    [
        "--spacing artist",
        "--pin g",
        "--pin 11=g",
        "--diversity vector=-1",
        "--work-limit 0",
        "--relevance log",
    ],
)
def test_a_bad_flag_gets_one_line(curiopt, flags):
    code, out, err = curiopt(f"{ALONE} {flags}")
    assert (code, out, len(err.splitlines())) == (1, "", 1)


def test_several_pages_are_shown_in_their_order(curiopt):
    Path("first.csv").write_text("user,item,rank\nu,d,1\nu,a,2\n")
    Path("second.csv").write_text("user,item,rank\nu,f,1\n")
    third = f"{ALONE} -k 1 --spacing artist=2"
    assert listed(curiopt(f"{third} --shown first.csv --shown second.csv")) == "b"
    assert listed(curiopt(f"{third} --shown second.csv --shown first.csv")) == "e"


def test_pages_of_other_users_alone_earn_a_warning(curiopt):
    Path("page.csv").write_text("user,item,rank\nU,a,1\n")
    assert "No user of the shown items" in curiopt(f"{ALONE} --shown page.csv").err
    page = pd.DataFrame({"user_id": ["U"], "item_id": "a", "rank": 1})
    with pytest.warns(CurioptWarning, match="No user of the shown items"):
        rerank(FEED.assign(user_id="u"), theta=0, c=None, shown=page)
