import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from curiopt import CuriosityModel, InputError
from curiopt.curiosity import WundtCurve
from curiopt.curiosity.moments import mean_and_variance, totals_of
from curiopt.data import simulate
from tests.curiosity.equations import DAY, START, event_frame, item_frame, random_log

stimuli = st.lists(st.floats(0, 1), min_size=1, max_size=40)


def sample(alpha, beta):
    return stats.beta.ppf((np.arange(4000) + 0.5) / 4000, alpha, beta)


def test_a_clear_peak_is_the_beta_of_the_same_moments_and_atp_is_its_mode():
    values = np.random.default_rng(0).beta(3, 7, 500)
    curve = WundtCurve.fit(values)
    fitted = stats.beta(curve.alpha, curve.beta)
    assert (fitted.mean(), fitted.var()) == pytest.approx((values.mean(), values.var()), rel=1e-12)
    grid = np.linspace(0, 1, 20_001)
    density = fitted.pdf(grid)
    assert curve.atp == pytest.approx(grid[density.argmax()], abs=1e-4)
    np.testing.assert_allclose(curve(grid), density / density.max(), atol=1e-7)


@pytest.mark.parametrize(
    ("alpha", "beta", "shape"),
    [
        (3, 0.6, "rising"),
        (0.6, 3, "falling"),
        (0.3, 0.5, "u-shaped"),
        (1.02, 4, "peaked"),
        (4, 1.4, "peaked"),
    ],
)
def test_a_curve_without_a_clear_peak_gets_one_at_the_appetite(alpha, beta, shape):
    curve = WundtCurve.fit(sample(alpha, beta))
    assert curve.shape == shape
    assert (curve.raw_alpha, curve.raw_beta) == pytest.approx((alpha, beta), rel=0.01)
    assert curve.atp == pytest.approx(alpha / (alpha + beta), abs=1e-3)
    assert curve.alpha + curve.beta - 2 == pytest.approx(max(alpha + beta, 2), rel=0.01)


@given(stimuli)
def test_any_stimuli_give_a_usable_curve(values):
    curve = WundtCurve.fit(values)
    heights = curve([0, 1e-300, *values, 1])
    assert ((heights >= 0) & (heights <= 1)).all()
    assert 0 < curve.atp <= 1
    assert curve(curve.atp) == pytest.approx(1)


@pytest.mark.parametrize("value", [0, 0.1, 1 / 3, 1])
def test_stimuli_that_never_vary_give_a_flat_curve(value):
    curve = WundtCurve.fit([value] * 1001)
    assert (curve.shape, curve.atp, curve([0, 0.5, 1]).tolist()) == ("none", 1, [1, 1, 1])


@pytest.mark.parametrize(
    ("values", "cause"), [([], "empty"), ([0.5, 2], r"\[1\] is 2"), ([np.nan], "is nan"), (["x"], "numbers")]
)
def test_bad_stimuli_are_named(values, cause):
    with pytest.raises(InputError, match=cause):
        WundtCurve.fit(values)


@given(stimuli, st.randoms(use_true_random=False))
def test_totals_are_the_same_in_any_order_and_partition(values, rng):
    whole = totals_of(np.array(values), np.array([0]), np.array([len(values)]))
    cuts = np.array([0, *sorted(rng.randint(0, len(values)) for _ in range(3)), len(values)])
    parts = totals_of(np.array(rng.sample(values, len(values))), cuts[:-1], cuts[1:])
    assert (parts.sum(axis=0) == whole[0]).all()
    np.testing.assert_allclose(
        np.ravel(mean_and_variance(whole)), [np.mean(values), np.var(values)], atol=1e-15
    )


@pytest.mark.parametrize("period", [None, (START + 10 * DAY, START + 30 * DAY), (None, START + 30 * DAY)])
def test_profiles_are_fitted_to_the_later_half_or_the_period(period, any_block_size):
    rows, catalogue = random_log(2, events=200)
    model = CuriosityModel().fit(event_frame(rows), item_frame(catalogue), period=period)
    events = model.event_novelty().assign(seconds=lambda table: table["timestamp"].astype("int64") // 10**6)
    for profile in model.profiles.itertuples():
        own = events[events["user_id"] == profile.user_id]
        start, end = period or (own["seconds"].iloc[len(own) // 2], np.inf)
        chosen = own["seconds"].between(start or 0, end, inclusive="left")
        assert own["fitted"].tolist() == chosen.tolist()
        assert profile.events == chosen.sum()
        curve = WundtCurve.fit(own["novelty"][chosen])
        assert all(getattr(profile, name) == value for name, value in vars(curve).items())
        assert (own["curiousness"] == curve(own["novelty"])).all()
        scores = model.score_one(profile.user_id, range(14))
        assert (scores.curiousness == curve(scores.novelty)).all()
        assert model.event_novelty(profile.user_id)["novelty"].tolist() == own["novelty"].tolist()
    assert model.population == WundtCurve.fit(events["novelty"][events["fitted"]])


def test_few_events_no_variance_and_no_events_take_the_populations_curve():
    rows, _ = random_log(2, users=1, events=200)
    rows += [("few", item, START + item * DAY) for item in (1, 2, 3)] + [("few", 1, START + 9 * DAY)]
    rows += [("explorer", item, START + item * DAY) for item in range(40)]
    rows += [("gone", 1, START - DAY)]
    model = CuriosityModel().fit(event_frame(rows), period=(START, None))
    profiles = model.profiles.set_index("user_id")
    assert list(model.profiles.columns) == [
        *("user_id", "events", "appetite", "raw_alpha", "raw_beta"),
        *("curve_shape", "alpha", "beta", "curve_source", "atp"),
    ]
    borrowers = profiles[profiles["curve_source"] == "population"]
    assert borrowers.index.tolist() == ["explorer", "few", "gone"]
    assert borrowers["events"].tolist() == [40, 4, 0]
    assert (borrowers["atp"] == model.population.atp).all()
    assert borrowers["appetite"][["explorer", "gone"]].tolist() == [1, model.population.appetite]


def test_simulated_curious_listeners_have_the_larger_appetite():
    profiles = CuriosityModel().fit(*simulate()).profiles
    appetite = profiles.groupby(profiles["user_id"].str.startswith("curious"))["appetite"]
    assert appetite.min()[True] > appetite.max()[False]


def test_shapes_under_the_papers_windows(real_data):
    """Few listeners have the peak that the paper assumes, which is why the other curves need a rule."""
    events = pd.read_parquet(real_data / "lastfm-1k/events.parquet")
    start, end = events["timestamp"].quantile([0.6, 0.7])
    model = CuriosityModel(window_records=len(events) // 10, min_events=30)
    model.fit(events, pd.read_csv(real_data / "lastfm-1k/items.csv"), period=(start, end))
    shares = model.profiles.query("events >= 30")["curve_shape"].value_counts(normalize=True)
    assert shares[["peaked", "rising", "falling", "u-shaped"]].tolist() == pytest.approx(
        [0.16, 0.42, 0.20, 0.22], abs=0.02
    )
