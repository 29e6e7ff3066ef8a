"""Scores of which the lower are better, grades, and a log's own tags, on the command line."""

from pathlib import Path

import pandas as pd

from curiopt.data import simulate


def test_a_distance_needs_its_direction(curiopt):
    Path("near.csv").write_text("user,item,distance\nu,a,3\nu,b,1\nu,c,inf\nu,d,2\n")
    command = "rerank near.csv --score-column distance --theta 0 --no-budget"
    assert "--lower-is-better" in curiopt(command).err
    assert curiopt(f"{command} --lower-is-better").lists["item_id"].tolist() == ["b", "d", "a"]


def test_evaluate_reads_grades_and_no_tags_of_the_test_period(curiopt):
    events, items = simulate(users=40, items=300, events=4000)
    events = events.merge(items[["item_id", "tags"]]).sort_values("timestamp", ignore_index=True)
    events.assign(stars=0).to_csv("one.csv", index=False)
    events.assign(tags=events["tags"].where(events.index < 3500, "later")).to_csv("other.csv", index=False)
    runs = {"one": "one.csv", "other": "other.csv", "graded": "one.csv --grade-column stars"}
    for name, given in runs.items():
        assert curiopt(f"evaluate {given} --recommender item-cf -o {name}").code == 0
    one, other, graded = (pd.read_csv(f"{name}/results.csv") for name in runs)
    assert one.equals(other) and one["precision"].all() and not graded["precision"].any()
