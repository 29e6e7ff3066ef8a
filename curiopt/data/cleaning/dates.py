"""A time column, of a file or a caller's table, as instants. What is ambiguous is refused."""

import logging
import re
import warnings
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from curiopt.data.cleaning.values import (
    Numbers,
    as_text,
    cell_error,
    cleaned,
    distinct,
    in_use,
    is_text,
    rewrite,
    without_gaps,
)
from curiopt.data.ids import id_text
from curiopt.data.times import DAY, OFFSET, SECOND, UTC_NAME, Times, from_iso, to_microseconds, unix_unit
from curiopt.errors import CurioptWarning, InputError

Forms = frozenset[str]  # The pieces of one file must have a form in common.

_MICROSECONDS = {"s": SECOND, "ms": 1000, "us": 1, "ns": 1e-3, "days": DAY, "excel": DAY}
_EXCEL_EPOCH = -25_569 * DAY  # 1899-12-30
_EXCEL_DAYS = (25_569, 73_050)  # 1970 to 2099
_DIGITS_ONLY = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_LAST = 253_402_300_800 * SECOND  # the year 10000


@dataclass(frozen=True)
class TimeOptions:
    """What a caller says about a file's times. `zone` is that of the times which name none."""

    date_format: str | None = None
    unit: str | None = None
    zone: str | None = None

    def check(self, *, ignored: bool) -> None:
        """Refuse options that no file could satisfy. `ignored` says that no times are read."""
        flags = {"--date-format": self.date_format, "--time-unit": self.unit, "--time-zone": self.zone}
        if ignored and (given := [flag for flag, value in flags.items() if value]):
            raise InputError(f"{given[0]} has no effect with --time-column none. Leave it out.")
        if self.unit is not None and self.unit not in _MICROSECONDS:
            raise InputError(f"--time-unit is {self.unit!r}. Choose from: {', '.join(_MICROSECONDS)}.")
        if self.date_format is not None and self.unit is not None:
            raise InputError("--date-format and --time-unit contradict each other. Give one of them.")
        if self.date_format is not None and "%" not in self.date_format:
            raise InputError(
                f"--date-format is {self.date_format!r}. Write it with strptime codes: '%d/%m/%Y %H:%M'."
            )
        try:
            if self.zone is not None:
                ZoneInfo(self.zone)
        except (KeyError, ValueError, OSError):
            raise InputError(
                f"--time-zone is {self.zone!r}. Give a name such as UTC or Asia/Tokyo."
            ) from None


def read_times(column: pd.Series, numbers: Numbers, options: TimeOptions) -> tuple[pd.Series, Forms]:
    """A file's column without gaps as datetimes in UTC, and the forms that fit it."""
    times, forms = _read(column, numbers, options)
    if "s" in forms and not options.unit and times.min() < times.max() < _EXCEL_DAYS[0] * SECOND:
        low, high = (id_text(time / SECOND) for time in (times.min(), times.max()))
        message = f"{numbers.where}: {column.name} runs from {low} to {high}, read as seconds."
        warnings.warn(f"{message} If these are days, give --time-unit days.", CurioptWarning, stacklevel=2)
    naive = pd.Series(times.view("datetime64[us]"), index=column.index, copy=False)
    instants: pd.Series = naive.dt.tz_localize("UTC")
    return instants, forms


def table_times(column: pd.Series, where: str) -> Times:
    """The times of a caller's table, read as those of a file are."""
    column = column.reset_index(drop=True)
    if column.dtype.kind not in "iufM" or is_text(column):
        column = without_gaps(rewrite(as_text(column), cleaned))
    if (gaps := column.isna()).any():
        raise InputError(
            f"{where}: {column.name} is missing in row {int(gaps.argmax())}. Fill or drop such rows."
        )
    try:
        return _read(column, Numbers(where), TimeOptions())[0]
    except InputError as error:
        raise InputError(f"{error} In a table, convert the column with pandas.to_datetime.") from None


