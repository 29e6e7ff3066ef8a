"""Terms, from their definitions in plain Python, with rules and against brute force."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import curiopt
from curiopt import InputError, Reranker, Settings
from curiopt import rules as r
from curiopt import terms as t
from tests.reranking import plain

pytestmark = pytest.mark.filterwarnings("ignore:.*matches no candidate")
SCORES_ONLY = {"theta": 0, "c": None}
TERMS = {
    "bonus": [t.Bonus("minutes", -0.1)],
    "coverage": [t.Coverage("artist", 0.4)],
    "decay": [t.Coverage("tags", 0.3, 0.5)],
    "target": [t.Calibration("tags", 0.8, {"x": 0.5, "z": 0.3, "absent": 0.2})],
    "history": [t.Calibration("tags", 1)],
    "linear": [t.Bonus("tail", 0.2), t.Coverage("tags", 0.2), t.Calibration("artist", 0.5)],
    "vectors": [t.Diversity("vector", 1)],
    "tags": [t.Diversity("tags", 2)],
    "all": [
        t.Diversity("vector", 0.5),
        t.Diversity("tags", 0.5),
        t.Coverage("artist", 0.2),
        t.Calibration("tags", 0.3),
    ],
}


def mix_of(items, column):
    counts = Counter()
    for item in items:
        counts.update({name: 1 / len(plain.names(item[column])) for name in plain.names(item[column])})
    return counts


def part(term, listed, history):
    match term:
        case t.Bonus():
            return term.weight * plain.total(listed, term.column)
        case t.Coverage():
            counts = Counter(name for item in listed for name in plain.names(item[term.column]))
            return term.weight * sum(term.decay**j for count in counts.values() for j in range(count))
        case t.Calibration():
            target, counts = term.target or mix_of(history, term.column), mix_of(listed, term.column)
            shares = {name: share / sum(target.values()) for name, share in target.items()}
            return -term.weight * sum(
                max(0, len(listed) * share - counts[name]) for name, share in shares.items()
            )
    distances = [
        1 - plain.cosine(a[term.column], b[term.column]) for a, b in itertools.combinations(listed, 2)
    ]
    return term.weight * len(listed) * np.mean(distances) if distances else 0


def table(seed):
    frame = plain.table(seed, most=9)
    vectors = np.random.default_rng(seed).normal(size=(10, 3)).round(0).tolist()
    return frame.assign(vector=[vectors[item] for item in frame["item_id"]])


@pytest.mark.parametrize("terms", TERMS.values(), ids=TERMS)
def test_against_brute_force_with_rules(terms):
    served = 0
    for seed in range(20):
        frame, rules, k = table(seed), plain.random_rules(seed)[:2], [4, 3, 1][seed % 3]
        history = frame[frame["user_id"] > 0].sample(12, replace=True, random_state=seed)
        result = curiopt.rerank(frame, k=k, rules=rules, terms=terms, history=history, on_conflict="skip")
        summary = result.summary.set_index("user_id")
        for user, offers in plain.offers_by_user(frame, 0.5).items():
            row, past = summary.loc[user], history[history["user_id"] == user].to_dict("records")
            lists = plain.allowed(offers, rules, plain.length(offers, rules, k), row["budget"])
            assert row["status"] == ("optimal" if lists else "infeasible")
            if lists:
                listed, served = plain.listed_for(result, user, offers), served + 1
                values = [
                    plain.total(each, "value") + sum(part(term, each, past) for term in terms)
                    for each in lists
                ]
                parts = [part(term, listed, past) for term in terms]
                assert (
                    row["objective"]
                    == pytest.approx(max(values))
                    == plain.total(listed, "value") + sum(parts)
                )
                assert [row[term.name] for term in terms] == pytest.approx(parts)
    assert served > 40


@pytest.mark.parametrize("name", ["linear", "all"])
def test_a_request_gets_the_batch_result(name):
    events, items = curiopt.data.simulate(users=8, items=60, events=600)
    items = items.assign(
        tail=items["item_id"] > 30, vector=np.random.default_rng(0).normal(size=(60, 4)).tolist()
    )
    curiosity, candidates = (
        curiopt.CuriosityModel().fit(events, items),
        curiopt.models.Popularity().fit(events),
    )
    candidates = candidates.recommend(n=20, exclude_seen=False)
    options = {"k": 5, "terms": TERMS[name], "rules": [r.MaxPerGroup("artist", 1, window=2)]}
    batch = curiopt.rerank(curiosity.score(candidates), history=curiosity, **options)
    from_table = curiopt.rerank(curiosity.score(candidates), history=events.merge(items), **options)
    assert batch.objective == pytest.approx(from_table.objective)
    reranker, summary = Reranker(curiosity, **options), batch.summary.set_index("user_id")
    for user, rows in candidates.groupby("user_id"):
        live = reranker.rerank_one(user, rows["item_id"], rows["score"])
        assert live.item_ids == batch.lists.loc[batch.lists["user_id"] == user, "item_id"].tolist()
        assert live.terms == pytest.approx(summary.loc[user, list(live.terms)].to_dict())


def with_vectors(vectors, **options):
    frame = pd.DataFrame({"user_id": "u", "item_id": list("abc"), "score": [3, 2.9, 1], "vector": vectors})
    return "".join(
        curiopt.rerank(frame, k=2, terms=t.Diversity("vector", 1, **options), **SCORES_ONLY).lists["item_id"]
    )


def test_vectors_may_be_lists_text_or_one_array():
    vectors = [[1e200, 0], [1e-200, 0], [0, 1]]
    assert with_vectors(vectors) == with_vectors(list(map(str, vectors))) == "ac"
    reranker = Reranker(None, k=2, terms=t.Diversity("vector", 1), **SCORES_ONLY)
    assert reranker.rerank_one(
        "u", list("abc"), [3, 2.9, 1], columns={"vector": np.array(vectors)}
    ).item_ids == ["a", "c"]


@pytest.mark.parametrize(
    "cells",
    [
        ["0.5|0", "1|0", "0|1"],
        ["1|0", "1|0", "0|0.5"],
        ["1|0|0", "1|0|0", "0|0|1"],
        ["[ 1. -0.\n 0.]", "[2.e-01 0. 0.]", "[0. 0. 1.]"],
        ["3|17", "17|3", "4"],
        ["1.5|rock", "rock|1.5", "2.5"],
    ],
)
def test_text_is_a_vector_unless_it_can_be_tags(cells):
    assert with_vectors(cells) == "ac"


def test_a_zero_vector_is_unlike_all_others_and_a_missing_one_may_be_taken_for_it():
    assert (
        with_vectors([[1, 0], [0, 0], [0, 1]]) == with_vectors([[1, 0], None, [0, 1]], missing="zero") == "ab"
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: with_vectors([[1, 0], None, [0, 1]]), "item b has no vector"),
        (lambda: with_vectors([[1, 0], [1, 0], [0, 1, 0]]), "vector of item c is not as long"),
        (lambda: with_vectors([[1, 0], [1, math.nan], [0, 1]]), "vector of item b .* not finite"),
        (lambda: with_vectors(["[1. ... 0.]"] * 3), "no list of numbers"),
        (lambda: t.Diversity("vector", -1), "Diversity: weight is -1"),
        (lambda: t.Coverage("artist", 1, 1.5), "decay is 1.5"),
        (lambda: t.Calibration("tags", 1, {"a": 0.5, "b": 0.3}), "add up to 0.8"),
        (
            lambda: curiopt.rerank(table(0), terms=t.Calibration("tags", 1)),
            "Give target=, or a curiosity model",
        ),
        (lambda: curiopt.rerank(table(0), terms=r.Ban(1)), "not a term"),
    ],
)
def test_a_bad_term_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_diversity_refuses_too_many_candidates_at_once():
    frame = pd.DataFrame({"user_id": "u", "item_id": range(5001), "score": 1.0, "tags": "a"})
    with pytest.raises(InputError, match="user u has 5,001 candidates, above this term's limit of 5,000"):
        curiopt.rerank(frame, terms=t.Diversity("tags", 1), **SCORES_ONLY)


def test_every_term_survives_the_settings_file(tmp_path):
    settings = Settings(
        terms=[term for terms in TERMS.values() for term in terms], relevance="rank", on_conflict="shorten"
    )
    settings.save(tmp_path / "s.toml")
    assert Settings.load(tmp_path / "s.toml") == settings


@dataclass(frozen=True, repr=False)
class Squared(t.Term):
    per_item = True

    def contribution(self, candidates, k):
        return t.Contribution(self.weight * candidates.numbers(self.column, None) ** 2)


@dataclass(frozen=True, repr=False)
class MeanAtMost(r.ListRule):
    column: str
    mean: float

    def constraints(self, candidates, k):
        return [r.Constraint(self.mean * k, candidates.numbers(self.column, None))]


def test_a_rule_and_a_term_of_ones_own(tmp_path):
    frame = table(3).assign(squared=lambda frame: frame["minutes"] ** 2)
    frame = frame[frame.groupby("user_id")["item_id"].transform("size") >= 3]
    own = curiopt.rerank(
        frame, k=3, rules=MeanAtMost("minutes", 3), terms=Squared("minutes", 0.1), on_conflict="skip"
    )
    built_in = curiopt.rerank(
        frame, k=3, rules=r.Budget("minutes", 9), terms=t.Bonus("squared", 0.1), on_conflict="skip"
    )
    pd.testing.assert_frame_equal(own.lists, built_in.lists)
    with pytest.raises(InputError, match="a rule of your own, which a settings file cannot hold"):
        Settings(rules=MeanAtMost("minutes", 3)).save(tmp_path / "s.toml")


TWO = pd.DataFrame(
    {"user_id": "u", "item_id": ["a", "b"], "score": [2, 1], "tags": ["jazz", "rock"], "minutes": [3.5, 4.0]}
)


def test_a_target_that_names_no_group_earns_a_warning():
    with pytest.warns(curiopt.CurioptWarning, match="Calibration.* matches no candidate"):
        curiopt.rerank(TWO, k=1, theta=0, c=None, terms=t.Calibration("tags", 1, {"jaz": 0.5, "pop": 0.5}))


def test_a_history_without_the_column_is_named():
    with pytest.raises(InputError, match="in the history, no tags column"):
        curiopt.rerank(TWO, theta=0, c=None, terms=t.Calibration("tags", 1), history=TWO[["user_id"]])


def test_a_column_of_fractions_is_neither_vectors_nor_tags():
    with pytest.raises(InputError, match="minutes cannot be used: each cell is one number"):
        curiopt.rerank(TWO, theta=0, c=None, terms=t.Diversity("minutes", 1))


@pytest.mark.parametrize(("groups", "per_item"), [(16, 1), (400, 3)])
def test_calibration_to_fractional_or_rare_shares_is_proved_with_little_work(groups, per_item):
    rng = np.random.default_rng(0)
    tags = [
        "|".join(f"g{group}" for group in rng.choice(groups, per_item, replace=False)) for _ in range(200)
    ]
    frame = pd.DataFrame({"user_id": 0, "item_id": range(200), "score": rng.random(200), "tags": tags})
    target = {f"g{group}": share for group, share in enumerate(rng.dirichlet(np.full(groups, 5.0)))}
    terms = [t.Calibration("tags", 2, target)]
    assert curiopt.rerank(frame, k=20, terms=terms, work_limit=0.001, **SCORES_ONLY).status == "optimal"


def test_a_term_of_your_own_can_charge_for_groups_in_some_ranks():
    class Repeats(curiopt.terms.Term):
        def contribution(self, candidates, k):
            variant = curiopt.rules.Variant(penalty=self.weight, ranks=(0, 1))
            row = curiopt.rules.Constraint(
                1.0, groups=candidates.columns.groups(self.column), variants=(variant,)
            )
            return curiopt.terms.Contribution(np.zeros(len(candidates.relevance)), (row,))

    ranked = pd.DataFrame({"user_id": "u", "item_id": list("abc"), "score": [3, 2, 1], "brand": list("xxy")})
    result = curiopt.rerank(ranked, k=3, theta=0, c=None, terms=[Repeats("brand", 1)])
    assert result.lists["item_id"].tolist() == ["a", "c", "b"]
