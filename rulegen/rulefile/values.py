"""Read the answers and conditions of a rule file."""

import math
from datetime import date
from typing import Any

from rulegen.errors import quoted, suggest
from rulegen.model.columns import BLANKS, Column, Label, clean, show
from rulegen.model.conditions import Condition
from rulegen.model.outcomes.base import Outcome
from rulegen.rulefile import keys
from rulegen.rulefile.items import Item


def read_label(item: Item, classes: tuple[Label, ...]) -> Label:
    for label in classes:
        if label == item.value and isinstance(label, bool) == isinstance(item.value, bool):
            return label
    alike = isinstance(item.value, str) == isinstance(classes[0], str)
    advice = (
        ', or add it to "classes"' if alike else ", written just so: text and numbers cannot mix"
    )
    return item.fail(
        f"{quoted(item.value)} is not one of the classes, {quoted(list(classes))}. Use one of"
        f" them{advice}."
    )


def read_answer(item: Item, outcome: Outcome, unknown: Label | None) -> Label:
    if unknown is not None and item.value == unknown:
        return unknown
    return read_label(item, outcome.classes) if outcome.classes else item.number()


def read_condition(item: Item, columns: dict[str, Column]) -> Condition:
    item.allow(keys.CONDITION)
    name = item.get("column").of(str)
    if name not in columns:
        item.fail(f'{quoted(name)} is not in "columns". {suggest(name, columns)}')
    column, missing = columns[name], item.get("missing", False).of(bool)
    sets = [key for key in ("in", "not_in") if key in item.value]
    bounds = {key: _bound(item.get(key), column) for key in ("above", "up_to") if key in item.value}
    if len(sets) + bool(bounds) != 1:
        item.fail('give one of "in", "not_in", or "above" and/or "up_to".')
    if len(bounds) == 2 and bounds["above"] >= bounds["up_to"]:
        low, high = map(show, bounds.values())
        item.fail(f"nothing is above {low} and up to {high}. Correct one of them.")
    if bounds:
        return Condition(name, missing=missing, **bounds)
    values = {_value(value, column) for value in item.get(sets[0]).each()}
    return Condition(name, tuple(sorted(values)), sets == ["in"], missing=missing)


def _bound(item: Item, column: Column) -> Any:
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
    if text in BLANKS or text in column.spelling.missing:
        item.fail(f'{quoted(text)} counts as missing. Write "missing": true instead.')
    return text
