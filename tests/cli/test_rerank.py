"""`rerank`, with rules from a settings file, checked by enumeration and by an outside reader of the exports."""

import itertools
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pulp
import pytest

USERS, ITEMS, K = ["1", "11", "ann"], ["1", "11", "a-b", "a_b", "x", "y"], 2
RERANK = f"rerank scored.csv --items stock.csv -k {K} --settings rules.toml"
ONE_PER_BRAND = '[[rules]]\nrule = "MaxPerGroup"\ncolumn = "brand"\nlimit = 1\n'


def capacity(limit):
    return f'[[rules]]\nrule = "ItemCapacity"\nlimit = {limit}\n'


@pytest.fixture
def scored(tmp_path):
    """Three users who like much the same six items. `value` is each one's term of Eq. 6."""
    rng = np.random.default_rng(4)
    table = pd.DataFrame(itertools.product(USERS, ITEMS), columns=["user_id", "item_id"])
    table["score"] = np.tile([1, 0.9, 0.7, 0.4, 0.2, 0], 3)
    table = table.assign(novelty=rng.random(18).round(2), curiousness=rng.random(18).round(2) / 4, atp=0.75)
    table.to_csv(tmp_path / "scored.csv", index=False)
    stock = pd.DataFrame({"item_id": ITEMS, "brand": list("AABBCC"), "stock": [1, 1, 1, 1, 2, 4]})
    stock.to_csv(tmp_path / "stock.csv", index=False)
    return table.merge(stock).assign(value=lambda t: (t["score"] + t["curiousness"]) / 2)


def best_total(scored, *, stocked):
    def lists(own):
        pairs = itertools.combinations(own.itertuples(), K)
        return [(a, b) for a, b in pairs if a.brand != b.brand and a.novelty + b.novelty <= 1.5 + 1e-12]

    totals = []
    for choice in itertools.product(*(lists(own) for _, own in scored.groupby("user_id"))):
        rows = [row for pair in choice for row in pair]
        ids = [row.item_id for row in rows]
        if not stocked or all(ids.count(row.item_id) <= row.stock for row in rows):
            totals.append(sum(row.value for row in rows))
    return max(totals)


def solved_by_cbc(folder):
    """The users and items that CBC's own reader and search select in a folder of programs."""
    variables = pd.read_csv(f"{folder}/variables.csv", dtype=str)
    chosen = []
    for name, own in variables.groupby("file"):
        command = [pulp.PULP_CBC_CMD.pulp_cbc_path, f"{folder}/{name}", "solve", "solu", "answer.txt"]
        subprocess.run(command, check=True, capture_output=True)
        rows = [line.split() for line in Path("answer.txt").read_text().splitlines()[1:]]
        chosen.append(own[own["variable"].isin([row[1] for row in rows if float(row[2]) > 0.5])])
    return pd.concat(chosen)


@pytest.mark.parametrize("form", ["lp", "mps"])
@pytest.mark.parametrize("shared", [False, True])
def test_the_lists_and_the_exported_programs_reach_the_optimum(curiopt, scored, shared, form):
    Path("rules.toml").write_text(ONE_PER_BRAND + shared * capacity('"stock"'))
    served = curiopt(f"{RERANK} --export new/programs --export-format {form} {'--gap 0' * shared}")
    best = best_total(scored, stocked=shared)
    assert served.lists["value"].sum() == pytest.approx(best)
    assert len(list(Path("new/programs").glob(f"*.{form}"))) == (1 if shared else 3)
    assert solved_by_cbc("new/programs").merge(scored)["value"].sum() == pytest.approx(best)
    assert not list(Path().glob(".*"))


def test_prices_name_the_limits_that_cost_something(curiopt, scored):
    assert best_total(scored, stocked=True) < best_total(scored, stocked=False)
    Path("rules.toml").write_text(ONE_PER_BRAND + capacity('"stock"'))
    served = curiopt(f"{RERANK} --prices prices.csv")
    prices = pd.read_csv("prices.csv", dtype={"item_id": str}).set_index("item_id")
    used = served.lists["item_id"].value_counts().reindex(prices.index, fill_value=0)
    assert prices["used"].tolist() == used.tolist()
    assert (prices["used"] <= prices["limit"]).all()
    assert prices["price"].max() > 0 == prices["price"]["y"]
    assert "The rules across users are kept" in served.err


def test_a_wide_gap_stops_the_search_early(curiopt, scored):
    Path("rules.toml").write_text(ONE_PER_BRAND + capacity('"stock"'))
    assert "within a certified gap" in curiopt(f"{RERANK} --gap 0.9").err
    assert "kept, proved optimal" in curiopt(f"{RERANK} --gap 0").err


