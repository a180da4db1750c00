"""Run saved rules over a whole table at once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rulegen.data import kinds
from rulegen.data.cells import Cells
from rulegen.data.dates import date_column
from rulegen.data.numbers import Numbers
from rulegen.data.raw import Array, Raw, Reading
from rulegen.data.table import CORRECT_IT, Feature, across_cores, encode
from rulegen.data.training import labelled, look
from rulegen.errors import RulegenError, note, quoted, some
from rulegen.model import limits
from rulegen.model.columns import Column, Kind, Label, show
from rulegen.model.conditions import Condition
from rulegen.model.rules import Counts, RuleSet
from rulegen.model.steps import steps


def saved_features(raw: Raw, rule_set: RuleSet, reading: Reading) -> dict[str, Feature]:
    """The columns that the rules use. Kinds are as saved; this file may spell cells its own way."""
    used = rule_set.used
    names = [raw.find(column.name) for column in used]
    if len(set(names)) < len(names):
        alike = [column.name for column, name in zip(used, names) if names.count(name) > 1]
        raise RulegenError(f"{raw.name} has one column for {some(alike)}. The rules need each.")
    looks = across_cores(lambda j: look(raw, names[j], used[j].missing), range(len(used)), len(raw))
    decimal = reading.decimal or kinds.decimal_mark(numbers for _, numbers in looks)
    spelt = [
        (cells, _as_spelt(cells, numbers, column, decimal, reading.date_format))
        for (cells, numbers), column in zip(looks, used)
    ]
    found = across_cores(lambda pair: encode(*pair), spelt, len(raw))
    return {feature.column.name: feature for feature in found}


def _as_spelt(
    cells: Cells, numbers: Numbers | None, saved: Column, decimal: str | None, dates: str | None
) -> Column:
    if "%" in saved.symbols and not (numbers and numbers.symbol):
        note(
            f"{cells.raw.name}: {quoted(cells.name)} has no % signs, unlike in training, where 5% "
            "was read as 5. A workbook stores it as 0.05, so export one as CSV."
        )
    if numbers is None or not len(cells.texts):
        return saved
    plain = Column(saved.name, saved.kind, saved.missing)
    if saved.kind == "date":
        return date_column(cells, plain, dates or saved.date_format, sure=True) or saved
    # A sign that training did not have changes the unit: 5% is not 5.
    if saved.kind == "numeric" and numbers.fits.all() and numbers.symbol in saved.symbols:
        known = saved.decimal if saved.thousands or saved.decimal == "," else None
        return numbers.column(plain, decimal or known)
    return saved


def passing(features: Mapping[str, Feature], when: Iterable[Condition], rows: Array) -> Array:
    """The rows that pass every condition."""
    for test in when:
        rows = rows[features[test.column].passes(test, rows)]
    return rows


def fired(rule_set: RuleSet, features: Mapping[str, Feature], size: int) -> Array:
    """For each row, the position in `rule_set.everything` of the rule that answers."""
    position = {rule.id: j for j, rule in enumerate(rule_set.everything)}
    result = np.zeros(size, dtype=np.intp)
    waiting = [np.arange(size)]  # the rows still unanswered in each open block
    for step in steps(rule_set, "nested"):
        del waiting[step.depth + 1 :]
        rows = waiting[-1]
        passed = np.ones(len(rows), dtype=bool)
        for test in step.when:
            passed &= features[test.column].passes(test, rows)
        waiting[-1] = rows[~passed]
        if step.rule:
            result[rows[passed]] = position[step.rule.id]
        else:
            waiting.append(rows[passed])
    return result


def cross(fired: Array, rules: int, labels: Array, classes: int) -> list[Counts]:
    """The rows of each class, for each rule."""
    counts = np.bincount(fired * classes + labels, minlength=rules * classes)
    return [tuple(row) for row in counts.reshape(rules, classes).tolist()]


def target_column(rule_set: RuleSet) -> Column:
    first = rule_set.classes[0]
    kind: Kind = (
        "nominal" if isinstance(first, str) else "boolean" if isinstance(first, bool) else "numeric"
    )
    return Column(rule_set.target, kind, tuple(rule_set.options.get("missing", ())))


def class_positions(
    rule_set: RuleSet, values: Sequence[Any], source: str
) -> tuple[list[Label], list[int]]:
    """The classes, followed by any that training never had, and where each value falls."""
    classes, positions = list(rule_set.classes), []
    rest = f"not {show(rule_set.positive)}" if rule_set.positive is not None else None
    for value in values[: 2 * limits.CLASSES]:
        value = show(value) if rest in classes else value
        if value not in classes and rest not in classes:
            classes.append(int(value) if isinstance(value, float) and value.is_integer() else value)
        positions.append(classes.index(value if value in classes else str(rest)))
    if len(positions) < len(values) or min(positions, default=len(classes)) >= len(
        rule_set.classes
    ):
        raise RulegenError(
            f"{source}: the target holds {some(values) or 'nothing'}, but the rules answer "
            f"{some(rule_set.classes)}. Spell the classes as in training."
        )
    return classes, positions


def saved_labels(raw: Raw, rule_set: RuleSet, name: str) -> tuple[Raw, list[Label], Array]:
    """The rows that have a class, the classes, and each row's position among them."""
    column = replace(target_column(rule_set), name=name)
    try:
        target = encode(Cells.of(raw, name, column.missing), column)
    except RulegenError as error:
        problem = str(error).removesuffix(CORRECT_IT)
        raise RulegenError(
            f"{problem}The rules answer {some(rule_set.classes)}; spell the classes so."
        ) from None
    known = labelled(raw, target)
    classes, positions = class_positions(rule_set, target.values.tolist(), raw.name)
    return (
        raw if known.all() else raw.keep(known),
        classes,
        np.array(positions)[target.codes[known]],
    )
