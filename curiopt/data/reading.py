"""Events, items and candidates from files."""

from pathlib import Path
from typing import Any

import pandas as pd

from curiopt.data.atomic import PathLike

_NAMES = {"userId": "user_id", "movieId": "item_id", "genres": "tags"}


def _read(path: PathLike, **options: Any) -> pd.DataFrame:
    if Path(path).suffix == ".parquet":
        return pd.read_parquet(path).rename(columns=_NAMES)
    text = dict.fromkeys(["user_id", "item_id", "artist", "tags", *_NAMES], str)
    return pd.read_csv(path, dtype=text, keep_default_na=False, na_values=[""]).rename(columns=_NAMES)


read_events = read_items = read_candidates = _read
