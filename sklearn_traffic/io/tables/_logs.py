"""Logs whose rows lack the date or the year, which a banner above them may give."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._columns import Table
from ._dates import days_passed
from ._stamps import CLOCK, DAY_OF_A_YEAR, YEARLESS, check_readable, parse_stamps, times_of_day

# Not a part of a version, such as 5.10.16-1.
_BANNER_DATE = re.compile(rf"(?<![\w.])(?!\d\.)(?:{DAY_OF_A_YEAR})(?!\.?\d|-)", re.IGNORECASE)


def from_clocks(
    column: pd.Series, table: Table, labels: list[str], dayfirst: bool | None, notes: list[str]
) -> pd.DatetimeIndex:
    """Return stamps for times of day, which run on past midnight."""
    codes, cells = pd.factorize(column.astype(str).str.strip())
    check_readable(column, np.array([bool(CLOCK.fullmatch(cell)) for cell in cells])[codes])
    clocks = times_of_day(cells)[codes]
    check_readable(column, clocks.notna())
    if banner := _banner_date(table):
        first = parse_stamps(pd.Series([banner]), dayfirst, [])[0].normalize()
        notes.append(f"The rows have no date: the first is taken to be on {first:%Y-%m-%d}.")
    else:
        first = pd.Timestamp("1970-01-01")
        notes.append("The times have no date: they are counted from 1970-01-01.")
    return first + clocks + days_passed(clocks, _series(table, labels))


def from_yearless(
    column: pd.Series, table: Table, labels: list[str], dayfirst: bool | None, notes: list[str]
) -> pd.DatetimeIndex:
    """Return stamps for cells such as "Jan 5 10:00", which run on past New Year."""
    matches = [YEARLESS.fullmatch(str(cell).strip()) for cell in column]
    check_readable(column, np.array([match is not None for match in matches]))
    leap_year = [
        f"{m['named'].replace('-', ' ')} 1972 {m['clock']}"
        if m["named"]
        else f"{m['first']}{m['mark']}{m['second']}{m['mark']}1972 {m['clock']}"
        for m in filter(None, matches)
    ]
    stamps = parse_stamps(pd.Series(leap_year, column.index, name=column.name), dayfirst, notes)
    series = _series(table, labels)
    months = pd.Series(stamps.month).groupby(series).diff()
    years = ((months < -6).astype(int) - (months > 6)).groupby(series).cumsum().to_numpy()
    years = years - years.min()
    leap_days = (stamps.month == 2) & (stamps.day == 29)
    year = 1972 - years[leap_days][0] if leap_days.any() else 1970
    banner = re.search(r"\b(?:19|20)\d\d\b", _banner_date(table) or _banner(table))
    if banner and not (leap_days.any() and (int(banner[0]) - year) % 4):
        year = int(banner[0])
    notes.append(f"The rows have no year: the first is taken to be in {year}.")
    days = pd.to_datetime({"year": year + years, "month": stamps.month, "day": stamps.day})
    return pd.DatetimeIndex(days) + (stamps - stamps.normalize())


def _banner(table: Table) -> str:
    return "\n".join(" ".join(row) for row in table.preamble)


def _banner_date(table: Table) -> str | None:
    return next((date[0] for date in _BANNER_DATE.finditer(_banner(table))), None)


def _series(table: Table, labels: list[str]) -> NDArray:
    if not labels:
        return np.zeros(len(table.cells))
    return table.cells.groupby(labels, dropna=False).ngroup().to_numpy()
