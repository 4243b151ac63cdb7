import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.filterwarnings("error")
STAMPS = pd.date_range("2024-03-13 23:50", periods=4, freq="5min")


def table(cells, name="time"):
    return f"{name},a\n" + "".join(f'"{cell}",{row % 3}\n' for row, cell in enumerate(cells))


@pytest.mark.parametrize(
    "layout",
    [
        "%Y-%m-%dT%H:%M:%S.000",
        "%Y-%m-%d %I:%M %p",
        "%Y/%m/%d %H:%M",
        "%Y.%m.%d %H:%M:%S",
        "%Y%m%d%H%M",
        "%Y%m%dT%H%M%S",
        "%y%m%d%H%M",
        "%y%m%d%H%M%S",
        "%Y%m%d %H:%M",
        "%d.%m.%Y %H.%M",
        "%Y-%m-%d %H.%M.%S",
        "%Y-%m-%d_%H-%M-%S",
        "%d/%m/%Y %Hh%M",
        "%d/%m/%Y %H:%M",
        "%d.%m.%y %H:%M:%S",
        "%d-%m-%Y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%m/%d/%Y, %I:%M %p",
        "%d %b %Y %H:%M",
        "%d-%b-%y %H:%M",
        "%B %d, %Y %I:%M %p",
        "%a %b %d %H:%M:%S %Y",
        "%Y-%m-%d %H:%M:%S CET",
    ],
)
def test_local_stamps_are_read_in_any_usual_spelling(read, layout):
    assert list(read(table(STAMPS.strftime(layout))).index) == list(STAMPS)


@pytest.mark.parametrize(
    ("ending", "zone"),
    [("Z", "UTC"), (" UTC", "UTC"), ("+05:30", "Asia/Kolkata"), (" -0300", "Etc/GMT+3")],
)
def test_an_offset_is_kept(read, ending, zone):
    index = read(table(f"{stamp}{ending}" for stamp in STAMPS)).index
    assert list(index) == list(STAMPS.tz_localize(zone))
    assert list(index.tz_localize(None)) == list(STAMPS)


@pytest.mark.parametrize("name", ["timestamp", "collected"])
@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_epochs_are_utc(read, unit, name):
    index = read(table(STAMPS.as_unit(unit).asi8, name)).index
    assert list(index) == list(STAMPS.tz_localize("UTC"))


def test_serial_dates_and_a_bare_midnight_are_read(read):
    serials = (STAMPS - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)
    assert list(read(table(np.round(serials, 5))).index) == list(STAMPS)
    cells = [text.removesuffix(" 00:00") for text in STAMPS.strftime("%m/%d/%Y %H:%M")]
    assert list(read(table(cells)).index) == list(STAMPS)


def test_day_or_month_first_is_asked_for_where_it_matters(read):
    text = table(["01/02/2024 10:00", "01/02/2024 10:05"])
    with pytest.raises(ValueError, match=r"dayfirst=True \(--dayfirst\)"):
        read(text)
    assert read(text, dayfirst=True).index[0].month == 2
    assert read(text, dayfirst=False).index[0].month == 1
    with pytest.raises(ValueError, match="--no-dayfirst"):
        read(table(STAMPS.strftime("%d/%m/%Y %H:%M")), dayfirst=False)


