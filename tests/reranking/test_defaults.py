"""Small inputs for which the default settings must give the right list, in a batch and live."""

import math
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import curiopt
from curiopt import CurioptWarning, InputError, Reranker, Settings
from curiopt.pipeline import rerank_table
from curiopt.rules import AtLeast, AtMost, Ban, Budget, Exposure, MaxPerGroup, Pin
from curiopt.terms import Calibration, Diversity

PLAIN = {"theta": 0, "c": None}
DECOMPOSED = unicodedata.normalize("NFD", "Björn")


def frame(count=None, **columns):
    """One user's items a, b, c, ..., by falling score."""
    count = count or len(next(iter(columns.values())))
    ids = list("abcdefghijklmnopqrstuvwxyz"[:count])
    return pd.DataFrame({"user_id": "u", "item_id": ids, "score": np.linspace(1, 0.5, count)} | columns)


def listed(table, **options):
    """The list's ids end to end, which a batch and a live call must agree on."""
    batch = curiopt.rerank(table, **PLAIN, **options).lists["item_id"].tolist()
    columns = table.drop(columns=["user_id", "item_id", "score"])
    live = Reranker(None, **PLAIN, **options).rerank_one(
        "u", table["item_id"], table["score"], columns=columns
    )
    assert live.item_ids == batch
    return "".join(batch)


def relevance(scores):
    table = pd.DataFrame({"user_id": "u", "item_id": range(len(scores)), "score": scores})
    return curiopt.rerank(table, k=len(scores), **PLAIN).lists.sort_values("item_id")["relevance"].tolist()


@pytest.mark.parametrize("mask", [-math.inf, float(np.finfo(np.float32).min)])
@pytest.mark.parametrize("step", [1, -1])
def test_a_mask_wins_over_another_row_of_its_item(mask, step):
    table = frame(item_id=["a", "b", "a"], score=[0.9, 0.5, mask])[::step]
    assert listed(table) == "b"
    two_users = pd.concat([table, frame(2).assign(user_id="v")])
    assert curiopt.rerank(two_users, **PLAIN).lists["item_id"].tolist() == ["b", "a", "b"]


@pytest.mark.parametrize("wild", [[-9999], [-1e30], [-9999] * 30, [-9999, -1e30], [1e30], [9999, -9999]])
@pytest.mark.parametrize("scores", [[0.9, 0.8, 0.1], [0.9, 0.9, 0.5, 0.4], list(np.linspace(1.1, 0.9, 20))])
def test_wild_scores_leave_the_others_relevance_as_it_was(scores, wild):
    assert relevance(scores + wild)[: len(scores)] == relevance(scores)


def test_a_wild_score_changes_no_list_and_is_announced():
    table = frame(score=[0.9, 0.8, 0.1, -9999], curiousness=[0.1, 0.2, 0.3, 1.0])
    result = curiopt.rerank(table, k=3, c=None)
    assert result.lists["item_id"].tolist() == ["a", "b", "c"]
    assert "far beyond the others" in result.describe()[-1]


@pytest.mark.parametrize(
    "scores",
    [
        [0.9999, 3e-5, 2e-5, 1e-5],
        [5000, 40, 3, 2, 1],
        [1, 1, 0],
        [0.9, 0.89999, 0.1],
        list(-np.geomspace(1e-6, 30, 50)),
    ],
)
def test_real_scores_keep_their_scale(scores):
    assert relevance(scores) == pytest.approx((np.array(scores) - min(scores)) / np.ptp(scores))


def test_lower_scores_can_be_the_better(tmp_path):
    table = frame(score=[3, 1, math.inf, 2])
    assert listed(table, lower_is_better=True) == "bda"
    Settings(lower_is_better=True).save(tmp_path / "settings.toml")
    assert Settings.load(tmp_path / "settings.toml").lower_is_better is True
    table.rename(columns={"score": "l2_distance"}).to_csv(path := tmp_path / "near.csv", index=False)
    with pytest.raises(InputError, match="lower_is_better=True"):
        curiopt.data.read_candidates(path, score_column="l2_distance")
    assert (
        listed(curiopt.data.read_candidates(path, score_column="l2_distance", lower_is_better=True)) == "bda"
    )


@pytest.mark.parametrize(
    ("cells", "rule", "expected"),
    [
        ([None, True, False], AtMost("adult", 0), "c"),
        (["NA", "yes", "no"], AtMost("adult", 0), "c"),
        ([None, True, False], AtMost("adult", 0, equals=False), "b"),
        ([None, True, False], AtLeast("adult", 1), "b"),
        ([None, True, False], AtLeast("adult", 1, equals=False), "c"),
        ([True, None, None], AtMost("adult", 0), "b"),
        ([True, None, None], AtLeast("adult", 1, equals=False), "b"),
    ],
)
def test_an_empty_cell_is_unknown_unless_it_is_the_way_to_say_false(cells, rule, expected):
    assert listed(frame(adult=cells), k=1, rules=rule) == expected


