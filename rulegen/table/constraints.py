"""Match what the owner states to a table's columns, and refuse what cannot hold."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from rulegen.errors import RulegenError, note, quoted, some
from rulegen.formats.raw import Array, find_column
from rulegen.model.columns.column import Column, matching
from rulegen.model.outcomes.base import Outcome
from rulegen.model.rules.constraints import Constraints, parse_values
from rulegen.options import LearnOptions
from rulegen.table.features import Feature


def orders_of(
    given: Iterable[str], names: Sequence[str], source: str
) -> dict[str, tuple[str, ...]]:
    """Each is COLUMN=LOW,...,HIGH. A name or a value may hold an = too."""
    found: dict[str, tuple[str, ...]] = {}
    for text in given:
        if not (ends := [j for j, sign in enumerate(text) if sign == "="]):
            raise RulegenError(f"--order needs COLUMN=LOW,…,HIGH, not {quoted(text)}.")
        end = next((j for j in ends if matching(text[:j].strip(), names)), ends[0])
        name, values = find_column(text[:end].strip(), names, source), parse_values(text[end + 1 :])
        if name in found or len(set(values)) < max(len(values), 2) or "" in values:
            raise RulegenError(
                f"--order: give {quoted(name)} one list of two or more different values."
            )
        found[name] = values
    return found


def constraints_of(
    options: LearnOptions, named: Callable[..., set[str]], inputs: Collection[str]
) -> tuple[Constraints, set[str]]:
    """With the columns that only a wildcard gave a direction, which yields to a name."""
    lists = options.increasing, options.decreasing
    up, down = (named(own, wildcards=False) for own in lists)
    any_up, any_down = (named(own).intersection(inputs) - up - down for own in lists)
    up, down = up | any_up, down | any_down
    if both := up & down:
        raise RulegenError(
            f"{some(sorted(both))} is both --increasing and --decreasing. Choose one."
        )
    first = named([] if options.split_first is None else [options.split_first])
    if len(first) > 1:
        raise RulegenError("--split-first takes one column.")
    if first and (options.max_rules == 1 or options.max_depth == 0):
        raise RulegenError("--split-first needs a split. Raise --max-rules or --max-depth.")
    directions = {name: 1 if name in up else -1 for name in sorted(up | down)}
    return Constraints(directions, next(iter(first), None)), any_up | any_down


def tied_to_directions(inputs: Sequence[Column], constraints: Constraints) -> set[str]:
    """The columns that move with a derived value which has a direction. They could undo it."""
    by_name = {column.name: column for column in inputs}
    tied = set()
    for name, sign in constraints.directions.items():
        movers = by_name[name].movers if name in by_name else {name}
        for other in (own for own in inputs if own.name != name and movers & set(own.sources)):
            raise RulegenError(
                f"{'--increasing' if sign > 0 else '--decreasing'} {quoted(name)} does not go with"
                f" --derive of {quoted(other.name)}, which moves with it. Leave one out."
            )
        tied |= movers - {name}
    if tied:
        note(f"Not learning from {some(sorted(tied))}, which could undo a direction.")
    return tied


def with_order(feature: Feature, orders: Mapping[str, tuple[str, ...]]) -> Feature:
    name, kind = feature.column.name, feature.column.kind
    if name not in orders:
        return feature
    if kind != "nominal":
        raise RulegenError(f"--order: {quoted(name)} is {kind}, and needs no order. Leave it out.")
    return replace(feature, column=replace(feature.column, order=orders[name]))


def checked_constraints(
    constraints: Constraints,
    by_wildcard: Collection[str],
    outcome: Outcome,
    columns: Iterable[tuple[Column, Array]],
) -> Constraints:
    """Without the wildcards' columns that can have no direction. Each comes with its values."""
    directed = []
    for column, values in columns:
        if column.order and (strays := sorted(set(values.tolist()) - set(column.order))):
            raise RulegenError(
                f"--order: {quoted(column.name)} also holds {some(strays)}. Give each a place, or"
                " name it with --missing."
            )
        if sign := constraints.directions.get(column.name):
            flag = "--increasing" if sign > 0 else "--decreasing"
            if not outcome.SEGMENTS:
                raise RulegenError(
                    f"{flag} is about the rate of one class. Name it with --positive LABEL."
                )
            if column.is_ordered or column.order:
                directed.append(column.name)
            elif column.name not in by_wildcard:
                raise RulegenError(
                    f"{flag}: {quoted(column.name)} is {column.kind}, but a direction needs"
                    " numbers, dates or an --order."
                )
    if constraints.directions and not directed:
        raise RulegenError("No column that has a direction holds numbers, dates or an --order.")
    return constraints.within(directed)
