import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from curiopt import models
from curiopt.data.log import as_log
from curiopt.models import top_n
from curiopt.models.seen import Seen
from tests.models.cases import log_of

SEEN = Seen.of(as_log(log_of({0: range(7), 1: [2, 5, 6], 2: [5]})))
LISTENERS = [1, 1, 2, 1, 1, 3, 2]
SCORES = st.sampled_from([0.0, -0.0, 1.0, -1.0, -np.inf]) | st.floats(width=32, allow_nan=False)


@given(arrays(np.float32, (3, 7), elements=SCORES), st.integers(1, 7))
def test_the_best_are_those_of_a_sort_by_score_then_popularity_then_id(scores, n):
    lists = top_n.best_of_dense(scores, SEEN, n)
    for row, items, kept in zip(scores, *lists, strict=True):
        expected = sorted(range(7), key=lambda item, row=row: (-row[item], -LISTENERS[item], item))[:n]
        assert items.tolist() == expected
        assert kept.tolist() == row[expected].tolist()


@pytest.mark.parametrize(
    "model",
    [models.SPR(factors=2, epochs=1), models.ItemCF(), models.Blend(models=["replay", "item-cf"])],
    ids=lambda model: model.name,
)
def test_lists_never_need_a_users_by_items_matrix(model, monkeypatch):
    size = 5000
    model.fit(pd.DataFrame({"user_id": np.arange(2 * size) // 2, "item_id": np.arange(1, 2 * size + 1) // 2}))
    model.recommend([0])
    monkeypatch.setattr(top_n, "BLOCK_CELLS", 200_000)
    tracemalloc.start()
    lists = model.recommend(n=3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(lists) == 3 * size
    assert peak < size * size * 4 / 10
