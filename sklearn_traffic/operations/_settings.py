"""Settings that are given once for all links, or by name: speeds, commits, prices and the like."""

import difflib
import fnmatch
import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

from ..records import Record


def values_of(setting: Any) -> list[Any]:
    """Return the values of a setting, which is None, one value, or a mapping of them."""
    if isinstance(setting, Mapping):
        return list(setting.values())
    return [] if setting is None else [setting]


def check_numbers(setting: Any, low: float, high: float, wanted: str) -> None:
    """Refuse a setting unless its values lie from ``low`` to ``high``, and say what is wanted."""
    for value in values_of(setting):
        if not (isinstance(value, Real) and low <= float(value) <= high and math.isfinite(value)):
            raise ValueError(f"{wanted}; got {value!r}.")


def names_of(link: Hashable, record: Record) -> list[Hashable]:
    """Return the names by which a setting may mean a link: its own, then its port's."""
    return [link] if record.port is None else [link, record.port]


def is_name(key: Hashable, name: Hashable) -> bool:
    """Tell whether ``key`` spells ``name``, in any letter case."""
    return str(key).casefold() == str(name).casefold()


def matches(key: Hashable, name: Hashable) -> bool:
    """Tell whether ``key`` spells ``name``, or is a pattern that fits it."""
    return is_name(key, name) or fnmatch.fnmatchcase(str(name).casefold(), str(key).casefold())


def value_for(names: Sequence[Hashable], setting: Any) -> Any:
    """Return a setting's value for the first of ``names`` that it has, or else its last pattern's.

    >>> value_for(["ae1 in", "ae1"], {"ae1": 1, "*": 2}), value_for(["ae2"], {"xe*": 1})
    (1, None)
    """
    if not isinstance(setting, Mapping):
        return setting
    for name in names:
        if name in setting:
            return setting[name]
    spelled = [key for name in reversed(names) for key in setting if is_name(key, name)]
    keys = spelled or [key for key in setting if any(matches(key, name) for name in names)]
    return setting[keys[-1]] if keys else None


def check_names(
    settings: Mapping[str, Any], records: Mapping[Hashable, Record], bills: Iterable[Hashable] = ()
) -> None:
    """Refuse a name or a pattern, in any of ``settings``, that means no link, port or bill."""
    names = [*bills, *(name for link in records for name in names_of(link, records[link]))]
    known = set(names)
    for what, setting in settings.items():
        for key in setting if isinstance(setting, Mapping) else ():
            if key not in known and not any(matches(key, name) for name in names):
                raise ValueError(unknown_name(f"The {what} is given for", key, names))


def unknown_name(start: str, key: Hashable, names: Sequence[Hashable]) -> str:
    """Finish a sentence about a name that matches no link, and offer the nearest that does."""
    nearest = difflib.get_close_matches(str(key), [str(name) for name in names], 1, 0)[0]
    return f"{start} {key!r}, which matches no link or port. The nearest name is {nearest!r}."
