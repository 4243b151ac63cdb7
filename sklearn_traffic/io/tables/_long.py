"""Splitting a long table, which has a row for each link and stamp, into its links."""

import re
import unicodedata

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...records import describe, direction_in
from .._wording import distinct

LINK_NAME = re.compile(
    r"(?:link|port|interface|iface|if|circuit|series|metric|device|host|router|node|item|sensor"
    r"|unique|vlan|vrf|vni|tunnel|customer|site|peer|bill)[ _.-]?(?:name|id|index|descr|alias|no)?"
    r"|name|id|asn|direction|instance|producer",
    re.IGNORECASE,
)
_NARROW = re.compile(r"link|port|i(nter)?f|circuit|series|vlan", re.IGNORECASE)


def split_by_link(
    values: pd.DataFrame, labels: pd.DataFrame, named: list[str]
) -> tuple[list[str], dict[str, pd.DataFrame]]:
    """Return the label columns that tell links apart, and each link's rows.

    A column counts if it is ``named`` as such columns are, or if it untangles the stamps.
    """
    stamped = isinstance(values.index, pd.DatetimeIndex)
    keys: list[str] = []
    groups, count = np.zeros(len(values), dtype=np.int64), 1
    for name in [*named, *(name for name in labels if name not in named and stamped)]:
        codes, spellings = pd.factorize(labels[name], use_na_sentinel=False)
        same, names = pd.factorize(np.array([_label(cell) for cell in spellings], dtype=object))
        finer, combinations = pd.factorize(groups * len(names) + same[codes])
        if not count < len(combinations) < len(values):
            continue
        if name in named or _evenness(values.index, finer) > _evenness(values.index, groups) + 0.2:
            keys.append(name)
            groups, count = finer, len(combinations)
    if not keys:  # A table of one link still names it.
        constant = [name for name in named if labels[name].nunique() == 1]
        keys = sorted(constant, key=lambda name: not _NARROW.match(name))[:1]
    order = np.argsort(groups.astype(np.min_scalar_type(count)), kind="stable")
    rows = np.split(order, np.cumsum(np.bincount(groups))[:-1])
    firsts = labels[keys].iloc[[part[0] for part in rows]].to_numpy(object)
    links = [" ".join(filter(None, map(_label, cells))) for cells in firsts]
    if keys:
        links = distinct(link or "unnamed" for link in links)
    return keys, {link: values.take(part) for link, part in zip(links, rows, strict=True)}


def identifying_column(values: pd.DataFrame, labels: pd.DataFrame) -> str | None:
    """Return a column of numbers that tells apart the rows of each stamp, whatever its name."""
    stamps = values.index
    if values.shape[1] < 2 or stamps.is_unique or stamps.nunique() < 3:
        return None
    known = labels.set_axis(range(labels.shape[1]), axis=1).assign(stamp=stamps.asi8)
    if known.duplicated().mean() < 0.25:
        return None
    for name, column in values.items():
        record, numbers = describe(name), column.to_numpy(float, na_value=np.nan)
        if record.unit or record.measure in ("traffic", "packets") or direction_in(name):
            continue
        few = len(np.unique(numbers)) <= 2 * stamps.value_counts().max()
        untangles = few and known.assign(name=numbers).duplicated().mean() < 0.05
        if untangles and (numbers % 1 == 0).all():
            return name
    return None


def _label(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if pd.isna(cell) else unicodedata.normalize("NFC", str(cell).strip())


def _evenness(stamps: pd.DatetimeIndex, groups: NDArray) -> float:
    """Return the share of the steps within groups that are near the usual step."""
    order = np.lexsort((stamps.asi8, groups))
    steps = np.diff(stamps.asi8[order])[np.diff(groups[order]) == 0]
    if not steps.any():
        return 0.0
    usual = np.median(steps[steps > 0])
    return float((abs(steps - usual) < usual / 4).mean())
