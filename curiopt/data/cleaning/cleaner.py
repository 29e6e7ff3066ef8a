"""The steps from a file's cells to events, items or candidates.

One process cleans the whole file at once, and a cluster cleans it in pieces. Either way the steps only count
what they leave out, in `Notes`, and `Cleaner.tell` reports the totals.
"""

import logging
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from curiopt.data.cleaning import values
from curiopt.data.cleaning.dates import TimeOptions, read_times
from curiopt.data.cleaning.filters import Condition, Mask
from curiopt.data.cleaning.item_table import as_tags
from curiopt.data.columns import IDS, IGNORE, PANDAS_INDEX, WORDS, Wanted, column_named, listing, untyped
from curiopt.data.formats.cells import Cells
from curiopt.data.ids import encode, id_text
from curiopt.errors import CurioptWarning, InputError

Kind = Literal["events", "items", "candidates"]

ONE_USER = "user"  # The id of the user of a file that is one person's.

_STIMULI = ("novelty", "curiousness", "atp")
_ROLES = {
    "events": ("user_id", "item_id", "timestamp", "rating", "artist", "tags"),
    "items": ("item_id", "artist", "tags"),
    "candidates": ("user_id", "item_id", "score", *_STIMULI, "artist", "tags"),
}
_NO_FLAGS: dict[str, str | None] = dict.fromkeys(f"--{role}-column" for role in _STIMULI)
_ITEM_FLAGS = {
    **{f"--{option}": f"--items-{option}" for option in ("header", "sheet", "encoding", "delimiter")},
    "--item-column": "--items-id-column",
    "--where": None,
}
_INCOMPLETE = "incomplete"


@dataclass(frozen=True, kw_only=True)
class Options:
    """The arguments of `curiopt.data`'s readers that say what to take from a file.

    `flags` holds each flag that has another name for this file, or None where it has none.
    """

    user_column: str | None = None
    item_column: str | None = None
    time_column: str | None = None
    rating_column: str | None = None
    score_column: str | None = None
    lower_is_better: bool | None = None
    artist_column: str | None = None
    tags_column: str | None = None
    tag_separator: str | None = None
    date_format: str | None = None
    time_unit: str | None = None
    time_zone: str | None = None
    need_times: bool = False
    where: str | Sequence[str] = ()
    exclude_items: Iterable[object] = ()
    columns: str | Iterable[str] | None = None
    flags: Mapping[str, str | None] = field(default_factory=dict)


@dataclass
class Notes:
    """What cleaning found, to be added up over the pieces of a file and told once."""

    rows: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    gaps: Counter[str] = field(default_factory=Counter)
    first_gaps: set[int] = field(default_factory=set)
    excluded: set[str] = field(default_factory=set)
    time_forms: set[frozenset[str]] = field(default_factory=set)
    id_kinds: Counter[tuple[str, str]] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)

    def add(self, other: "Notes") -> None:
        """Add the notes on another piece."""
        self.rows += other.rows
        self.left_out.update(other.left_out)
        self.gaps.update(other.gaps)
        self.first_gaps |= other.first_gaps
        self.excluded |= other.excluded
        self.time_forms |= other.time_forms
        self.id_kinds.update(other.id_kinds)
        self.warnings += other.warnings