def _read(column: pd.Series, numbers: Numbers, options: TimeOptions) -> tuple[Times, Forms]:
    if column.dtype.kind == "M":
        zoned = column.dt.tz is not None
        return _in_zone(to_microseconds(column), None if zoned else options.zone), frozenset(["datetime"])
    if is_text(column):
        return _from_text(in_use(column), numbers, options)
    if options.date_format:
        return _from_text(column.astype("category").cat.rename_categories(id_text), numbers, options)
    if column.dtype.kind in "iuf":
        return _from_numbers(column.to_numpy(), f"{numbers.where}: {column.name}", options)
    raise InputError(f"{numbers.where}: {column.name} holds no dates. Name another with --time-column.")


def _in_zone(clock: Times, zone: str | None) -> Times:
    """The instants at which a zone's clocks showed these times. Of an hour that came twice, the first is taken."""
    if zone is None:
        return clock
    local = pd.Series(clock.view("datetime64[us]")).dt.tz_localize(
        zone, ambiguous=np.ones(len(clock), np.bool_), nonexistent="shift_forward"
    )
    return to_microseconds(local)


def _from_text(column: pd.Series, numbers: Numbers, options: TimeOptions) -> tuple[Times, Forms]:
    texts, codes, where = distinct(column), column.cat.codes.to_numpy(), numbers.where
    date_format = options.date_format
    if date_format is None:
        if texts.str.fullmatch("[0-9]{1,19}").all() and texts.astype("float64[pyarrow]").max() < 9e18:
            whole_numbers = texts.astype("int64[pyarrow]")
            instants, forms = _from_numbers(
                np.asarray(whole_numbers, np.int64), f"{where}: {column.name}", options
            )
            return instants[codes], forms
        if options.unit or texts.str.fullmatch(r"-?[0-9]+(?:[.,][0-9]+)?(?:[eE]\+?[0-9]+)?").mean() > 0.5:
            return _from_numbers(numbers.read(column), f"{where}: {column.name}", options)
        texts = texts.str.replace(UTC_NAME, "", regex=True)
    readings = {date_format or "ISO8601": _parse(texts, date_format or "ISO8601")}
    if date_format is None and readings["ISO8601"].hasnans:
        readings |= {form: _parse(texts, form) for form in _guesses(texts)}
    whole = {form: times for form, times in readings.items() if not times.hasnans}
    if not whole:
        faulty = min((times.isna().to_numpy() for times in readings.values()), key=np.count_nonzero)
        remedy = "Correct it, or give its form with --date-format, as in '%d/%m/%y %H:%M'."
        found = (
            f"which does not match {date_format!r}."
            if date_format
            else f"which is not read as a time. {remedy}"
        )
        raise cell_error(column, faulty, where, found)
    (form, times), *rivals = whole.items()
    for rival, other in rivals:
        if not times.equals(other):
            choice = f"Give --date-format '{form}' or --date-format '{rival}'."
            raise cell_error(
                column, (times != other).to_numpy(), where, f"where day and month are unclear. {choice}"
            )
    if form not in ("ISO8601", date_format):
        logging.getLogger("curiopt").info(f"{where}: {column.name} read as '{form}', the one form that fits.")
    instants, zoned = to_microseconds(times), _zoned(distinct(column), form)
    if options.zone:
        return np.where(zoned, instants, _in_zone(instants, options.zone))[codes], frozenset(whole)
    if zoned.any() and not zoned.all():
        complaint = (
            f"which names no zone, unlike {distinct(column)[zoned].iloc[0]!r}. Give it with --time-zone."
        )
        raise cell_error(column, ~zoned, where, complaint)
    return instants[codes], frozenset(f"{form}{' zoned' * bool(zoned.any())}" for form in whole)


