"""Choose a table's columns as the options say."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from rulegen.errors import RulegenError, note, plural, quoted, some
from rulegen.formats.raw import find_column
from rulegen.model.columns.column import Column, Kind, Use, loosely, matching
from rulegen.model.rules.constraints import Constraints
from rulegen.options import ColumnOptions, LearnOptions
from rulegen.table.constraints import constraints_of, orders_of, tied_to_directions
from rulegen.table.features import Named
from rulegen.table.requested import Wishes

ROLES = ("count", "weight", "exposure")
KEYS = ("group", "time")


@dataclass(frozen=True)
class Chosen:
    """The column options, in the table's own names."""

    target: str
    roles: dict[str, str]  # the count, weight and exposure columns that there are
    features: list[str]
    kinds: dict[str, Kind]
    named: Named
    missing: dict[str | None, tuple[str, ...]]  # by column, and under None for all

    orders: dict[str, tuple[str, ...]]
    constraints: Constraints
    by_wildcard: Collection[str] = ()  # of its directions
    keys: Mapping[str, str] = field(default_factory=dict)  # the group and time columns
    uses: Mapping[str, Use] = field(default_factory=dict)  # of those that are no inputs
    wishes: Wishes = field(default_factory=lambda: Wishes((), ()))
    value: str | None = None  # of alerts

    def derived(self, columns: Iterable[Column]) -> list[Column]:
        """The values that the options name, given the columns that were read."""
        return self.wishes.typed(columns, self.uses)

    def markers(self, name: str) -> tuple[str, ...]:
        return markers_of(name, self.missing)


def markers_by_column(
    given: Sequence[str], names: Sequence[str]
) -> dict[str | None, tuple[str, ...]]:
    """COLUMN=TEXT is for that column. Anything else, with an = or without, is for all."""
    found: dict[str | None, tuple[str, ...]] = {}
    for text in given:
        splits = [(text[:j].strip(), text[j + 1 :]) for j, c in enumerate(text) if c == "="]
        named = [(own[0], marker) for name, marker in splits if (own := matching(name, names))]
        column, marker = named[0] if named else (None, text)
        found[column] = (*found.get(column, ()), marker.strip())
    return found


