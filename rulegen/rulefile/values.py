"""The answers and conditions of a rule file."""

import math
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

from rulegen.errors import quoted, suggest
from rulegen.model.columns.column import BLANKS, Column, Label, clean, show
from rulegen.model.outcomes.base import Outcome
from rulegen.model.predicates.conditions import Condition, merge
from rulegen.rulefile import keys
from rulegen.rulefile.items import Item


def plain(value: Any) -> Any:
    """A whole number without its .0"""
    whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if whole else value


def write_answer(then: Label, outcome: Outcome) -> Any:
    return then if outcome.classes else plain(then)


def write_when(when: Iterable[Condition], columns: Mapping[str, Column]) -> list[dict[str, Any]]:
    def written(test: Condition) -> dict[str, Any]:
        result: dict[str, Any] = {"column": test.column}
        if not test.bounded:
            result["in" if test.only else "not_in"] = columns[test.column].arranged(test.values)
        for key, bound in (("above", test.above), ("up_to", test.up_to)):
            if bound is not None:
                result[key] = plain(bound)
        return result | ({"missing": True} if test.missing else {})

    return list(map(written, when))


def read_any_answer(item: Item, outcome: Outcome) -> Label:
    """Read an answer that has the right type, but need not be a class or a known action."""
    kind = outcome.answer_type
    label: Label = item.number() if kind is float else item.of(kind)
    return label


def read_label(item: Item, classes: tuple[Label, ...]) -> Label:
    for label in classes:
        if label == item.value and isinstance(label, bool) == isinstance(item.value, bool):
            return label
    alike = isinstance(item.value, str) == isinstance(classes[0], str)
    advice = (
        ', or add it to "classes"'
        if alike
        else ", written exactly as shown, because text and numbers cannot mix"
    )
    return item.fail(
        f"{quoted(item.value)} is not one of the classes, {quoted(list(classes))}. Use one of"
        f" them{advice}."
    )


def read_answer(item: Item, outcome: Outcome, unknown: Label | None) -> Label:
    if unknown is not None and item.value == unknown:
        return unknown
    if item.value in outcome.actions:
        return read_label(item, outcome.actions)
    return read_label(item, outcome.classes) if outcome.classes else item.number()


def read_column_name(item: Item, columns: Mapping[str, Column]) -> Column:
    if (name := item.get("column").of(str)) not in columns:
        item.fail(f'{quoted(name)} is not in "columns". {suggest(name, columns)}')
    return columns[name]


def read_when(
    item: Item, columns: Mapping[str, Column], known: dict[str, Condition] | None = None
) -> tuple[Condition, ...]:
    """Read a rule's conditions. `known` keeps those already read, as a tree's rules repeat them."""
    known = {} if known is None else known
    conditions = []
    for test in item.each():
        if (text := repr(test.value)) not in known:
            known[text] = read_condition(test, columns)
        conditions.append(known[text])
    return merge(conditions)


def read_condition(item: Item, columns: Mapping[str, Column]) -> Condition:
    item.allow(keys.CONDITION)
    column, missing = read_column_name(item, columns), item.get("missing", False).of(bool)
    name = column.name
    sets = [key for key in ("in", "not_in") if key in item.value]
    bounds = {
        key: read_bound(item.get(key), column) for key in ("above", "up_to") if key in item.value
    }
    if len(sets) + bool(bounds) != 1:
        item.fail('give one of "in", "not_in", or "above" and/or "up_to".')
    if len(bounds) == 2 and bounds["above"] >= bounds["up_to"]:
        low, high = map(show, bounds.values())
        item.fail(f"nothing is above {low} and up to {high}. Correct one of them.")
    if bounds:
        return Condition(name, missing=missing, **bounds)
    values = {_value(value, column) for value in item.get(sets[0]).each()}
    return Condition(name, tuple(sorted(values)), sets == ["in"], missing=missing)


def read_bound(item: Item, column: Column) -> Any:
    if not column.is_ordered:
        item.fail(f'{quoted(column.name)} is {column.kind}, so test it with "in" or "not_in".')
    try:
        if column.kind == "date":
            return date.fromisoformat(item.value).isoformat()
        if type(item.value) in (int, float) and math.isfinite(item.value):
            return float(item.value) + 0.0
    except (ValueError, TypeError, OverflowError):
        pass
    wanted = 'a day such as "2024-03-31"' if column.kind == "date" else "a number without quotes"
    return item.fail(f"expected {wanted}, found {quoted(item.value)}.")


def _value(item: Item, column: Column) -> Any:
    if column.is_ordered:
        item.fail(f'{quoted(column.name)} is {column.kind}, so test it with "above" or "up_to".')
    if column.kind == "boolean":
        return item.of(bool)
    text = clean(show(item.value) if type(item.value) in (int, float) else item.of(str))
    if column.formula and text not in column.order:
        item.fail(f"expected one of {', '.join(column.order)}.")
    if text in BLANKS or text in column.spelling.missing:
        item.fail(f'{quoted(text)} counts as missing. Write "missing": true instead.')
    return text