class Cleaner:
    """Cleans one file. Give `wanted` to a parser, its header to `find`, and then its cells to `clean`.

    `whole` says that `clean` sees all rows at once. Only then are further columns of text given types, since
    a type that is inferred from one piece might not fit the next.
    """

    def __init__(self, kind: Kind, where: str, options: Options, *, whole: bool = True) -> None:
        self.times = TimeOptions(options.date_format, options.time_unit, options.time_zone)
        self.times.check(ignored=options.time_column == IGNORE)
        if options.item_column == IGNORE:
            raise InputError("--item-column is none, but every row needs an item. Name a column.")
        self.kind, self.where, self.whole = kind, where, whole
        self.conditions = [Condition.parse(text) for text in _many(options.where)]
        self.excluded = list(dict.fromkeys(map(id_text, _many(options.exclude_items))))
        self.tag_separator, self.lower_is_better = options.tag_separator, options.lower_is_better
        named = {role: getattr(options, f"{WORDS.get(role, role)}_column", None) for role in _ROLES[kind]}
        needed = [*IDS, "score", *(["timestamp"] if options.need_times else [])]
        optional = [role for role in ("user_id", "timestamp") if named.get(role) == IGNORE]
        flags = _NO_FLAGS | (_ITEM_FLAGS if kind == "items" else {}) | dict(options.flags)
        hints = {
            "user_id": ""
            if "--user-column" in flags
            else " If the file is one person's, give --user-column none.",
            "timestamp": " For a log without times, curiopt recommend takes --time-column none.",
        }
        self.wanted = Wanted(
            named,
            [role for role in needed if role in named and role not in optional],
            None if options.columns is None else _many(options.columns),
            tested=[condition.column for condition in self.conditions],
            flags=flags,
            hints=hints,
            item_table=kind == "items",
        )
        self.parts: dict[str, list[str]] = {}
        self.roles: dict[str, str] = {}
        self.tests: list[tuple[Condition, str]] = []

    def find(self, names: Sequence[str]) -> None:
        """Find the column of each role and of each condition. An id of several columns is named by them all."""
        self.parts = self.wanted.find(names, self.where)
        self.roles = {role: ",".join(parts) for role, parts in self.parts.items()}
        self.tests = [(c, column_named(c.column, names, self.roles, self.where)) for c in self.conditions]

    def clean(
        self, cells: Cells, notes: Notes, *, above: int = 0, decimal: str | None = None
    ) -> pd.DataFrame:
        """The rows that are kept, typed, and indexed by their place in the file. `above` rows came before."""
        numbers = values.Numbers(self.where, decimal, cells.delimiter)
        frame = self._kept(self._tidied(cells, above), numbers, notes)
        if not len(frame):
            return frame
        typed = self._by_role(frame, numbers, notes)
        taken = {name: role for role, name in self.roles.items()}
        for name in filter(self.wanted.keeps, cells.table.column_names):
            role, own = taken.get(name), untyped(name)
            if role in ("artist", "tags") and own.lower() != role:
                typed[own] = typed[role]
            elif role is None:
                # One at a time, since a column takes several times the memory as text that it does as numbers.
                column = frame[name] if name in frame else self._tidy(cells, name, above).loc[frame.index]
                if not (self.whole and name.startswith("column ") and column.isna().all()):
                    typed[f"file_{own}" if own in typed else own] = (
                        numbers.typed(column) if self.whole else column
                    )
        return pd.DataFrame(typed, index=frame.index, copy=False)

    def tell(self, notes: Notes) -> int:
        """Report what was left out, step by step, and give the number of rows that were kept."""
        if not notes.rows:
            raise InputError(f"{self.where} has a header but no rows.")
        if notes.time_forms and not frozenset.intersection(*notes.time_forms):
            raise InputError(
                f"{self.where}: its times seem to be in several units or forms, or only some name a zone. "
                "Give --time-unit, --date-format or --time-zone."
            )
        for message in dict.fromkeys(notes.warnings):
            _warn(message)
        rows = notes.rows
        for step in self._steps():
            count, reason = notes.left_out[step], step
            if step == _INCOMPLETE:
                if not count:
                    continue
                gaps = ", ".join(f"{gaps:,} with no {word}" for word, gaps in notes.gaps.items() if gaps)
                reason = f"({gaps}; the first is data row {min(notes.first_gaps)})"
            elif step == self._exclusion and (
                absent := [i for i in self.excluded if i not in notes.excluded]
            ):
                _warn(f"{self.where}: no row has the excluded item {listing(absent)}.")
            message = f"{self.where}: left out {count:,} of {rows:,} rows {reason}."
            if count == rows:
                raise InputError(f"{message} Nothing is left.")
            (_warn if step == _INCOMPLETE else logging.getLogger("curiopt").info)(message)
            rows -= count
        values.warn_of_gaps_as_ids(
            notes.id_kinds, self.where, self.wanted.flag("--where"), self.roles.get("user_id")
        )
        return rows

    def announce(self, count: int) -> None:
        """Say how many rows were read, and from which columns."""
        taken = [f"{name} as {role}" for role, name in self.roles.items() if name != role]
        taken += [f"all of one user, called {ONE_USER!r}"] if self._one_user else []
        detail = f" ({', '.join(taken)})" if taken else ""
        logging.getLogger("curiopt").info(f"{self.where}: {count:,} {self.kind}{detail}.")

    @property
    def _one_user(self) -> bool:
        return self.kind != "items" and "user_id" not in self.roles

    @property
    def _exclusion(self) -> str:
        return f"of excluded items ({listing(self.excluded, 10)})"

    def _tests(self, *, on_time: bool) -> list[tuple[Condition, str]]:
        return [test for test in self.tests if (test[1] == self.roles.get("timestamp")) == on_time]

    def _steps(self) -> list[str]:
        """The reasons to leave a row out, in the order in which `_kept` applies them."""
        early, late = ([_failing(c) for c, _ in self._tests(on_time=on_time)] for on_time in (False, True))
        return list(
            dict.fromkeys([_INCOMPLETE, *early, *([self._exclusion] if self.excluded else []), *late])
        )

    @property
    def _ids(self) -> set[str]:
        return {name for role in IDS for name in self.parts.get(role, ())}

    def _tidy(self, cells: Cells, name: str, above: int = 0) -> pd.Series:
        guarded = cells.delimiter is not None
        return values.tidy(cells.column(name, above), self.where, guarded=guarded, is_id=name in self._ids)

    def _tidied(self, cells: Cells, above: int) -> pd.DataFrame:
        """The columns that have a role or a condition, without blank rows, and with their ids made."""
        used = {name for parts in self.parts.values() for name in parts} | {name for _, name in self.tests}
        names, ids = cells.table.column_names, self._ids
        frame = pd.DataFrame(
            {name: self._tidy(cells, name, above) for name in names if name in used}, copy=False
        )
        # With one column read, a blank row cannot be told from one that lacks that value.
        if cells.sheet and len(names) > 1 and (blank := frame.isna().all(axis=1).to_numpy(copy=True)).any():
            rows = replace(cells, table=cells.table.filter(blank))
            blank[blank.copy()] = np.logical_and.reduce([self._tidy(rows, name).isna() for name in names])
            frame = frame[~blank].copy(deep=False)
        if (
            PANDAS_INDEX in ids
            and self.wanted.named["item_id"] is None
            and not values.is_text(frame[PANDAS_INDEX])
        ):
            raise InputError(
                f"{self.where}: no item column, and its index may just number the rows. Found: "
                f"{listing(cells.names)}. Name the column or the index with --items-id-column."
            )
        for name in ids:
            frame[name] = values.as_ids(frame[name], self.where)
        for role, parts in self.parts.items():
            if len(parts) > 1:
                frame[self.roles[role]] = values.joined([frame[name] for name in parts])
        if time := self.roles.get("timestamp"):
            frame[time] = values.without_gaps(frame[time])
        return frame

    def _kept(self, frame: pd.DataFrame, numbers: values.Numbers, notes: Notes) -> pd.DataFrame:
        notes.rows += len(frame)
        gaps = {
            word: frame[self.roles[role]].isna().to_numpy()
            for role, word in WORDS.items()
            if role in self.roles
        }
        lacking = np.logical_or.reduce(list(gaps.values()))
        notes.gaps.update({word: int(gap.sum()) for word, gap in gaps.items()})
        notes.first_gaps.update(frame.index[lacking][:1])
        frame = _keep(frame, ~lacking, _INCOMPLETE, notes)
        # Other conditions come first, so that they can set aside rows whose time is unreadable.
        frame = self._passing(frame, numbers, notes, on_time=False)
        if self.excluded and len(frame):
            codes, items = encode(frame[self.roles["item_id"]], f"{self.where}: item_id")
            present = {text: code for text in self.excluded if (code := items.code(text)) >= 0}
            notes.excluded.update(present)
            frame = _keep(frame, ~np.isin(codes, list(present.values())), self._exclusion, notes)
        if (time := self.roles.get("timestamp")) and len(frame):
            frame[time], forms = read_times(frame[time], numbers, self.times)
            notes.time_forms.add(forms)
        return self._passing(frame, numbers, notes, on_time=True)

    def _passing(
        self, frame: pd.DataFrame, numbers: values.Numbers, notes: Notes, *, on_time: bool
    ) -> pd.DataFrame:
        for condition, name in self._tests(on_time=on_time):
            if len(frame):
                frame = _keep(frame, condition.holds(frame[name], numbers), _failing(condition), notes)
        return frame

    def _by_role(self, frame: pd.DataFrame, numbers: values.Numbers, notes: Notes) -> dict[str, Any]:
        """The columns that have a role, typed, under the role's name."""
        typed: dict[str, Any] = {}
        if self._one_user:
            typed["user_id"] = pd.Categorical.from_codes(np.zeros(len(frame), np.int8), pd.Index([ONE_USER]))
        for role, name in list(self.roles.items()):
            column = frame[name]
            if role == "rating" and values.without_gaps(column).isna().all():
                del self.roles[role], self.parts[role]
            elif role in ("rating", "score", *_STIMULI):
                typed[role] = self._finite(role, column, numbers)
            elif values.is_text(column):
                if role == "tags":
                    separator = self.tag_separator or (" " if name.endswith(":token_seq") else None)
                    column = as_tags(column, separator, self.where, self.wanted.flag("--tag-separator"))
                typed[role] = values.in_use(column)
                notes.id_kinds.update(values.id_kinds(typed[role]) if role in IDS else ())
            elif role in IDS and isinstance(column.dtype, pd.Int64Dtype | pd.UInt64Dtype):
                typed[role] = column.astype(column.dtype.type)
            else:
                typed[role] = column
        return typed

    def _finite(self, role: str, column: pd.Series, numbers: values.Numbers) -> values.Floats:
        """A column of numbers. A score may also be -inf, or inf where lower is better, to mask a candidate."""
        floats = numbers.read(column)
        usable = np.isfinite(floats)
        if role == "score":
            usable = ~np.isnan(floats) if self.lower_is_better else floats < np.inf
        if not usable.all():
            row = column.index[int(usable.argmin())]
            found = "empty" if pd.isna(column[row]) else f"{column[row]}"
            test = "< inf" if floats[usable.argmin()] == np.inf else ">= 0"
            remedy = f"Give --rating-column none, or --where '{column.name} {test}'."
            raise InputError(
                f"{self.where}: {column.name} is {found} in data row {row}, not a finite number. "
                + (remedy if role == "rating" else "Correct or remove the row.")
            )
        return floats


def _keep(frame: pd.DataFrame, kept: Mask, step: str, notes: Notes) -> pd.DataFrame:
    notes.left_out[step] += len(frame) - int(kept.sum())
    return frame if kept.all() else frame[kept].copy(deep=False)


def _failing(condition: Condition) -> str:
    return f"that fail '{condition}'"


def _warn(message: str) -> None:
    warnings.warn(message, CurioptWarning, stacklevel=3)


def _many(given: Any) -> list[Any]:
    return [given] if isinstance(given, str) else list(given)
