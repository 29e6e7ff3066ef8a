import numpy as np
import pandas as pd
import pytest

from curiopt import InputError
from curiopt.data.ids import encode
from curiopt.data.log import as_log


@pytest.mark.parametrize("dtype", ["int32", "float64", "str", "category"])
def test_codes_follow_the_ids_whatever_their_type(dtype):
    codes, known = encode(pd.Series([10, 9, 10, 1]).astype(dtype), "ids")
    assert codes.tolist() == [2, 1, 2, 0]
    assert known.codes([1, "1", 1.0, "01", 5]).tolist() == [0, 0, 0, -1, -1]


def test_text_ids_that_only_look_alike_stay_apart():
    assert len(encode(["7", "007", "a-b", "a_b"], "ids")[1]) == 4


def test_a_missing_id_is_named():
    with pytest.raises(InputError, match="user_id is missing in row 1"):
        as_log(pd.DataFrame({"user_id": ["a", None], "item_id": [1, 2]}))


def test_part_of_a_log_knows_nothing_of_the_rest():
    log = as_log(pd.DataFrame({"user_id": ["a", "b", "c"], "item_id": [3, 2, 1]}))
    part = log.take(np.array([True, False, True]))
    assert (part.users.ids.tolist(), part.items.ids[part.item].tolist()) == (["a", "c"], [3, 1])