def test_an_unknown_cell_counts_against_a_rule_across_users():
    result = curiopt.rerank(
        frame(adult=[None, True, False]), k=1, rules=Exposure("adult", at_most=0), **PLAIN
    )
    assert result.lists["item_id"].tolist() == ["c"]


def test_an_item_that_the_table_lacks_is_unknown():
    items, rule = pd.DataFrame({"item_id": ["b", "z"], "adult": [True, False]}), AtMost("adult", 0)
    assert not Reranker(None, items=items, rules=rule, **PLAIN).rerank_one("u", ["a", "b"], [2, 1]).item_ids

    with pytest.warns(CurioptWarning, match="not in the item table"):
        assert (
            rerank_table(frame(2), Settings(rules=(rule,), **PLAIN), {}, items=items).status == "infeasible"
        )


@pytest.mark.parametrize(
    "cells",
    [
        ["['Kite']", "['Kite', 'Owl']"],
        ['["Kite"]', '["Owl","Kite"]'],
        ["['Kite']", "['Owl' 'Kite']"],
        ["('Kite',)", "{'Kite', 'Owl'}"],
        ["{Kite}", '{"Barn Owl",Kite}'],
        ["[Kite]", "[Owl, Kite]"],
        ["[np.str_('Kite')]", "array(['Kite', 'Owl'], dtype=object)"],
        ["Red Kite", "red\u00a0kite "],
        ["Björn", DECOMPOSED],
        ["STRASSE", "Straße"],
    ],
)
def test_cells_that_name_one_group_in_different_ways(cells):
    assert listed(frame(artists=[*cells, "Wren"]), k=2, rules=MaxPerGroup("artists", 1)) == "ac"


def test_labels_are_matched_without_case_and_ids_as_they_are():
    table = frame(
        artist=["Red Kite", "red kite", "Wren"], seller_id=["aB", "Ab", "c"], item_id=["a", "A", "c"]
    )
    lines = curiopt.rerank(table, k=2, rules=MaxPerGroup("artist", 1), **PLAIN).describe()
    assert "'Red Kite' and 'red kite' in artist" in lines[-1]
    assert listed(table, k=1, rules=AtMost("artist", 0, equals="RED KITE")) == "c"
    assert listed(table, k=1, terms=Calibration("artist", 5, {"WREN": 1})) == "c"
    assert listed(table, k=2, rules=[MaxPerGroup("seller_id", 1), MaxPerGroup("item_id", 1)]) == "aA"


@pytest.mark.parametrize(
    "form",
    [
        "[np.float32({}.0), np.float32({}.0)]".format,
        "{{{}.0,{}.0}}".format,
        "{{{},{}}}".format,
        "array([{}., {}.], dtype=float32)".format,
        "tensor([{}., {}.], device='cuda:0', grad_fn=<SelectBackward0>)".format,
        "tf.Tensor([{}. {}.], shape=(2,), dtype=float32)".format,
        lambda *entries: np.array(entries, bool),
        lambda *entries: str(np.array(entries, bool)),
        lambda *entries: sparse.csr_array([entries]),
    ],
)
def test_vectors_in_any_form(form):
    table = frame(vector=[form(1, 0), form(1, 0), form(0, 1)])
    assert listed(table, k=2, terms=Diversity("vector", 1)) == "ac"


@pytest.mark.parametrize("cell", [{0: 1.0}, "{'x': 0.5}", "(5,[0,2],[1.0,3.0])", "tensor([0.1, ..., 0.2])"])
def test_vectors_that_do_not_give_every_entry_are_refused(cell):
    with pytest.raises(InputError, match="no list of numbers"):
        listed(frame(vector=[cell, cell]), terms=Diversity("vector", 1))


@pytest.mark.parametrize("seed", range(6))
def test_a_value_means_the_same_from_every_source(seed, tmp_path):
    rng, count = np.random.default_rng(seed), 14

    def draw(*cells):
        return [cells[place] for place in rng.integers(len(cells), size=count)]

    columns = {
        "label": draw("Björn", DECOMPOSED, "BJÖRN", "Kite", " kite", "Owl", "Wren", None),
        "bands": draw(["x"], ["X", "y"], ["y", "z"], ["w"], [], None),
        "adult": draw(True, False, False, None),
        "price": draw(1, 2, 5, None),
        "vector": (rng.random((count, 4)) < 0.5).tolist() if seed % 2 else rng.random((count, 4)).tolist(),
    }
    rules = [
        MaxPerGroup("label", 1),
        MaxPerGroup("bands", 2),
        AtMost("adult", 1),
        Budget("price", 12, missing=3),
    ]
    options = {"k": 5, "rules": rules, "terms": Diversity("vector", 0.5), **PLAIN}
    table = frame(score=rng.random(count), **columns)
    ids, scores, arrow = table["item_id"].tolist(), table["score"].tolist(), pa.Table.from_pandas(table)
    table.to_csv(tmp_path / "c.csv", index=False)
    table.to_parquet(tmp_path / "c.parquet")
    table.to_json(tmp_path / "c.jsonl", orient="records", lines=True, double_precision=15)
    files = [curiopt.data.read_candidates(path) for path in tmp_path.iterdir()]
    tables = [table, arrow, pl.from_arrow(arrow), arrow.to_pandas(types_mapper=pd.ArrowDtype), *files]
    lists = [curiopt.rerank(source, **options).lists["item_id"].tolist() for source in tables]
    for source in (columns, table, arrow, pl.from_arrow(arrow)):
        given = {name: source[name] for name in columns}
        lists.append(Reranker(None, **options).rerank_one("u", ids, scores, columns=given).item_ids)
    stocked = Reranker(None, items=table[["item_id", *columns]], **options)
    lists.append(stocked.rerank_one("u", ids, scores).item_ids)
    assert lists[0]
    assert lists == [lists[0]] * len(lists)


