"""Resolve the options that name columns: the target, the inputs, and those with other roles."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from rulegen.errors import RulegenError, option_error, plural, quoted, some
from rulegen.formats.raw import find_column
from rulegen.interface import option_name
from rulegen.model.columns.column import Column, Kind, Use, loosely, matching
from rulegen.model.rules.constraints import Constraints
from rulegen.model.tasks import AlertTask
from rulegen.options import ColumnOptions, LearnOptions
from rulegen.table.account import report_status
from rulegen.table.column_status import Reason, record_status
from rulegen.table.constraints import constraints_of, orders_of, tied_to_directions
from rulegen.table.features import NamedColumns
from rulegen.table.requested import RequestedColumns

ROLES = ("count", "weight", "exposure")
KEYS = ("group", "time")
# The texts that mean missing: by column, and under None for all columns.
Markers = Mapping[str | None, tuple[str, ...]]


@dataclass(frozen=True)
class ColumnSelection:
    """What the options say about each column, with names resolved to the table's spelling."""

    target: str
    roles: dict[str, str] = field(default_factory=dict)  # the count, weight and exposure columns
    features: list[str] = field(default_factory=list)  # the columns to read
    kinds: dict[str, Kind] = field(default_factory=dict)  # where an option sets one
    named: NamedColumns = field(default_factory=NamedColumns)
    missing: Markers = field(default_factory=dict)
    orders: dict[str, tuple[str, ...]] = field(default_factory=dict)
    constraints: Constraints = field(default_factory=Constraints)
    by_wildcard: Collection[str] = ()  # the columns that only a wildcard gave a direction
    keys: Mapping[str, str] = field(default_factory=dict)  # the group and time columns
    uses: Mapping[str, Use] = field(default_factory=dict)  # of the columns that are not inputs
    requested: RequestedColumns = field(default_factory=lambda: RequestedColumns((), ()))
    value: str | None = None  # the column of amounts at stake, for alerts

    def derived(self, columns: Iterable[Column]) -> list[Column]:
        """Return the requested derived columns, given the columns that were read."""
        return self.requested.typed(columns, self.uses)

    def markers(self, name: str) -> tuple[str, ...]:
        return markers_of(name, self.missing)


def markers_by_column(given: Sequence[str], names: Sequence[str]) -> Markers:
    """Parse `missing`. COLUMN=TEXT applies to that column, and any other text to all."""
    markers: dict[str | None, tuple[str, ...]] = {}
    for text in given:
        splits = [(text[:j].strip(), text[j + 1 :]) for j, c in enumerate(text) if c == "="]
        named = [
            (matches[0], marker) for name, marker in splits if (matches := matching(name, names))
        ]
        column, marker = named[0] if named else (None, text)
        markers[column] = (*markers.get(column, ()), marker.strip())
    return markers


def markers_of(name: str, by_column: Markers) -> tuple[str, ...]:
    return tuple(sorted({*by_column.get(None, ()), *by_column.get(name, ())}))


def position_or_name(wanted: str | int, names: list[str], source: str) -> str:
    """Return the column with this name, or else at this position, counted from 1."""
    text = str(wanted)
    if matching(text, names) or not text.isdecimal():
        return find_column(text, names, source)
    if not 1 <= int(text[:18]) <= len(names):
        raise RulegenError(f"{source} has no column {text}. Give 1 to {len(names)}, or a name.")
    return find_column(names[int(text) - 1], names, source)


class _Resolver:
    """Turns the names, positions, wildcards and expressions in options into column names."""

    def __init__(self, names: list[str], source: str, requested: RequestedColumns) -> None:
        self.names, self.source, self.requested = names, source, requested

    def one(self, wanted: str | int) -> str:
        return position_or_name(wanted, self.names, self.source)

    def several(self, given: Sequence[str | int], wildcards: bool = True) -> set[str]:
        """Resolve a list option. Commas separate names, unless the whole text is a name."""
        resolved: set[str] = set()
        for text in map(str, given):
            for part in [text] if matching(text, self.names) else re.split(" *, *", text):
                resolved.update(self._expand(part, wildcards))
        return resolved

    def _expand(self, wanted: str, wildcards: bool) -> Iterable[str]:
        if len(matches := set(matching(wanted, self.names))) == 1:
            return matches
        if not matches and ("*" in wanted or "?" in wanted):
            pattern = loosely(wanted).replace("[", "[[]")
            if matches := {name for name in self.names if fnmatchcase(loosely(name), pattern)}:
                return matches if wildcards else ()
        if not matches and (derived := self.requested.resolve(wanted)):
            return [derived]
        return [self.one(wanted)]

    def by_option(self, options: object, keywords: Iterable[str]) -> dict[str, str]:
        """Return the column that each of these options names, where it is given."""
        given = {keyword: getattr(options, keyword) for keyword in keywords}
        return {keyword: self.one(name) for keyword, name in given.items() if name is not None}


def _target_and_roles(
    resolver: _Resolver, columns: ColumnOptions, options: LearnOptions
) -> tuple[str, dict[str, str], dict[str, str]]:
    """Return the target, and the columns by ROLES and by KEYS. None may be the target too."""
    names = resolver.names
    resolver.requested.refuse_in(
        vars(columns) | vars(options), ("target", "value", *ROLES, *KEYS), names
    )
    roles, keys = resolver.by_option(options, ROLES), resolver.by_option(columns, KEYS)
    if columns.target is None:
        free = [name for name in names if name not in (roles | keys).values()]
        target = resolver.one((free or names)[-1])
    else:
        target = resolver.one(columns.target)
    for option, name in (roles | keys).items():
        if name == target:
            raise option_error(option, f"{quoted(name)} is the target. Name another column.")
        if option in roles and list(roles.values()).count(name) > 1:
            raise option_error(option, f"{quoted(name)} is used twice. Name another column.")
    return target, roles, keys


