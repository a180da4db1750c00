"""Resolve the orders, directions and first split that the user states, and check them."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from rulegen.errors import RulegenError, option_error, quoted, some
from rulegen.formats.raw import Array, find_column
from rulegen.interface import option_name
from rulegen.model.columns.column import Column, matching
from rulegen.model.outcomes.base import Outcome
from rulegen.model.rules.constraints import Constraints, parse_values
from rulegen.options import LearnOptions
from rulegen.table.features import Feature

DIRECTIONS = {1: "increasing", -1: "decreasing"}  # the option that gives each sign


def orders_of(
    given: Iterable[str], names: Sequence[str], source: str
) -> dict[str, tuple[str, ...]]:
    """Parse each COLUMN=LOW,...,HIGH of `order`. A name or a value may contain an = too."""
    orders: dict[str, tuple[str, ...]] = {}
    for text in given:
        if not (equals_signs := [j for j, sign in enumerate(text) if sign == "="]):
            raise RulegenError(
                f"{option_name('order')} needs COLUMN=LOW,…,HIGH, not {quoted(text)}.", "order"
            )
        end = next((j for j in equals_signs if matching(text[:j].strip(), names)), equals_signs[0])
        name, values = find_column(text[:end].strip(), names, source), parse_values(text[end + 1 :])
        if name in orders or len(set(values)) < max(len(values), 2) or "" in values:
            raise option_error(
                "order", f"give {quoted(name)} one list of two or more different values."
            )
        orders[name] = values
    return orders


def constraints_of(
    options: LearnOptions, resolve: Callable[..., set[str]], inputs: Collection[str]
) -> tuple[Constraints, set[str]]:
    """Return the constraints, and the columns that got their direction only from a wildcard.

    A column that is named outright in one direction is exempt from the other's wildcards.
    """
    lists = options.increasing, options.decreasing
    up, down = (resolve(given, wildcards=False) for given in lists)
    wildcard_up, wildcard_down = (
        resolve(given).intersection(inputs) - up - down for given in lists
    )
    up, down = up | wildcard_up, down | wildcard_down
    if both := up & down:
        raise RulegenError(
            f"{some(sorted(both))} is both {option_name('increasing')} and"
            f" {option_name('decreasing')}. Choose one.",
            "decreasing",
        )
    first = resolve([] if options.split_first is None else [options.split_first])
    if len(first) > 1:
        raise RulegenError(f"{option_name('split_first')} takes one column.", "split_first")
    if first and (options.max_rules == 1 or options.max_depth == 0):
        raise RulegenError(
            f"{option_name('split_first')} needs a split. Raise {option_name('max_rules')} or"
            f" {option_name('max_depth')}.",
            "split_first",
        )
    directions = {name: 1 if name in up else -1 for name in sorted(up | down)}
    return Constraints(directions, next(iter(first), None)), wildcard_up | wildcard_down


def tied_to_directions(inputs: Sequence[Column], constraints: Constraints) -> set[str]:
    """Return the sources of derived columns that have a direction: they could undo it."""
    by_name = {column.name: column for column in inputs}
    tied = set()
    for name, sign in constraints.directions.items():
        movers = by_name[name].movers if name in by_name else {name}
        for other in inputs:
            if other.name != name and movers & set(other.sources):
                raise RulegenError(
                    f"{option_name(DIRECTIONS[sign], placeholder=quoted(name))} does not go with"
                    f" {option_name('derive')} of {quoted(other.name)}, which moves with it. Leave"
                    " one out.",
                    DIRECTIONS[sign],
                )
        tied |= movers - {name}
    return tied


def with_order(feature: Feature, orders: Mapping[str, tuple[str, ...]]) -> Feature:
    name, kind = feature.column.name, feature.column.kind
    if name not in orders:
        return feature
    if kind != "nominal":
        raise option_error("order", f"{quoted(name)} is {kind}, and needs no order. Leave it out.")
    return replace(feature, column=replace(feature.column, order=orders[name]))


def checked_constraints(
    constraints: Constraints,
    by_wildcard: Collection[str],
    outcome: Outcome,
    columns: Iterable[tuple[Column, Array]],
) -> Constraints:
    """Check orders and directions against each column and its values.

    A column that cannot have a direction is refused, or dropped if only a wildcard gave it one.
    """
    directed = []
    for column, values in columns:
        if column.order and (strays := sorted(set(values.tolist()) - set(column.order))):
            raise option_error(
                "order",
                f"{quoted(column.name)} also holds {some(strays)}. Give each a place, or"
                f" name it with {option_name('missing')}.",
            )
        if sign := constraints.directions.get(column.name):
            option = DIRECTIONS[sign]
            if not outcome.SEGMENTS:
                raise RulegenError(
                    f"{option_name(option)} is about the rate of one class. Name it with"
                    f" {option_name('positive', placeholder='LABEL')}.",
                    option,
                )
            if column.is_ordered or column.order:
                directed.append(column.name)
            elif column.name not in by_wildcard:
                raise option_error(
                    option,
                    f"{quoted(column.name)} is {column.kind}, but a direction needs"
                    f" numbers, dates or an {option_name('order')}.",
                )
    if constraints.directions and not directed:
        raise RulegenError(
            f"No column that has a direction holds numbers, dates or an {option_name('order')}."
        )
    return constraints.within(directed)
