"""Make up probes: rows that reach every rule, and stand on both sides of each of its tests."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import cache
from typing import Any

from rulegen.model.analysis.pieces import pieces
from rulegen.model.columns.column import Column, Value, show
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.regions import Box, Space, When
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.scoring.matches import first_matches
from rulegen.scoring.witnesses import Row, Witness
from rulegen.table.derivation import Deriver
from rulegen.table.features import feature_of

NEW = "never seen"
MOST_AS_LIST = 100  # rules that are probed at each other's edges, which takes quadratic time


def probe_rows(rule_set: RuleSet, first_rules: int | None = None) -> list[Row]:
    """Return the probes. With `first_rules`, only one for each of so many rules of a list."""
    space, inputs = Space(rule_set.columns), rule_set.inputs
    usual = {c.name: next(_telling_values(c, rule_set.tests.get(c.name, ()))) for c in inputs}
    is_plain = not rule_set.reads and not any(column.spelling.epoch for column in inputs)
    rows: dict[tuple[Any, ...], None] = {}
    value_in = cache(lambda test: _value_passing(rule_set.column[test.column], test))
    equal_to = cache(lambda name, value: _equal_to(rule_set.column[name], value))

    def add(box: Box | None, avoid: Sequence[When], cell: Row) -> Box | None:
        """Add a row that has this cell, is in the box, and passes nothing in `avoid`.

        Return a part of the box in which every row passes nothing there, or None if there is none.
        """
        if box is None or (free := next(space.outside(box, avoid), None)) is None:
            return None
        inside = {name: value_in(test) for name, test in free.items()}
        row = {name: value for name, value in (usual | inside | cell).items() if name in usual}
        for variant in [row] if is_plain else Witness(rule_set, row, free).rows():
            rows[tuple(variant.values())] = None
        return free

    def add_values(
        box: Box, name: str, values: Iterable[Any], earlier: Sequence[When]
    ) -> list[Any]:
        """Give one column of the box each value in turn. Return those that earlier rules hide."""
        rest = {n: t for n, t in box.items() if n != name}
        near = _overlapping(space, rest, earlier)
        return [
            value
            for value in dict.fromkeys(values)
            if add({**rest, name: equal_to(name, value)}, near, {name: value}) is None
        ]

    if first_rules is not None:
        whens = [rule.when for rule in rule_set.all_rules[:first_rules]]
        for j, when in enumerate(whens):
            add(space.meet({}, when), whens[:j], {})
        return [dict(zip(usual, cells)) for cells in rows]
    position = {rule.id: j for j, rule in enumerate(rule_set.all_rules)}
    # In flat code a tree is a list, whose rules can hide each other's faults.
    forms = [rule_set]
    if rule_set.tree and len(rule_set.rules) <= MOST_AS_LIST:
        forms.append(rule_set.as_uncounted_list())
    for form in forms:
        for rule, box, avoid, _ in pieces(form):
            free = add(box, avoid, {})
            earlier = [] if form.tree else [r.when for r in form.all_rules[: position[rule.id]]]
            for name, test in box.items():
                column = rule_set.column[name]
                if earlier and len(form.rules) > MOST_AS_LIST:
                    # Few earlier rules reach the part that is known to be free, so it is tried
                    # first. Where the test's own edges can be reached, no others are needed.
                    hidden = list(_telling_values(column, [test]))
                    hidden = add_values(free, name, hidden, earlier) if free else hidden
                    if not (hidden and add_values(box, name, hidden, earlier)):
                        continue
                # An earlier rule may hide this test's own edge, so its edges are tried as well.
                near = _overlapping(space, {n: t for n, t in box.items() if n != name}, earlier)
                tests = [test, *(t for when in near for t in when if t.column == name)]
                add_values(box, name, _telling_values(column, tests), near)
    for name in sorted({name for name, _ in rule_set.reads}):
        add({name: equal_to(name, None)}, [], {})
    return [dict(zip(usual, cells)) for cells in rows]


def _overlapping(space: Space, box: Box, whens: Sequence[When]) -> list[When]:
    return [when for when in whens if space.meet(box, when) is not None]


def answered_probes(rule_set: RuleSet, first_rules: int | None = None) -> list[tuple[Row, Rule]]:
    """Return each probe with the first rule that it passes, as `verify` expects of any code."""
    rows, features = probe_rows(rule_set, first_rules), {}
    for column in rule_set.inputs:
        cells, read = [row[column.name] for row in rows], cache(column.read)
        features[column.name] = feature_of(column, list(map(read, cells)))
        if (column.name, "clock") in rule_set.reads:
            hours = feature_of(column, list(map(cache(column.hour), cells)))
            features[column.name] = replace(features[column.name], hours=hours)
    derive = Deriver(features)
    features |= {column.name: derive(column) for column in rule_set.used if column.formula}
    rules = first_matches(rule_set, features, len(rows)).tolist()
    return [(row, rule_set.all_rules[j]) for row, j in zip(rows, rules)]


def _step(bound: Any, up: bool = True) -> Any:
    """Return the next number or day."""
    if isinstance(bound, str):
        day = min(max(date.fromisoformat(bound), date(1, 1, 2)), date(9999, 12, 30))
        return (day + timedelta(1 if up else -1)).isoformat()
    value = math.nextafter(bound, math.inf if up else -math.inf)
    return value if math.isfinite(value) else bound


def _telling_values(column: Column, tests: Sequence[Condition]) -> Iterator[Value | None]:
    """Yield values on both sides of these tests, and then one that is missing."""
    bounds = [bound for test in tests for bound in (test.above, test.up_to) if bound is not None]
    if column.kind == "boolean":
        yield from (False, True)
    elif column.is_whole:
        yield from (float(math.floor(bound) + step) for bound in bounds for step in (0, 1))
    elif column.kind == "nominal":
        for test in tests:
            yield from test.values
            variants = (value.swapcase() for value in test.values[:3])
            yield from (text for text in variants if column.read(text) == text)
        yield NEW
    else:
        for bound in bounds:
            yield from (bound, _step(bound))
        yield _value_passing(column, Condition(column.name))
    yield None


def _plain(column: Column) -> Column:
    """Drop any epoch, as probes hold ISO days until they are stored."""
    return column.with_spelling(epoch="") if column.spelling.epoch else column


def _equal_to(column: Column, value: Any) -> Condition:
    value = _plain(column).read(value)
    if value is None or not column.is_ordered:
        return Condition.among(column.name, [] if value is None else [value], value is None)
    return Condition(column.name, above=_step(value, up=False), up_to=value)


def _value_passing(column: Column, test: Condition) -> Value | None:
    candidates: dict[str, list[Any]] = {
        "nominal": [*test.values, NEW, NEW + "".join(map(str, test.values))],
        "boolean": [False, True],
        "numeric": [0.0, 0.5],
        "date": ["2000-01-01"],
    }
    edges = [test.up_to] if test.up_to is not None else [_step(test.above)] if test.bounded else []
    values, read = [*edges, *candidates[column.kind]], _plain(column).read
    return next((value for value in values if test.passes(read(value))), None)


def as_written(rows: Sequence[Row], columns: Iterable[Column]) -> list[Row]:
    """Return the rows as a raw file might hold them. Blanks and padding vary from row to row."""
    written: list[Row] = [{} for _ in rows]
    for column in columns:
        blanks = ["", "?", " ", *column.spelling.missing]
        if column.kind != "nominal":
            blanks.append("NA")
        values = [row[column.name] for row in rows]
        texts = {value: _spelt(column, value) for value in set(values) - {None}}
        for turn, (value, row) in enumerate(zip(values, written)):
            if value is None:
                row[column.name] = blanks[turn % len(blanks)]
            else:
                row[column.name] = f" {texts[value]} " if turn % 3 == 2 else texts[value]
    return written


def _spelt(column: Column, value: Any) -> str:
    plain = show(value)
    if column.kind == "numeric":
        return plain.replace(".", column.spelling.decimal)
    if column.kind != "date" or column.spelling.epoch:
        return plain
    day, time = value[:10], value[10:]
    if time.endswith(":59"):
        time = f" {(int(time[:3]) + 11) % 12 + 1}:59 {'AM' if time < ' 12' else 'PM'}"
    if column.spelling.date_format:
        spelt = date.fromisoformat(day).strftime(column.spelling.date_format)
        day = spelt if "1969" <= day < "2069" and column.read(spelt) == day else day
    return str(day + time)