def _requested_kinds(resolver: _Resolver, columns: ColumnOptions) -> dict[str, Kind]:
    nominal, numeric = resolver.several(columns.nominal), resolver.several(columns.numeric)
    if derived := (nominal | numeric) & resolver.requested.columns.keys():
        raise RulegenError(
            f"{some(sorted(derived))} is derived, so its kind cannot be changed. Leave it out."
        )
    if both := nominal & numeric:
        raise RulegenError(
            f"{some(sorted(both))} is both {option_name('nominal')} and {option_name('numeric')}."
            " Choose one.",
            "numeric",
        )
    return {name: "nominal" if name in nominal else "numeric" for name in nominal | numeric}


def _without_duplicates(names: list[str]) -> list[str]:
    shared = [name for name, count in Counter(names).items() if count > 1]
    for name in shared:
        report_status(name, Reason.SHARED_NAME, "", "Give each column a name of its own.")
    return [name for name in names if name not in shared]


def _record_choices(
    names: list[str], only: set[str], ignore: set[str], target: str, roles: Mapping[str, str]
) -> None:
    """Record the columns that the options keep from being inputs."""
    for name in sorted(set(names) - only) if only else ():
        record_status(name, Reason.IGNORED, "only")
    for name in sorted(ignore):
        record_status(name, Reason.IGNORED, "ignore")
    for option, name in roles.items():
        record_status(name, Reason.ROLE, option)
    record_status(target, Reason.TARGET)


def columns_named_by(option: str, columns: ColumnOptions, names: list[str]) -> set[str]:
    """Return the columns that a list option such as `ignore` names, with wildcards expanded."""
    resolver = _Resolver(names, "The table", RequestedColumns(columns.derive, names))
    return resolver.several(getattr(columns, option))


def choose(
    columns: ColumnOptions, options: LearnOptions, names: list[str], source: str
) -> ColumnSelection:
    """Resolve the options against a table's column names, and refuse those that conflict."""
    if len(names) < 2:
        raise RulegenError(
            f"{source} has {plural(len(names), 'column')} ({some(names) or 'it is empty'}), but"
            " needs a target and something to learn from. If there are more, name the"
            f" {option_name('delimiter')}."
        )
    requested = RequestedColumns(columns.derive, names)
    resolver = _Resolver(names, source, requested)
    only, ignore = resolver.several(columns.only), resolver.several(columns.ignore)
    kinds = _requested_kinds(resolver, columns)
    target, roles, keys = _target_and_roles(resolver, columns, options)
    if target in ignore:
        raise RulegenError(
            f"{quoted(target)} is the target and is ignored. Name another {option_name('target')}.",
            "target",
        )

    _record_choices(names, only, ignore, target, roles | keys)

    # The time column is not an input, but values such as its hour may be derived from it.
    allowed = [name for name in names if name not in ignore and (not only or name in only)]
    time = {keys["time"]}.intersection(allowed) if "time" in keys else set()
    ignore |= {target, *roles.values(), *keys.values()}
    features = _without_duplicates([name for name in allowed if name not in ignore])
    if not (features or time or requested.columns.keys() - ignore):
        raise RulegenError(
            f"No column of {source} is left to learn from. Check {option_name('only')} and"
            f" {option_name('ignore')}."
        )

    orders = orders_of(options.order, names, source)
    constraints, by_wildcard = constraints_of(options, resolver.several, features)
    derived_inputs = [column for name, column in requested.columns.items() if name not in ignore]
    requested.refuse_target_as_source(target)
    tied = tied_to_directions(derived_inputs, constraints)
    for name in sorted(tied.intersection([*features, *time])):
        report_status(name, Reason.TIED)
    inputs = set(features) - tied
    constrained = {*orders, *constraints.directions.keys() - by_wildcard}
    constrained.update(filter(None, [constraints.first]))
    if unused := sorted(constrained - inputs - {column.name for column in derived_inputs}):
        raise RulegenError(
            f"{some(unused)} is not an input, so it cannot have an order or a direction, or be"
            " split first."
        )
    categories = orders.keys() | {name for name in kinds if kinds[name] == "nominal"}
    named = NamedColumns(frozenset({*only, *kinds, *constrained}), frozenset(categories), **keys)
    for name in orders:
        kinds.setdefault(name, "nominal")

    # Other columns must be read too, though the learner may not test them.
    also_read = {name for column in requested.columns.values() for name in column.sources}
    also_read |= requested.columns.keys() & ignore
    value = resolver.by_option(options, ["value"]).get("value")
    if value == target:
        raise option_error("value", f"{quoted(target)} is the target. Name a column of amounts.")
    if options.wants_alerts:
        also_read.update(filter(None, [value, keys.get("time")]))
        if value:
            kinds[value] = "numeric"
        alerts = AlertTask(options.budget, options.precision, value, keys.get("time"))
        constraints = replace(constraints, alerts=alerts)
    for column in options.start_from.inputs if options.start_from else ():
        if column.name not in names or column.name == target:
            raise option_error("start_from", f"{source} has no input {quoted(column.name)}.")
        also_read.add(column.name)
        kinds.setdefault(column.name, column.kind)
    uses: dict[str, Use] = dict.fromkeys(also_read - inputs, "aside")
    uses.update(dict.fromkeys(time - tied, "source"))
    for name in names:
        if name in uses:
            resolver.one(name)  # which refuses a name that several columns share
    return ColumnSelection(
        target,
        roles,
        [name for name in names if name in uses or name in inputs],
        kinds,
        named,
        markers_by_column(columns.missing, names),
        orders,
        constraints,
        by_wildcard,
        keys,
        uses,
        requested,
        value,
    )
