"""Which links are on each bill: a link alone, a port's two directions, or a group of ports."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

from ...records import Record, find_ports
from .._settings import is_name, matches, names_of, unknown_name, value_for

#: The links that add up in each direction. Links without a direction are under None.
Sides = dict[str | None, list[Hashable]]


class Account(NamedTuple):
    """One bill: its links, and its own names, by which a setting may mean it."""

    sides: Sides
    names: list[Hashable]
    #: The names of each of its links.
    members: list[list[Hashable]]

    @property
    def links(self) -> list[Hashable]:
        """Its links, in either direction."""
        return [link for side in self.sides.values() for link in side]

    def value_of(self, setting: Any, what: str) -> Any:
        """Return a setting by the bill's own name, or else the one that its links have."""
        if not isinstance(setting, Mapping):
            return setting
        if any(is_name(key, name) for key in setting for name in self.names):
            return value_for(self.names, setting)
        named = [
            value_for(names, setting)
            for names in self.members
            if any(is_name(key, name) for key in setting for name in names)
        ]
        if len(set(named)) > 1:
            raise ValueError(
                f"The links of the bill {self.names[0]!r} are given different values of the "
                f"{what}. Give it once, under that name."
            )
        everyone = [*self.names, *(name for names in self.members for name in names)]
        return named[0] if named else value_for(everyone, setting)


def find_accounts(
    records: Mapping[Hashable, Record], groups: Any, directions: str, notes: list[str]
) -> dict[Hashable, Account]:
    """Return the bills for the links of ``records``, by name."""
    bills = _grouped(records, groups)
    grouped = {link for links in bills.values() for link in links}
    if shared := [name for name, links in bills.items() if len(links) > 1]:
        notes.append(
            f"The ports of a shared bill, such as {shared[0]!r}, are added up sample by sample. "
            "Each counts as idle before its first value."
        )
    rest = {link: record for link, record in records.items() if link not in grouped}
    ports = {} if directions == "separate" else find_ports(rest)
    paired = {link for port in ports.values() for link in port.values()}
    for name in bills:
        if name in rest or name in ports:
            raise ValueError(f"The group {name!r} has the name of a link that is not in it.")
    sides = {name: _by_direction(links, records) for name, links in bills.items()}
    sides |= {link: {None: [link]} for link in rest if link not in paired}
    for name, port in ports.items():
        pair = f"{port['in']} and {port['out']}"
        sides[pair if name in records else name] = {"in": [port["in"]], "out": [port["out"]]}

    def account(names: list[Hashable], own: Sides) -> Account:
        members = [names_of(link, records[link]) for side in own.values() for link in side]
        return Account(own, names, members)

    accounts: dict[Hashable, Account] = {}
    for name, own in sides.items():
        if directions == "separate" and own.keys() == {"in", "out"}:
            for way, links in own.items():
                accounts[f"{name} {way}"] = account([f"{name} {way}", name], {way: links})
        else:
            accounts[name] = account([name], own)
    _note_pairs(accounts, directions, bool(shared), notes)
    return accounts


def _grouped(records: Mapping[Hashable, Record], groups: Any) -> dict[Hashable, list[Hashable]]:
    if groups is None:
        return {}
    if not isinstance(groups, Mapping):
        raise ValueError("groups must be a dict from a bill's name to its links or ports.")
    names = {link: names_of(link, record) for link, record in records.items()}
    owners: dict[Hashable, Hashable] = {}
    for group, given in groups.items():
        keys = [given] if isinstance(given, str) else list(given)
        if not keys:
            raise ValueError(f"The group {group!r} has no links.")
        for key in keys:
            found = [link for link in names if any(is_name(key, name) for name in names[link])]
            found = found or [link for link in names if any(matches(key, n) for n in names[link])]
            if not found:
                known = [name for each in names.values() for name in each]
                raise ValueError(unknown_name(f"The group {group!r} has", key, known))
            for link in found:
                if owners.setdefault(link, group) != group:
                    raise ValueError(f"{link!r} is in two groups: {owners[link]!r} and {group!r}.")
    return {group: [link for link in owners if owners[link] == group] for group in groups}


def _by_direction(links: list[Hashable], records: Mapping[Hashable, Record]) -> Sides:
    sides: Sides = {}
    for link in links:
        direction = records[link].direction
        sides.setdefault(direction if direction in ("in", "out") else None, []).append(link)
    return sides


def _note_pairs(
    accounts: dict[Hashable, Account], directions: str, shared: bool, notes: list[str]
) -> None:
    pairs = [each.sides for each in accounts.values() if each.sides.keys() == {"in", "out"}]
    if pairs:
        rule = {"higher": "the higher of their percentiles"}.get(
            directions, f"the percentile of each sample's {directions}"
        )
        first, second = pairs[0]["in"][0], pairs[0]["out"][0]
        notes.append(f"In and out, such as {first!r} and {second!r}, are billed on {rule}.")
    elif directions == "max" or (directions == "sum" and not shared):
        raise ValueError(
            f"There is no pair of directions to take the {directions} of. Name them alike, such "
            "as 'ae1 in' and 'ae1 out', or put links that add up in one group (--group)."
        )
