"""A log of events as contiguous arrays, converted once and shared by every stage."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt.data.cleaning.dates import table_times
from curiopt.data.cleaning.values import cleaned, rounded
from curiopt.data.ids import ROUNDED, Codes, Vocabulary, encode
from curiopt.data.tables import ArrowStream, as_frame, finite_column, require_columns, spelling_in
from curiopt.data.times import Times
from curiopt.errors import InputError


@dataclass(frozen=True, eq=False)
class Log:
    """Events in the order given. Every id in `users` and `items` has at least one event."""

    users: Vocabulary
    items: Vocabulary
    user: Codes
    item: Codes
    time: Times | None
    rating: NDArray[np.float64] | None
    stimulus: NDArray[np.float64] | None = None

    def __len__(self) -> int:
        return len(self.user)

    def require_times(self, purpose: str) -> Times:
        """The events' times, or an error that says what needs them."""
        if self.time is None:
            raise InputError(f"events: no timestamp column, and {purpose} needs the time of each event.")
        return self.time

    def take(self, keep: NDArray[np.bool_]) -> "Log":
        """The kept events as a log of their own, which knows no id that only the others hold."""
        user, users = _renumber(self.user[keep], self.users)
        item, items = _renumber(self.item[keep], self.items)
        time = None if self.time is None else self.time[keep]
        numbers = (None if column is None else column[keep] for column in (self.rating, self.stimulus))
        return Log(users, items, user, item, time, *numbers)


Events = pd.DataFrame | ArrowStream | Log


def as_log(events: Events, stimulus: str | None = None) -> Log:
    """Convert a table of user_id, item_id [, timestamp] [, rating] [, that column]. A `Log` passes through."""
    if isinstance(events, Log):
        return events
    events = as_frame(events, "events")
    require_columns(events, ["user_id", "item_id"], "events")
    if events.empty:
        raise InputError("events has no rows.")
    user, users = _ids(events["user_id"], "events: user_id")
    item, items = _ids(events["item_id"], "events: item_id")
    time = table_times(events["timestamp"], "events") if "timestamp" in events else None
    rating = finite_column(events, "rating", "events") if "rating" in events else None
    own = finite_column(events, name, "events") if (name := spelling_in(events, stimulus)) else None
    return Log(users, items, user, item, time, rating, own)


def _ids(column: pd.Series, name: str) -> tuple[Codes, Vocabulary]:
    """`encode`, refusing the texts that are no ids in a file either."""
    codes, vocabulary = encode(column, name)
    if vocabulary.ids.dtype.kind in "OU":
        texts = pd.Series(vocabulary.ids).astype(str).astype("string[pyarrow]")
        if (gaps := (cleaned(texts, is_id=True) == "").to_numpy(dtype=bool)).any():
            row = int(gaps[codes].argmax())
            raise InputError(
                f"{name} is missing in row {row} ({column.iloc[row]!r}). Fill or drop such rows."
            )
        if (faulty := rounded(texts)).any():
            raise InputError(f"{name} holds {texts[faulty].iloc[0]}, {ROUNDED}")
    return codes, vocabulary


def _renumber(codes: Codes, vocabulary: Vocabulary) -> tuple[Codes, Vocabulary]:
    used = np.zeros(len(vocabulary), dtype=bool)
    used[codes] = True
    return (np.cumsum(used, dtype=np.int32) - 1)[codes], Vocabulary(vocabulary.ids[used])