def markers_of(name: str, by_column: Mapping[str | None, tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(sorted({*by_column.get(None, ()), *by_column.get(name, ())}))


def position_or_name(wanted: str | int, names: list[str], source: str) -> str:
    text = str(wanted)
    if matching(text, names) or not text.isdecimal():
        return find_column(text, names, source)
    if not 1 <= int(text[:18]) <= len(names):
        raise RulegenError(f"{source} has no column {text}. Give 1 to {len(names)}, or a name.")
    return find_column(names[int(text) - 1], names, source)


def _last_but(names: list[str], columns: ColumnOptions, options: LearnOptions, source: str) -> str:
    """The last column that has no other role."""
    given = [*(getattr(options, role) for role in ROLES), columns.group, columns.time]
    taken = {position_or_name(name, names, source) for name in given if name is not None}
    return next((name for name in reversed(names) if name not in taken), names[-1])


def choose(columns: ColumnOptions, options: LearnOptions, names: list[str], source: str) -> Chosen:
    def several(given: Sequence[str | int], wildcards: bool = True) -> set[str]:
        """Commas part names, unless the whole is a name."""
        parts = ([g] if matching(g, names) else re.split(" *, *", g) for g in map(str, given))
        return {name for split in parts for part in split for name in expanded(part, wildcards)}

    def expanded(wanted: str, wildcards: bool) -> Iterable[str]:
        if len(found := set(matching(wanted, names))) == 1:
            return found
        if not found and ("*" in wanted or "?" in wanted):
            pattern = loosely(wanted).replace("[", "[[]")
            if found := {name for name in names if fnmatchcase(loosely(name), pattern)}:
                return found if wildcards else ()
        if not found and (derived := wishes.named(wanted)):
            return [derived]
        return [position_or_name(wanted, names, source)]

    if len(names) < 2:
        raise RulegenError(
            f"{source} has {plural(len(names), 'column')} ({some(names) or 'it is empty'}), but"
            " needs a target and something to learn from. If there are more, name the --delimiter."
        )
    wishes = Wishes(columns.derive, names)
    only, ignore = several(columns.only), several(columns.ignore)
    nominal, numeric = several(columns.nominal), several(columns.numeric)
    wishes.refuse(vars(columns) | vars(options), ("target", "value", *ROLES, *KEYS), names)
    if columns.target is None:
        target = find_column(_last_but(names, columns, options, source), names, source)
    else:
        target = position_or_name(columns.target, names, source)
    if target in ignore:
        raise RulegenError(f"{quoted(target)} is the target and is ignored. Name another --target.")
    if derived := (nominal | numeric) & wishes.columns.keys():
        raise RulegenError(f"{some(sorted(derived))} is derived, so it has its kind. Leave it out.")
    if both := nominal & numeric:
        raise RulegenError(f"{some(sorted(both))} is both --nominal and --numeric. Choose one.")
    given = {role: getattr(options, role) for role in ROLES}
    roles = {
        r: position_or_name(name, names, source) for r, name in given.items() if name is not None
    }
    for role, name in roles.items():
        if [target, *roles.values()].count(name) > 1:
            other = "the target" if name == target else "used twice"
            raise RulegenError(f"--{role}: {quoted(name)} is {other}. Name another column.")
    keys = {
        key: position_or_name(name, names, source)
        for key in KEYS
        if (name := getattr(columns, key)) is not None
    }
    for key in (key for key in keys if keys[key] == target):
        raise RulegenError(f"--{key}: {quoted(target)} is the target. Name another column.")
    time = [keys["time"]] if "time" in keys and keys["time"] not in ignore else []
    time = [name for name in time if not only or name in only]
    ignore |= {target, *roles.values(), *keys.values()}
    features = [name for name in names if name not in ignore and (not only or name in only)]
    if shared := [name for name, count in Counter(features).items() if count > 1]:
        note(
            f"{source}: left out the columns that share the name {some(shared)}. Give each its own."
        )
        features = [name for name in features if name not in shared]
    if not (features or time or wishes.columns.keys() - ignore):
        raise RulegenError(
            f"No column of {source} is left to learn from. Check --only and --ignore."
        )
    orders = orders_of(options.order, names, source)
    constraints, by_wildcard = constraints_of(options, several, features)
    derived_inputs = [own for name, own in wishes.columns.items() if name not in ignore]
    wishes.check_without(target)
    tied = tied_to_directions(derived_inputs, constraints)
    features, time = ([name for name in own if name not in tied] for own in (features, time))
    known = {
        *orders,
        *constraints.directions.keys() - by_wildcard,
        *filter(None, [constraints.first]),
    }
    if unused := sorted(known - {*features, *(own.name for own in derived_inputs)}):
        raise RulegenError(
            f"{some(unused)} is no input, so it can have no order, direction or first place."
        )
    inputs = set(features)
    wanted: dict[str, Kind] = dict.fromkeys(nominal | orders.keys(), "nominal")
    wanted.update(dict.fromkeys(numeric, "numeric"))
    sources = {name for own in wishes.columns.values() for name in own.sources}
    uses: dict[str, Use] = dict.fromkeys(sources - inputs | wishes.columns.keys() & ignore, "aside")
    value = None if options.value is None else position_or_name(options.value, names, source)
    if value == target:
        raise RulegenError(f"--value: {quoted(target)} is the target. Name a column of amounts.")
    if options.wants_alerts:
        uses.update(
            {name: "aside" for name in (value, keys.get("time")) if name and name not in inputs}
        )
        wanted.update({value: "numeric"} if value else {})
    for column in options.start_from.inputs if options.start_from else ():
        if column.name not in names or column.name == target:
            raise RulegenError(f"--start-from: {source} has no input {quoted(column.name)}.")
        uses.update({} if column.name in inputs else {column.name: "aside"})
        wanted.setdefault(column.name, column.kind)
    uses.update(dict.fromkeys(time, "source"))
    return Chosen(
        target,
        roles,
        [find_column(n, names, source) for n in dict.fromkeys(names) if n in uses or n in inputs],
        wanted,
        Named(frozenset(only | nominal | numeric | known), frozenset(nominal | orders.keys())),
        markers_by_column(columns.missing, names),
        orders,
        constraints,
        by_wildcard,
        keys,
        uses,
        wishes,
        value,
    )
