"""Costs, studies without a log, another stimulus and the help, from the command line."""

import re

import pandas as pd
import pytest

from curiopt import CuriosityModel, models, rerank, rules
from curiopt.pipeline import serving

FEED = "--theta 0 --no-budget -k 4 --max-per artist=1"


@pytest.fixture
def ranked(plays, tmp_path):
    table = models.ItemCF().fit(plays[0]).recommend(n=20)[["user_id", "item_id", "score"]]
    table.to_csv(tmp_path / "ranked.csv", index=False)
    return table.merge(plays[1])


def test_the_table_of_costs_is_that_of_python_in_any_number_of_chunks(curiopt, ranked, monkeypatch):
    expected = rerank(ranked, k=4, theta=0, c=None, rules=[rules.MaxPerGroup("artist", 1)]).costs()
    monkeypatch.setattr(serving, "CHUNK_CANDIDATES", 45)
    for job in ("rerank ranked.csv", "recommend plays.csv --recommender item-cf -n 20 --exclude-seen"):
        code, _, err = curiopt(f"{job} --items items.csv {FEED} --costs costs.csv")
        pd.testing.assert_frame_equal(pd.read_csv("costs.csv"), expected, check_dtype=False)
        assert code == 0 and f"Cost of all together: {expected['share'][1]:.2%}" in err


def test_tune_compare_and_explain_need_no_log(curiopt, ranked, tmp_path):
    given = f"--candidates-file ranked.csv --items items.csv {FEED}"
    code, out, _ = curiopt(f"tune {given} --sweep MaxPerGroup.limit=1,2 --keep 0.5 -o tuned")
    assert code == 0 and "Try K = 4" in out and "<svg" in (tmp_path / "tuned/report.html").read_text("utf-8")
    code, out, _ = curiopt(f"compare {given} --solvers exact,greedy --count 2")
    assert code == 0 and "greedy" in out
    code, out, _ = curiopt(f"explain {given} --user {ranked['user_id'][0]} --item nothing")
    assert code == 0 and "Item nothing was never a candidate" in out
    for command in ("tune --sweep slack=0,1", "compare"):
        code, _, err = curiopt(f"{command} --candidates-file ranked.csv")
        assert code == 1 and "--theta 0 --no-budget to do without" in err


def test_a_stimulus_is_read_from_the_log_and_saved(curiopt, plays, ranked):
    events = plays[0].assign(depth=plays[0].index % 7 / 7)
    events.rename(columns={"depth": "Depth"}).to_csv("plays.csv", index=False)
    assert curiopt("fit plays.csv --curiosity stimulus=depth --recommender item-cf -o model").code == 0
    assert CuriosityModel.load("model").population == CuriosityModel(stimulus="depth").fit(events).population
    assert "no depth column, which is the stimulus" in curiopt("rerank ranked.csv --model model").err
    ranked.assign(depth=ranked["item_id"] % 5 / 5).to_csv("ranked.csv", index=False)
    lists = curiopt("rerank ranked.csv --model model").lists
    assert lists["novelty"].tolist() == lists["depth"].tolist()


@pytest.mark.parametrize("command", ["recommend", "fit", "rerank", "compare", "evaluate", "tune", "explain"])
def test_help_opens_with_a_few_usual_flags(curiopt, command):
    first = curiopt(f"{command} --help").out.partition("Options")[2].partition("╰")[0]
    flags = re.findall(r"^│ [ *]{0,4}(--[a-z-]+)", first, re.MULTILINE)
    assert "--output" in flags and len(flags) <= 10
