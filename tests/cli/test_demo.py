import re
from pathlib import Path

import pandas as pd


def test_the_demo_shows_what_its_files_give(curiopt):
    code, out, _ = curiopt("demo -o kept")
    assert code == 0
    assert "simulated" in out
    assert max(map(len, out.splitlines())) <= 100

    kept = pd.read_csv("kept/lists.csv", dtype={"item_id": str})
    again = curiopt("recommend kept/events.csv --items kept/items.csv").lists
    assert again.equals(kept[again.columns].astype(again.dtypes))
    for kind, lists in again.groupby(again["user_id"].str.partition("-")[0]):
        atp, before, after = map(
            float, re.search(rf"^{kind} +(\S+) +(\S+) -> (\S+)", out, re.MULTILINE).groups()
        )
        assert after == round(lists["novelty"].mean(), 2)
        assert abs(after - atp) <= abs(before - atp)

    rows = {line.split()[0]: line.split()[1:] for line in out.splitlines() if line}
    assert float(rows["curious"][3]) > float(rows["curious"][1]) + 0.1
    assert rows["exact"][:3] == ["100%", "0", "0"]
    assert rows["cbc"][0] == rows["highs"][0] == "100%"
    assert float(rows["greedy"][2].rstrip("%")) > 0


def test_the_demo_overwrites_nothing(curiopt):
    Path("items.csv").write_text("mine")
    assert "would be overwritten" in curiopt("demo -o .").err
    assert Path("items.csv").read_text() == "mine"
