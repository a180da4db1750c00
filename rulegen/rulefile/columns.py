"""The columns of a rule file: how each is spelt, or derived."""

from dataclasses import replace
from typing import Any, get_args

from rulegen.errors import quoted, suggest
from rulegen.model.columns.column import (
    GUARDS,
    SYMBOLS,
    THOUSANDS,
    Column,
    Kind,
    Seen,
    Spelling,
    Use,
    date_format_problem,
)
from rulegen.model.columns.terms import EPOCHS
from rulegen.model.language.notation import FormulaParser
from rulegen.model.language.words import expression, operand
from rulegen.rulefile import keys
from rulegen.rulefile.items import Item


def read_columns(listed: Item) -> dict[str, Column]:
    items = listed.each()
    columns = {column.name: column for column in map(_column, items)}
    if len(columns) < len(items):
        listed.fail("a name appears twice. Remove one.")
    sources = {
        name: column
        for (name, column), item in zip(columns.items(), items)
        if "derived" not in item.value
    }
    for item, column in zip(items, list(columns.values())):
        if column.name not in sources:
            text = item.get("derived")
            formula = FormulaParser(text.of(str), sources, text.where, saved=True).formula()
            derived = Column.derived(column.name, formula)
            if derived.kind != column.kind:
                item.fail(f'it needs "kind": "{derived.kind}".')
            if operand(column.name) != column.name and column.name.strip("()") != expression(
                formula
            ).strip("()"):
                item.fail(
                    "the column's name does not match its formula. Name it"
                    f" {quoted(expression(formula))}, or give it a one-word name."
                )
            columns[column.name] = replace(column, order=derived.order, formula=formula)
    return columns


def _column(item: Item) -> Column:
    item.allow(["name", "kind", "seen", "derived", "use", *keys.SPELLING])
    kind = item.get("kind").of(str)
    if kind not in get_args(Kind):
        item.fail(f"unknown kind {quoted(kind)}. {suggest(kind, get_args(Kind))}")
    given: dict[str, Any] = {}
    for key, field in keys.SPELLING.items():
        if key in item.value:
            part, typed = item.get(key), type(getattr(Spelling, field))
            given[field] = (
                tuple(text.of(str) for text in part.each()) if typed is tuple else part.of(typed)
            )
    spelling = Spelling(**given)
    if spelling.decimal not in (".", ","):
        item.get("decimal").fail('expected "." or ",".')
    for key, known in (("thousands", THOUSANDS), ("symbols", SYMBOLS)):
        if not set(item.get(key, "").value) <= set(known):
            item.get(key).fail(f"expected some of {known!r}.")
    for guard in item.get("guards", []).each():
        guard.among(GUARDS)
    if spelling.date_gap and not (spelling.date_gap in tuple("/.-") and spelling.date_format):
        item.get("date_gap").fail('expected "/", "." or "-", beside a "date_format".')
    if spelling.date_format and (problem := date_format_problem(spelling.date_format)):
        item.get("date_format").fail(problem)
    if spelling.epoch:
        item.get("epoch").among(EPOCHS)
    cells = item.get("seen", []).each()
    values = tuple(cell.of(str) for cell in cells if cell.value is not None)
    seen = Seen(values, len(values) < len(cells)) if "seen" in item.value else None
    use = item.get("use", "input").among(get_args(Use))
    return Column(item.get("name").of(str), kind, spelling, seen=seen, use=use)
