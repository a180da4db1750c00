"""What the form for trying a case knows of the columns and of the tree."""

from dataclasses import replace
from datetime import date
from typing import Any

from rulegen.emit import code
from rulegen.model.columns import THOUSANDS, Column, show
from rulegen.model.conditions import Condition
from rulegen.model.ruleset import RuleSet
from rulegen.model.thresholds import comparisons
from rulegen.model.words import first_few, name_of, word
from rulegen.options import EmitOptions
from rulegen.table.dates import FORMATS, MONTH_FORMATS

ISO = "%Y-%m-%d"


def fields(rule_set: RuleSet) -> list[dict[str, Any]]:
    return [_field(column, rule_set) for column in rule_set.inputs]


def _field(column: Column, rule_set: RuleSet) -> dict[str, Any]:
    tests, has_clock = rule_set.tests.get(column.name, []), (column.name, "clock") in rule_set.reads
    known = {value for test in tests for value in test.values}
    known |= {False, True} if column.kind == "boolean" else set()
    known |= set(column.seen.values if column.seen else ())
    values = column.arranged(sorted(known))
    return {
        "name": column.name,
        "label": word(column.name),
        "kind": column.kind,
        "values": [show(value) for value in values],
        "hint": _cuts(column, tests)
        or first_few([word(value) for value in values], 4)
        or _example(column, has_clock),
        "clock": has_clock,
        "reading": code.reading(column, tests),
        "thousands": column.spelling.thousands,
        "symbols": column.spelling.symbols,
    }


def _example(column: Column, has_clock: bool) -> str:
    day = date(2024, 3, 31).strftime(column.spelling.date_format or ISO) * (column.kind == "date")
    return f"as in {day} {'17:30' * has_clock}".replace("  ", " ").strip() * bool(day or has_clock)


def _cuts(column: Column, tests: list[Condition]) -> str:
    """Spelt as the table spells them, since that is how they will be read."""

    def spelt(bound: Any) -> str:
        if column.kind == "date":
            return date.fromisoformat(bound).strftime(column.spelling.date_format or ISO)
        return show(bound).replace(".", column.spelling.decimal)

    bounds = {bound for test in tests for _, bound in comparisons(test.above, test.up_to)}
    cuts = [spelt(bound) for bound in sorted(bounds)]
    if len(cuts) > 2:
        return f"cuts from {cuts[0]} to {cuts[-1]}"
    return f"cut at {' and '.join(cuts)}" if cuts else ""


def knowledge(rule_set: RuleSet) -> dict[str, Any]:
    """For the script. A test is [tested value, values, only, above, up to, missing]."""
    place = {column.name: j for j, column in enumerate(rule_set.used)}

    def test(own: Condition) -> list[Any]:
        return [place[own.column], own.values, own.only, own.above, own.up_to, own.missing]

    inputs = [column.name for column in rule_set.inputs]
    nodes = rule_set.tree.nodes if rule_set.tree else ()
    tested = () if nodes else {own for rule in rule_set.rules for own in rule.when}
    return {
        "fields": fields(rule_set),
        "tested": [
            {
                "label": name_of(own),
                "kind": own.kind,
                "fields": [inputs.index(n) for n in own.sources],
            }
            for own in rule_set.used
        ],
        "nodes": [node.test and test(node.test) for node in nodes],
        "surprises": [test(own) for own in rule_set.surprises if rule_set.body.ends_in_default],
        "tests": sorted(map(test, tested), key=repr),
        "dateFormats": [pattern for pattern in (*FORMATS, *MONTH_FORMATS) if pattern],
        "thousands": THOUSANDS,
    }


def module(rule_set: RuleSet) -> str:
    """The JavaScript target. It reads date formats only if a column has one, so each gets one."""
    columns = tuple(
        column.spelt(date_format=ISO)
        if column.kind == "date" and not column.spelling.date_format
        else column
        for column in rule_set.columns
    )
    return code.javascript(replace(rule_set, columns=columns), EmitOptions(), for_page=True)
