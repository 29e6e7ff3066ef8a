import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import entropy

from curiopt import InputError, metrics
from curiopt.metrics import features

RANDOM = np.random.default_rng(0)
MEMBER = (RANDOM.random((30, 6)) < 0.3) | np.eye(6, dtype=bool)[RANDOM.integers(6, size=30)]
VECTORS = RANDOM.normal(size=(30, 4))
ITEMS = pd.DataFrame(
    {
        "item_id": range(30),
        "tags": ["|".join(map(str, row.nonzero()[0])) for row in MEMBER],
        "vector": list(VECTORS),
    }
).sample(frac=1, random_state=0)
PICKS = [RANDOM.choice(30, size, replace=False) for size in (2, 5, 9)]
PLAYS = [RANDOM.choice(30, size) for size in (1, 40, 7)]
LISTS, PAST = (
    pd.DataFrame(
        [(user, item) for user, own in enumerate(by_user) for item in own], columns=["user_id", "item_id"]
    )
    for by_user in (PICKS, PLAYS)
)


@pytest.mark.parametrize(("column", "matrix"), [("vector", VECTORS), ("tags", MEMBER.astype(float))])
def test_diversity_is_scipys_mean_cosine_distance(column, matrix):
    expected = [pdist(matrix[own[:5]], "cosine").mean() for own in PICKS]
    assert metrics.intra_list_diversity(LISTS, ITEMS, column=column, k=5).tolist() == pytest.approx(expected)
    joined = LISTS.merge(ITEMS, how="left")
    assert metrics.intra_list_diversity(joined, column=column, k=5).tolist() == pytest.approx(expected)


def test_coverage_counts_distinct_groups():
    assert metrics.group_coverage(LISTS, ITEMS).tolist() == [MEMBER[own].any(axis=0).sum() for own in PICKS]


def test_miscalibration_is_the_distance_between_the_two_distributions():
    shares = MEMBER / MEMBER.sum(axis=1, keepdims=True)
    pairs = [
        (shares[had].mean(axis=0), shares[own].mean(axis=0)) for had, own in zip(PLAYS, PICKS, strict=True)
    ]
    assert metrics.miscalibration(LISTS, PAST, ITEMS).tolist() == pytest.approx(
        [abs(p - q).sum() / 2 for p, q in pairs]
    )
    assert metrics.miscalibration(LISTS, PAST, ITEMS, divergence="kl").tolist() == pytest.approx(
        [entropy(p, 0.99 * q + 0.01 * p) for p, q in pairs]
    )
    assert metrics.miscalibration(LISTS, None, ITEMS, target={0: 1.0}).tolist() == pytest.approx(
        [1 - q[0] for _, q in pairs]
    )


def test_an_item_that_nothing_describes_earns_nothing():
    items = pd.DataFrame(
        {"item_id": list("abc"), "tags": ["x", "x", None], "v": [[1.0, 0], [2.0, 0], [0.0, 0]]}
    )
    lists = pd.DataFrame({"user_id": [1, 1, 1, 1, 2, 2], "item_id": list("abczac")})
    for column in ("tags", "v"):
        np.testing.assert_array_equal(metrics.intra_list_diversity(lists, items, column=column), [0, np.nan])
    assert metrics.group_coverage(lists, items).tolist() == [1, 1]
    past = pd.DataFrame({"user_id": [1, 1, 2], "item_id": list("acc")})
    np.testing.assert_array_equal(metrics.miscalibration(lists, past, items), [0.5, np.nan])
    bare = items.assign(tags=None)
    assert metrics.intra_list_diversity(lists, bare).isna().all()
    assert metrics.miscalibration(lists, past, bare).isna().all()
    assert metrics.intra_list_diversity(lists[:0], items).empty


@pytest.mark.parametrize("convert", [pa.Table.from_pandas, pl.from_pandas])
def test_polars_and_arrow_tables_give_the_same_values(convert):
    lists = LISTS.assign(novelty=np.linspace(0, 1, len(LISTS)))
    items = ITEMS.assign(tags=ITEMS["tags"].str.split("|"))
    profiles = pd.DataFrame({"user_id": range(3), "appetite": 0.5})
    for metric, tables, options in [
        (metrics.intra_list_diversity, [lists, items], {"column": "vector"}),
        (metrics.group_coverage, [lists, items], {}),
        (metrics.miscalibration, [lists, PAST, items], {}),
        (metrics.ndcg, [lists, PAST], {"k": 3}),
        (metrics.serendipity, [lists, PAST, PAST], {"k": 3, "expected": 2}),
        (metrics.novelty_fitness, [lists, profiles], {}),
        (metrics.new_share, [lists, PAST], {}),
        (metrics.catalogue_coverage, [lists, PAST], {}),
        (metrics.inter_user_similarity, [lists], {"k": 3}),
    ]:
        np.testing.assert_array_equal(metric(*map(convert, tables), **options), metric(*tables, **options))


def with_vectors(*vectors):
    return metrics.intra_list_diversity(
        pd.DataFrame({"user_id": 1, "item_id": ["a", "b"], "v": vectors}), column="v"
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: with_vectors([1.0, 2.0], [1.0]), "not as long as the others"),
        (lambda: with_vectors([1.0, 2.0], [1.0, np.nan]), "item b is not .* finite"),
        (lambda: with_vectors([1.0, 2.0], "rock"), "holds 'rock'"),
        (lambda: metrics.group_coverage(LISTS, ITEMS, column="vector"), "holds vectors"),
        (lambda: metrics.group_coverage(LISTS), "no tags column"),
        (lambda: metrics.group_coverage(LISTS, ITEMS.assign(item_id=range(100, 130))), "same ids"),
        (lambda: metrics.group_coverage(LISTS, pd.concat([ITEMS, ITEMS[:1]])), "more than once"),
        (lambda: metrics.miscalibration(LISTS, None, ITEMS, target={0: 0.5}), "add up to 0.5"),
        (lambda: metrics.miscalibration(LISTS, None, ITEMS, target={"rok": 1}), "spelling"),
        (lambda: metrics.miscalibration(LISTS, PAST, ITEMS, divergence="js"), "Choose from"),
    ],
)
def test_bad_descriptions_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("texts", [["[1, 0]", "[0.6, 0.8]", ""], ["1.0|0", "0.6|0.8", None]])
def test_vectors_are_read_from_text_as_the_term_reads_them(texts):
    vectors = features.unit_vectors(pd.Series(texts, name="vector")).toarray()
    assert vectors == pytest.approx(np.array([[1, 0], [0.6, 0.8], [0, 0]]))
