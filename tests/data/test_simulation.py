import pandas as pd
import pytest

from curiopt import InputError
from curiopt.data import simulate


def test_the_seed_decides_the_log():
    pd.testing.assert_frame_equal(simulate(seed=1)[0], simulate(seed=1)[0])
    assert not simulate(seed=1)[0].equals(simulate(seed=2)[0])


@pytest.mark.parametrize(
    ("users", "items", "events"), [(1, 1, 1), (3, 23, 500), (50, 7, 50), (20, 1500, 1_100_000)]
)
def test_sizes_and_order(users, items, events):
    log, table = simulate(users=users, items=items, events=events)
    assert (len(log), log["user_id"].nunique(), len(table)) == (events, users, items)
    assert log["item_id"].isin(table["item_id"]).all()
    assert log.groupby("user_id")["timestamp"].is_monotonic_increasing.all()


def test_every_cautious_listener_repeats_more_than_every_curious_one():
    log, _ = simulate()
    repeats = log.duplicated(["user_id", "item_id"]).groupby(log["user_id"]).mean()
    assert repeats.filter(like="cautious").min() > repeats.filter(like="curious").max()


def test_every_user_needs_an_event():
    with pytest.raises(InputError, match="3 events of 4 users"):
        simulate(users=4, events=3)
