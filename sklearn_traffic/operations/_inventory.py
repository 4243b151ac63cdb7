"""Applying an inventory to the traffic: short names, and the settings of the operations."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from ..records import Record, attach, records_of
from ..timegrid import infer_step
from ._settings import is_name, matches, names_of, unknown_name

_SETTINGS = {
    "speed": "speed",
    "commit": "commit",
    "price": "price",
    "overage_price": "overage_price",
    "billing_day": "start_day",
}


class Inventory(NamedTuple):
    """The result of :func:`apply_inventory`."""

    #: The traffic, under its short names.
    traffic: pd.DataFrame
    #: ``speed``, and the bill's ``commit``, ``price``, ``overage_price``, ``start_day`` and
    #: ``groups``: each a dict by those names. Those that no row gives are left out.
    settings: dict[str, dict[Hashable, Any]]


def apply_inventory(
    traffic: pd.DataFrame, inventory: pd.DataFrame, *, partial: bool = False
) -> Inventory:
    """Give the links their short names, and gather their speeds and contracts.

    Parameters
    ----------
    traffic : DataFrame
        One column per link and direction.
    inventory : DataFrame
        As from :func:`read_inventory`. A row's ``link`` is a link, a port, a pattern with ``*``, or
        a group of other rows. A row for one link or port comes before a pattern.
    partial : bool, default=False
        Whether the traffic is a selection, so that a row may match no link. Otherwise that is an
        error.

    Returns
    -------
    Inventory
        The renamed ``traffic``, and the ``settings`` as keywords for the operations.
    """
    records = records_of(traffic)
    names = {
        link: names_of(link, record)
        for link, record in records.items()
        if record.of is None and not record.is_incidental
    }
    groups = set(inventory["group"].dropna())
    by_link: dict[Hashable, dict[str, Any]] = {}
    claimed: dict[Hashable, Any] = {}
    for line, row in inventory.iterrows():
        key, given = row["link"], row.drop("link").dropna().to_dict()
        exact = [link for link in names if any(is_name(key, name) for name in names[link])]
        found = exact or [link for link in names if any(matches(key, name) for name in names[link])]
        found = [link for link in found if records[link].direction != "total" or len(found) == 1]
        if not found and (group := next((g for g in groups if is_name(key, g)), None)):
            by_link[group] = given
        elif not found and not partial:
            known = [name for each in names.values() for name in each]
            raise ValueError(unknown_name(f"Line {line} of the inventory is for", key, known))
        if "name" in given and not exact and len({names[link][-1] for link in found}) > 1:
            raise ValueError(
                f"Line {line} of the inventory gives one name to all links that match {key!r}."
            )
        for link in found:
            if exact and claimed.setdefault(link, line) != line:
                raise ValueError(
                    f"Lines {claimed[link]} and {line} of the inventory are both for {link!r}."
                )
            own = given | {"of_port": len(found) > 1} if "name" in given else given
            earlier = by_link.get(link, {})
            by_link[link] = earlier | own if exact or link not in claimed else own | earlier

    renamed = {
        link: _renamed(link, record, by_link.get(link, {})) for link, record in records.items()
    }
    settings: dict[str, dict[Hashable, Any]] = {}
    for link, given in by_link.items():
        name = renamed[link][0] if link in renamed else link
        for column in given.keys() & _SETTINGS.keys():
            settings.setdefault(_SETTINGS[column], {})[name] = given[column]
        if "group" in given and link in renamed:
            settings.setdefault("groups", {}).setdefault(given["group"], []).append(name)
    return Inventory(_with_names(traffic, renamed), settings)


def _renamed(link: Hashable, record: Record, given: dict[str, Any]) -> tuple[Hashable, Record]:
    if "name" not in given:
        return link, record
    if given["of_port"]:
        return f"{given['name']} {record.direction}", replace(record, port=given["name"])
    return given["name"], record


def _with_names(traffic: pd.DataFrame, renamed: dict[Hashable, tuple[Any, Record]]) -> pd.DataFrame:
    names = pd.Index([name for name, _ in renamed.values()])
    if not names.is_unique:
        raise ValueError(
            f"The inventory gives two links the name {names[names.duplicated()][0]!r}."
        )
    frame = traffic.set_axis(names, axis=1)
    records = {
        name: replace(record, of=renamed[record.of][0]) if record.of in renamed else record
        for name, record in renamed.values()
    }
    stamped = isinstance(frame.index, pd.DatetimeIndex) and len(frame) > 1
    attach(frame, records, infer_step(frame.index) if stamped else None)
    return frame