def test_a_reranker_uses_the_score_of_a_subclass():
    class Contrary(curiopt.CuriosityModel):
        def score(self, candidates, **options):
            scored = super().score(candidates, **options)
            return scored.assign(curiousness=1 - scored["score"])

    events, items = curiopt.data.simulate(users=5, items=50, events=400)
    model, user, ids = Contrary().fit(events, items), events["user_id"][0], items["item_id"][:4].tolist()
    live = Reranker(model, k=2, theta=1, c=None).rerank_one(user, ids, [0.9, 0.8, 0.2, 0.1])
    assert live.item_ids == [ids[3], ids[2]]


def test_a_list_is_shortened_unless_an_old_settings_file_says_otherwise(tmp_path):
    assert listed(frame(artist=list("xxyy")), k=3, rules=MaxPerGroup("artist", 1)) == "ac"
    (path := tmp_path / "settings.toml").write_text("version = 1\nk = 3\n")
    assert Settings.load(path).for_log_chances() == Settings(k=3, on_conflict="skip")
    Settings(k=3).save(path)
    assert Settings.load(path).for_log_chances() == Settings(k=3, theta=0.305, relevance="exp")
    assert Settings(theta=0.5, relevance="minmax").for_log_chances() == Settings()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("pin", [Pin("a"), Pin("a", at=2), Pin({"u": ["a", "b"]})])
@pytest.mark.parametrize("first", [0, 1])
def test_a_pin_that_was_shown_is_met(pin, first):
    table, shown = frame(4)[first:], frame(1).assign(rank=1)
    assert curiopt.rerank(table, k=2, rules=pin, shown=shown, **PLAIN).lists["item_id"].tolist() == ["b", "c"]
    live = Reranker(None, k=2, rules=pin, **PLAIN).rerank_one(
        "u", table["item_id"], table["score"], shown=["a"]
    )
    assert live.item_ids == ["b", "c"]


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ([Pin("a", at=5)], "bca"),
        ([Pin("a", at=7), Pin("b", at=5)], "cba"),
        ([Pin("a", at=3), Pin("b", at=5)], "cba"),
        ([Pin("a", at=3), MaxPerGroup("artist", 1)], "ba"),
        ([AtLeast("new", 1, ranks=[8])], "abc"),
        ([AtLeast("new", 2, ranks=[1, 8])], "cab"),
    ],
)
def test_a_rank_past_the_end_asks_for_nothing_and_a_pinned_item_goes_last(rules, expected):
    assert listed(frame(new=[False, False, True], artist=list("xyy")), rules=rules) == expected


def test_only_a_rank_above_the_configured_k_is_an_error():
    reranker = Reranker(None, rules=Pin("a", at=9), **PLAIN)
    assert reranker.rerank_one("u", list("abc"), [3, 2, 1], k=2).item_ids == ["b", "a"]
    with pytest.raises(InputError, match="names rank 11"):
        reranker.rerank_one("u", list("abc"), [3, 2, 1], k=2, rules=[Pin("b", at=11)])


def test_a_user_whose_every_candidate_is_banned_has_no_list():
    ban = Ban(["a", "b"])
    result = curiopt.rerank(frame(2), rules=ban, **PLAIN)
    assert (result.status, result.summary["conflict"].item()) == ("infeasible", ban.name)
    assert Reranker(None, rules=ban, **PLAIN).rerank_one("u", ["a", "b"], [2, 1]).status == "infeasible"
    assert curiopt.rerank(frame(score=[-math.inf]), **PLAIN).status == "infeasible"


@pytest.mark.parametrize(
    "part",
    [
        {"rules": AtMost("tags", 0, equals=["rock", "jaz"])},
        {"rules": Ban("jaz")},
        {"terms": Calibration("tags", 1, {"jaz": 1})},
    ],
)
def test_a_reranker_warns_of_a_value_that_its_item_table_lacks(part):
    items = pd.DataFrame({"item_id": ["a", "b"], "tags": ["Rock", "jazz"]})
    with pytest.warns(CurioptWarning, match="item table lacks jaz. "):
        Reranker(None, items=items, **part, **PLAIN)
