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


def _field(column: Column, rule_set: RuleSet) -> dict[str, Any]:
    tests, has_clock = rule_set.tests.get(column.name, []), (column.name, "clock") in rule_set.reads
    suggestions = {value for test in tests for value in test.values}
    suggestions |= {False, True} if column.kind == "boolean" else set()
    suggestions |= set(column.seen.values if column.seen else ())
    values = column.arranged(sorted(suggestions))
    tested_at = _cuts(column, tests) or first_few([word(value) for value in values], 4)
    return {
        "name": column.name,
        "label": word(column.name),
        "kind": column.kind,
        "values": [show(value) for value in values],
        "hint": "; ".join(filter(None, [_example(column, has_clock), tested_at])),
        "clock": has_clock,
        "reading": code.reading(column, tests),
    }


def _example(column: Column, has_clock: bool) -> str:
    """Show how to type a date or a time. Other columns need no example."""
    parts = [_spell_date(date(2024, 3, 31), column)] if column.kind == "date" else []
    if has_clock:
        parts.append("17:30")
    return f"as in {' '.join(parts)}" if parts else ""


def _spell_date(day: date, column: Column) -> str:
    return day.strftime(column.spelling.date_format or "%Y-%m-%d")


def _cuts(column: Column, tests: list[Condition]) -> str:
    """Name the thresholds in the table's spelling, since the form reads its input that way."""

    def spell(bound: Any) -> str:
        if column.kind == "date":
            return _spell_date(date.fromisoformat(bound), column)
        return show(bound).replace(".", column.spelling.decimal)

    bounds = {bound for test in tests for _, bound in comparisons(test.above, test.up_to)}
    cuts = [spell(bound) for bound in sorted(bounds)]
    if len(cuts) > 2:
        return f"cuts from {cuts[0]} to {cuts[-1]}"
    return f"cut at {' and '.join(cuts)}" if cuts else ""


def script_data(rule_set: RuleSet) -> dict[str, Any]:
    """Return what `case.js` needs to show the form, a row's path, and the reason for its answer."""
    place = {column.name: j for j, column in enumerate(rule_set.used)}

    def encode(test: Condition) -> list[Any]:
        return [place[test.column], test.values, test.only, test.above, test.up_to, test.missing]

    inputs = [column.name for column in rule_set.inputs]
    nodes = rule_set.body.nodes
    surprises = rule_set.surprises if rule_set.body.ends_in_default else []
    tested = () if nodes else {test for rule in rule_set.rules for test in rule.when}
    return {
        "fields": [_field(column, rule_set) for column in rule_set.inputs],
        "tested": [
            {
                "label": name_of(column),
                "kind": column.kind,
                "fields": [inputs.index(n) for n in column.sources],
            }
            for column in rule_set.used
        ],
        "nodes": [node.test and encode(node.test) for node in nodes],
        "surprises": [encode(test) for test in surprises if test.column in place],
        "tests": sorted(map(encode, tested), key=repr),
        "answers": {rule.id: _answer_and_basis(rule, rule_set) for rule in rule_set.all_rules},
    }


def _answer_and_basis(rule: Rule, rule_set: RuleSet) -> list[str]:
    """Return a rule's answer, and a sentence on the rows that it rests on."""
    outcome, statistics = rule_set.outcome, rule_set.statistics(rule)
    answer = show(rule.then)
    if isinstance(outcome, Quantity):
        answer = f"{grouped(float(rule.then))} {wording(outcome).unit}"
    if rule_set.refers(rule):
        return [answer, "That is the answer for unknown values."]
    if statistics and statistics.unlabelled and not statistics.rows:
        return [answer, f"It has {plural(statistics.volume, 'row')}, whose outcome is unknown."]
    if not (statistics and statistics.rows):
        return [answer, "No counted row reached it." if statistics else ""]
    rows = plural(statistics.rows, "row") + (" with an outcome" if statistics.unlabelled else "")
    if rule.is_fallback and rule_set.tree:
        set_by_person = rule_set.history.locks_answer(rule)
        return [
            answer,
            "" if set_by_person else f"This answer suits the {rows} that reached this point.",
        ]
    if rule.then not in outcome.classes:
        return [answer, f"It has {rows}: {wording(outcome).caption(statistics)}."]
    right = outcome.counts(statistics)[outcome.classes.index(rule.then)]
    return [answer, f"It rests on {rows}, of which {right:,} had that outcome."]
