"""What the form for trying a case knows of the columns and of the tree."""

from datetime import date
from typing import Any

from rulegen.emit import code
from rulegen.emit.wording import wording
from rulegen.errors import plural
from rulegen.model.columns.column import Column, show
from rulegen.model.language.words import first_few, grouped, name_of, word
from rulegen.model.outcomes.quantity import Quantity
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.thresholds import comparisons
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions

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
        "said": {rule.id: _said(rule, rule_set) for rule in rule_set.all_rules},
    }


def _said(rule: Rule, rule_set: RuleSet) -> list[str]:
    """Its answer, and what that rests on."""
    outcome, evidence = rule_set.outcome, rule_set.statistics(rule)
    answer = show(rule.then)
    if isinstance(outcome, Quantity):
        answer = f"{grouped(float(rule.then))} {wording(outcome).unit}"
    if rule_set.refers(rule):
        return [answer, "That is the answer for unknown values."]
    if not (evidence and evidence.rows):
        return [answer, "No counted row reached it." if evidence else ""]
    rows = plural(evidence.rows, "row")
    if rule.is_fallback and rule_set.tree:
        return [
            answer,
            ""
            if rule_set.history.locks_answer(rule)
            else f"That suits the {rows} that came as far.",
        ]
    if rule.then not in outcome.classes:
        return [answer, f"It has {rows}: {wording(outcome).caption(evidence)}."]
    right = outcome.counts(evidence)[outcome.classes.index(rule.then)]
    return [answer, f"It rests on {rows}, of which {right:,} had that outcome."]


def module(rule_set: RuleSet) -> str:
    return code.javascript(rule_set, EmitOptions(), for_page=True)