@pytest.mark.parametrize(
    ("rules", "why"),
    [
        (capacity(0), "No lists keep the rules across users; that is proved."),
        (capacity(3) + ONE_PER_BRAND.replace("1", "0"), "in conflict: MaxPerGroup('brand', 0)"),
    ],
)
def test_rules_that_cannot_be_kept_exit_with_3_and_leave_the_old_lists(curiopt, scored, rules, why):
    Path("rules.toml").write_text(rules)
    Path("lists.csv").write_text("yesterday's")
    code, _, err = curiopt(f"{RERANK} -o lists.csv --summary users.csv --prices prices.csv --export programs")
    assert code == 3
    assert why in err
    assert err.splitlines()[-1].startswith("error: no lists were written: it is proved")
    assert Path("lists.csv").read_text() == "yesterday's"
    assert set(pd.read_csv("users.csv")["status"]) == {"infeasible"}
    assert list(Path("programs").glob("*.lp"))
    assert not Path("prices.csv").exists()


def test_one_users_conflict_does_not_stop_the_others(curiopt, scored):
    Path("rules.toml").write_text(ONE_PER_BRAND + '[[rules]]\nrule = "Pin"\nitems = {ann = ["x", "y"]}\n')
    served = curiopt(f"{RERANK} --summary users.csv")
    assert set(served.lists["user_id"]) == {"1", "11"}
    assert "No list for 1 user; in conflict" in served.err
    assert all(rule in pd.read_csv("users.csv")["conflict"][2] for rule in ("MaxPerGroup", "Pin"))


def test_lists_of_no_items_replace_the_old_ones(curiopt, scored):
    Path("lists.csv").write_text("yesterday's")
    assert curiopt("rerank scored.csv -k 0 -o lists.csv").code == 0
    assert list(pd.read_csv("lists.csv")["user_id"]) == []


def test_flags_win_over_the_settings_file(curiopt, scored):
    Path("rules.toml").write_text(f"k = 5\ntheta = 1.0\nc = 0.1\n{ONE_PER_BRAND}")
    lists = curiopt(f"{RERANK} --theta 0 --no-budget --max-per brand=2").lists
    assert lists["item_id"].tolist() == ["1", "11"] * 3


def test_each_policy_for_a_budget_that_nothing_fits(curiopt, scored):
    line = "rerank scored.csv -k 2 -c 0.01 --on-infeasible"
    least = scored.groupby("user_id")["novelty"].nsmallest(2).sum()
    assert curiopt(f"{line} relax --slack 0").lists["novelty"].sum() == pytest.approx(least)
    best = scored.groupby("user_id")["value"].nlargest(2).sum()
    assert curiopt(f"{line} drop_budget").lists["value"].sum() == pytest.approx(best)
    assert curiopt(f"{line} skip")[:2] == (3, "")
    assert curiopt(f"{line} raise")[:2] == (1, "")


def test_ids_match_across_types_and_strangers_repeats_and_short_lists_are_counted(curiopt):
    log = pd.DataFrame(
        {"user_id": 1, "item_id": [7, 7, 8], "timestamp": [1700000000, 1700000001, 1700000002]}
    )
    log.to_parquet("plays.parquet")
    Path("mine.csv").write_text("user,item,prediction\n1,7,3\n1,007,2\n1,7,1\n1,8,1\n2,7,1\n")
    assert curiopt("fit plays.parquet --curiosity-only -o saved").code == 0
    served = curiopt("rerank mine.csv --events plays.parquet -k 5")
    assert served.lists.equals(curiopt("rerank mine.csv --model saved -k 5").lists)
    seen = served.lists.set_index(["user_id", "item_id"])["seen"]
    assert sorted(seen.items()) == [
        (("1", "007"), False),
        (("1", "7"), True),
        (("1", "8"), True),
        (("2", "7"), False),
    ]
    assert all(told in served.err for told in ("2 short", "repeat a candidate", "users: 1", "items: 1"))


def test_items_grow_novel_again_by_a_later_time(curiopt, plays):
    plays[0].drop_duplicates(["user_id", "item_id"]).assign(score=1).to_csv("mine.csv", index=False)
    now, later = (
        curiopt(f"rerank mine.csv --events plays.csv -k 200 {at}").lists.set_index(["user_id", "item_id"])
        for at in ("", "--at 2025-06-01")
    )
    assert (later["novelty"] - now["novelty"] > 0).all()


def test_the_order_of_tied_candidates_earns_nothing(curiopt, scored):
    tied = scored.assign(score=1, novelty=0.5, curiousness=0.5).drop(columns="value")
    tied.to_csv("forward.csv", index=False)
    tied[::-1].to_csv("backward.csv", index=False)
    assert curiopt("rerank forward.csv -k 2").lists.equals(curiopt("rerank backward.csv -k 2").lists)
