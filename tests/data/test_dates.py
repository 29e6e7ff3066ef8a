from datetime import datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest

from curiopt import CurioptWarning, InputError
from curiopt.data import read_events
from curiopt.data.times import instant, to_microseconds

pytestmark = pytest.mark.filterwarnings("error::curiopt.errors.CurioptWarning")


@pytest.fixture
def read(saved):
    def seconds(*times, **options):
        events = read_events(saved("user;item;time\n" + "".join(f"u;i;{t}\n" for t in times)), **options)
        return [time.timestamp() for time in events["timestamp"]]

    return seconds


@pytest.mark.parametrize(
    "times",
    [
        ("1700000000", "1700000001"),
        ("1700000000.0", "1700000001.0"),
        ("1700000000000", "1700000001000"),
        ("1700000000000000", "1700000001000000"),
        ("1700000000000000000", "1700000001000000000"),
        ("2023-11-14T22:13:20", "2023-11-14 22:13:21"),
        ("2023-11-15T03:43:20+05:30", "2023-11-14T17:13:21.000-05:00"),
        ("2023-11-14 22:13:20 UTC", "2023-11-14 22:13:21 UTC"),
        ("14/11/2023 22:13:20", "14/11/2023 22:13:21"),
        ("11/14/2023 10:13:20 PM", "11/14/2023 10:13:21 PM"),
        ("2023-11-14 22:13:20 UTC", "2023-11-14 22:13:21.000 UTC"),
        ("14/11/2023 22:13:20.000", "14/11/2023 22:13:21"),
        ("14 Nov 2023 22:13:20", "14 Nov 2023 22:13:21"),
    ],
)
def test_the_same_instants_however_written(read, times):
    assert read(*times) == [1700000000, 1700000001]


def test_a_twelve_hour_clock_around_midnight_and_noon(read):
    start = day("2023-11-14")
    times = read("11/14/2023 12:30 AM", "11/14/2023 12:30 PM", "11/14/2023 1:30 PM")
    assert [(time - start) / 3600 for time in times] == [0.5, 12.5, 13.5]


def day(text):
    return pd.Timestamp(text, tz="UTC").timestamp()


def test_day_and_month_are_never_guessed(read):
    with pytest.raises(
        InputError, match=r"'03/04/2024' in data row 2.*'%d/%m/%Y' or --date-format '%m/%d/%Y'"
    ):
        read("01/01/2024", "03/04/2024")
    assert read("03/04/2024", date_format="%d/%m/%Y") == [day("2024-04-03")]
    assert read("03/04/2024", date_format="%m/%d/%Y") == [day("2024-03-04")]


def test_one_clear_date_settles_the_column(read):
    assert read("03/04/2024", "13/04/2024")[0] == day("2024-04-03")
    assert read("03/04/2024", "04/13/2024")[0] == day("2024-03-04")
    assert read("2024/03/04", "2024/05/06")[0] == day("2024-03-04")


@pytest.mark.parametrize(
    ("times", "message", "remedy", "first"),
    [
        (("45385.5", "45386"), "--time-unit excel", {"time_unit": "excel"}, "2024-04-03 12:00"),
        (("20240403", "20240501"), "%Y%m%d'", {"date_format": "%Y%m%d"}, "2024-04-03"),
        (("20240403120000",), "%H%M%S", {"date_format": "%Y%m%d%H%M%S"}, "2024-04-03 12:00"),
        (("4/3/24 12:00",), "--date-format", {"date_format": "%m/%d/%y %H:%M"}, "2024-04-03 12:00"),
        (("1700000000", "1700000001000"), "mixed", {"time_unit": "ms"}, "1970-01-20 16:13:20"),
    ],
)
def test_what_may_not_be_unix_time_is_refused_until_a_flag_settles_it(read, times, message, remedy, first):
    with pytest.raises(InputError, match=message):
        read(*times)
    assert read(*times, **remedy)[0] == day(first)


def test_small_numbers_may_be_days(read):
    with pytest.warns(CurioptWarning, match="--time-unit days"):
        assert read(0, 30) == [0, 30]
    assert read(0, 30, time_unit="days") == [0, 30 * 86400]


@pytest.mark.parametrize("bad", ["now", "2024-02-30", "soon", "13/04/2024"])
def test_an_unreadable_time_is_named(read, bad):
    with pytest.raises(InputError, match=f"'{bad}' in data row 3"):
        read("2024-01-01", "2024-01-02", bad)


def test_gaps_in_times_are_counted(read):
    with pytest.warns(CurioptWarning, match="left out 2 of 3 rows .2 with no time"):
        assert read("NULL", "1700000000", "") == [1700000000]


@pytest.mark.parametrize(
    "options",
    [{"date_format": "DD/MM/YYYY"}, {"date_format": "%Q"}, {"time_unit": "weeks"}, {"time_unit": "days"}],
)
def test_bad_time_options(read, options):
    with pytest.raises(InputError, match=r"--date-format|--time-unit"):
        read("1700000000", **options)


@pytest.mark.parametrize(
    "value",
    [
        1700000000,
        1700000000.0,
        np.int64(1700000000000),
        1700000000 * 10**9,
        "1700000000",
        "2023-11-14T23:13:20+01:00",
        "2023-11-14 22:13:20",
        "2023-11-14 22:13:20 UTC",
        np.datetime64("2023-11-14T22:13:20"),
        pd.Timestamp("2023-11-15 07:13:20", tz="Asia/Tokyo"),
        datetime(2023, 11, 14, 22, 13, 20),
        datetime(2023, 11, 14, 20, 13, 20, tzinfo=timezone(timedelta(hours=-2))),
    ],
)
def test_one_instant(value):
    assert instant(value) == 1700000000 * 10**6


@pytest.mark.parametrize(
    "value", [float("nan"), float("inf"), pd.NaT, np.datetime64("NaT"), "2024-13-01", None]
)
def test_no_instant(value):
    with pytest.raises(InputError, match="at "):
        instant(value)


def test_fractions_of_a_second_in_some_rows_are_kept(read):
    assert read("2023-11-14 22:13:20 UTC", "2023-11-14 22:13:20.125 UTC") == [1700000000, 1700000000.125]
    assert read("14/11/2023 22:13:20", "14/11/2023 22:13:20.125") == [1700000000, 1700000000.125]


@pytest.mark.parametrize("zero", [[], [0]])
@pytest.mark.parametrize("scale", [1, 10**3, 10**6])
def test_mixed_units_are_refused_in_files_and_in_tables(read, zero, scale):
    times = [*zero, 1700000000 * scale, 1700000001000 * scale]
    with pytest.raises(InputError, match="mixed units"):
        read(*times)
    with pytest.raises(InputError, match="mixed units"):
        to_microseconds(pd.Series(times))
    assert read(*times[:-1]) == [*zero, 1700000000]
