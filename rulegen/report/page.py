"""The HTML target: one file to review the rules in, and to try a case."""

from typing import Any

from rulegen.emit import code, literals
from rulegen.emit.render import render
from rulegen.learner.importance import importance
from rulegen.model.classes import Classes
from rulegen.model.columns import Column, show
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions
from rulegen.report.listing import listing

MOST_OPEN_RULES = 30
MOST_CLASSES_IN_MATRIX = 30


def _field(column: Column, rule_set: RuleSet) -> dict[str, Any]:
    tests = rule_set.tests[column.name]
    values = (
        [False, True] if column.kind == "boolean" else sorted({v for t in tests for v in t.values})
    )
    bounds = sorted({bound for t in tests for bound in (t.above, t.up_to) if bound is not None})
    cuts = [show(bound) for bound in bounds]
    hint = f"cuts from {cuts[0]} to {cuts[-1]}" if cuts[3:] else f"cut at {', '.join(cuts)}"
    return {
        "column": column,
        "options": [show(value) for value in values],
        "hint": hint if cuts else "",
    }


def html(rule_set: RuleSet, options: EmitOptions) -> str:
    outcome, answered, confusion = rule_set.outcome, rule_set.body.answered, None
    if answered and isinstance(outcome, Classes) and len(outcome.classes) <= MOST_CLASSES_IN_MATRIX:
        confusion = outcome.confusion(answered)
    return render(
        "page.html.j2",
        rule_set=rule_set,
        listing=listing(rule_set, options),
        nodes=rule_set.tree.nodes if rule_set.tree else (),
        large=len(rule_set.rules) > MOST_OPEN_RULES,
        confusion=confusion,
        importance=importance(rule_set),
        fields=[_field(column, rule_set) for column in rule_set.used],
        names=literals.javascript([column.name for column in rule_set.used]),
        float=float,
        javascript=code.javascript(rule_set, options),
    )