@pytest.mark.parametrize("layout", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"])
def test_rows_past_midnight_show_the_order_of_the_date(read, found, layout):
    stamps = STAMPS - pd.Timedelta(days=8)
    frame = read(table(stamps.strftime(layout)))
    assert list(frame.index) == list(stamps)
    assert "dayfirst" in found(frame)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("freq", ["15min", "h"])
@pytest.mark.parametrize("day", ["2024-03-31", "2024-10-27"])
def test_local_time_runs_evenly_through_a_clock_change(read, found, day, freq, order):
    stamps = pd.date_range(day, periods=30, freq=freq, tz="Europe/Berlin")
    text = table(stamps.tz_localize(None)[::order])
    frame = read(text, tz="europe/berlin")
    assert list(frame.index) == list(stamps)
    assert frame["a"].tolist() == [row % 3 for row in range(30)][::order]
    assert "--tz Europe/Berlin" in found(read(text))


def test_changing_offsets_keep_the_wall_clock(read):
    stamps = pd.date_range("2024-11-02", periods=48, freq="h", tz="America/Chicago")
    index = read(table(stamps)).index
    assert list(index) == list(stamps)
    assert list(index.hour) == list(stamps.hour)


def test_a_stamp_that_the_zone_skips_is_refused(read):
    with pytest.raises(ValueError, match="02:00:00 does not exist in Europe/Berlin"):
        read(table(pd.date_range("2024-03-31", periods=5, freq="h")), tz="Europe/Berlin")


@pytest.mark.parametrize("odd", [0, 2])
def test_stamps_with_and_without_an_offset_are_refused(read, odd):
    cells = [f"{stamp}{'+02:00' * (row == odd)}" for row, stamp in enumerate(STAMPS)]
    with pytest.raises(ValueError, match=r"offset|not a stamp like the others"):
        read(table(cells))


@pytest.mark.parametrize("name", ["Zeit", "Erfasst"])
@pytest.mark.parametrize("layout", ["%Y%m%d%H%M%S", "%Y%m%d%H%M"])
def test_compact_stamps_are_known_under_any_name(read, name, layout):
    assert list(read(table(STAMPS.strftime(layout), name)).index) == list(STAMPS)


@pytest.mark.parametrize("layout", ["%Y%m%d,%H%M", "%d.%m.%Y,%H.%M", "%Y%m%d,%H:%M", "%F,%H%M%S"])
def test_a_clock_may_be_a_number_in_a_column_of_its_own(read, layout):
    text = "Datum,Zeit,a\n" + "".join(f"{stamp:{layout}},1\n" for stamp in STAMPS)
    assert list(read(text).index) == list(STAMPS)


@pytest.mark.parametrize("layout", ["%d/%m/%Y", "%m/%d/%Y", "%m.%d.%Y", "%y/%m/%d", "%d-%m-%y"])
@pytest.mark.parametrize(("freq", "rows"), [("D", 9), ("7D", 2)])
def test_the_order_of_a_date_is_the_one_that_is_regular(read, layout, freq, rows):
    days = pd.date_range("2025-02-03", periods=rows, freq=freq)
    assert list(read(table(days.strftime(layout))).index) == list(days)


@pytest.mark.parametrize("row", [0, 20, 49])
@pytest.mark.parametrize("year", ["2023", "2025", "2042"])
def test_a_mistyped_year_is_corrected(read, found, row, year):
    stamps = pd.date_range("2024-03-13", periods=50, freq="h")
    cells = list(map(str, stamps))
    cells[row] = cells[row].replace("2024", year)
    frame = read(table(cells))
    assert list(frame.index) == list(stamps)
    assert "year of 1 row" in found(frame)


def test_a_mistyped_month_is_refused(read):
    cells = list(map(str, pd.date_range("2024-03-13", periods=50, freq="h")))
    cells[20] = cells[20].replace("-03-", "-04-")
    with pytest.raises(ValueError, match=r"2024-04-13 20:00:00 stands between"):
        read(table(cells))


@pytest.mark.parametrize("separator", [",", " "])
@pytest.mark.parametrize(
    ("banner", "layout", "first"),
    [
        ("# Started on 2024-12-31, kernel 5.10.16\n", "%H:%M:%S", "2024-12-31"),
        ("Linux 5.10.16 12/31/2024\n\n", "%I:%M:%S %p", "2024-12-31"),
        ("", "%H:%M", "1970-01-01"),
        ("Traffic in 2024\n", "%b %d %H:%M:%S", "2024-12-31"),
        ("", "%b %d %H:%M", "1970-12-31"),
    ],
)
def test_a_log_without_dates_runs_on_past_midnight(read, separator, banner, layout, first):
    stamps = pd.date_range(f"{first} 23:50", periods=4, freq="5min")
    rows = "".join(f"{stamp:{layout}},{n},7\n" for n, stamp in enumerate(stamps))
    frame = read(banner + f"time,in,out\n{rows}".replace(",", separator))
    assert list(frame.index) == list(stamps)
    assert frame.to_dict("list") == {"in": [0, 1, 2, 3], "out": [7] * 4}


def test_numeric_dates_without_a_year_find_their_leap_day(read):
    stamps = pd.date_range("1972-02-28", periods=60, freq="h")
    assert list(read(table(stamps.strftime("%d-%m %H:%M:%S"))).index) == list(stamps)