def _zoned(texts: pd.Series, form: str) -> NDArray[np.bool_]:
    """Which times name their zone."""
    marks = [UTC_NAME, "[0-9] ?Z$", *[OFFSET] * (form == "ISO8601")]
    return np.asarray(texts.str.contains("|".join(marks)).to_numpy(dtype=bool) | ("%z" in form.lower()))


def _parse(texts: pd.Series, form: str) -> pd.Series:
    # pandas would read "now" and "today" in any format.
    dated = texts.where(texts.str.contains("[0-9]"))
    if form == "ISO8601":
        return from_iso(dated)
    try:
        times = pd.to_datetime(dated, format=form, utc=True, errors="coerce", cache=False)
    except (ValueError, re.error) as error:
        raise InputError(f"--date-format is {form!r}: {error}.") from None
    # Many writers leave out a fraction of a second that is zero.
    return times.fillna(_parse(texts, form.replace(".%f", ""))) if ".%f" in form and times.hasnans else times


def _guesses(texts: pd.Series) -> list[str]:
    """The formats that pandas sees in a few cells, in both orders of day and month."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        sample = texts.iloc[:: max(1, len(texts) // 20)]
        forms = [_guess(text, day_first=first) for text in sample for first in (True, False)]
    # Nobody writes the year, then the day, then the month.
    return [form for form in dict.fromkeys(forms) if form and not re.match(r"%Y.?%d", form)]


def _guess(text: str, *, day_first: bool) -> str | None:
    """pandas does not see a twelve-hour clock in the afternoon, so AM or PM is set aside for it."""
    if not (twelve := re.fullmatch(r"(?i)(.*[0-9])( ?)[AP]M", text)):
        return guess_datetime_format(text, dayfirst=day_first)
    form = guess_datetime_format(twelve[1], dayfirst=day_first)
    return form and f"{form.replace('%H', '%I')}{twelve[2]}%p"


def _from_numbers(
    values: NDArray[np.int64] | NDArray[np.float64], what: str, options: TimeOptions
) -> tuple[Times, Forms]:
    low, high, unit = values.min().item(), values.max().item(), options.unit
    if unit is None:
        _refuse_other_readings(values, low, high, what)
    if options.zone and unit != "excel":
        raise InputError(f"{what} counts from 1970 in UTC, so --time-zone has no effect. Leave it out.")
    if unit is None:
        return to_microseconds(pd.Series(values, copy=False), what), frozenset([unix_unit(max(-low, high))])
    factor = _MICROSECONDS[unit]
    if not max(-low, high) * factor < _LAST:
        raise InputError(f"{what} reaches {high}, which is no time in --time-unit {unit}.")
    if values.dtype.kind == "f":
        times = np.rint(values.astype(np.float64) * factor).astype(np.int64)
    else:
        times = values.astype(np.int64) // 1000 if unit == "ns" else values.astype(np.int64) * int(factor)
    if unit == "excel":  # A spreadsheet's fraction of a day is exact to about a millisecond.
        times = _in_zone((times + _EXCEL_EPOCH + 500) // 1000 * 1000, options.zone)
    return times, frozenset([unit])


def _refuse_other_readings(
    values: NDArray[np.int64] | NDArray[np.float64], low: float, high: float, what: str
) -> None:
    """Numbers are Unix time, unless they all look like dates of another kind."""
    span = f"{what} runs from {id_text(low)} to {id_text(high)}"
    if _EXCEL_DAYS[0] <= low and high <= _EXCEL_DAYS[1]:
        raise InputError(
            f"{span}: a spreadsheet's days, or seconds? Give --time-unit excel or --time-unit s."
        )
    form = _DIGITS_ONLY.get(len(id_text(high)))
    if form and "1970" <= id_text(low)[:4] <= id_text(high)[:4] <= "2099":
        texts = pd.Series([id_text(value) for value in pd.unique(values[:10_000]).tolist()])
        if not _parse(texts, form).hasnans:
            raise InputError(f"{span}: dates, or Unix time? Give --date-format '{form}' or a --time-unit.")
