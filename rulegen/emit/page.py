"""The HTML target: one file to review the rules in, and to try a case."""

from collections import Counter
from typing import Any

from rulegen.emit import code, literals, words
from rulegen.emit.listing import listing
from rulegen.emit.render import render
from rulegen.emit.settings import Settings
from rulegen.model.columns import Column, show
from rulegen.model.rules import RuleSet
from rulegen.model.tree import places

MOST_OPEN_RULES = 30
MOST_CLASSES_IN_MATRIX = 30


def _usage(rule_set: RuleSet) -> list[tuple[str, float]]:
    """For each column, the share of rows whose rule tests it."""
    rows: Counter[str] = Counter()
    for rule in rule_set.rules:
        rows.update({test.column: sum(rule.counts or ()) for test in rule.when})
    return [
        (name, count / max(sum(rule_set.totals or ()), 1)) for name, count in rows.most_common()
    ]


def _field(column: Column, rule_set: RuleSet) -> dict[str, Any]:
    tests = [t for rule in rule_set.everything for t in rule.when if t.column == column.name]
    values = (
        [False, True] if column.kind == "boolean" else sorted({v for t in tests for v in t.values})
    )
    bounds = sorted({bound for t in tests for bound in (t.above, t.up_to) if bound is not None})
    cuts = [show(bound) for bound in bounds]
    hint = f"cuts from {cuts[0]} to {cuts[-1]}" if cuts[3:] else f"cut at {', '.join(cuts)}"
    return {
        "column": column,
        "options": [show(value) for value in values],
        "hint": hint * bool(cuts),
    }


def html(rule_set: RuleSet, settings: Settings) -> str:
    known = rule_set.totals is not None
    return render(
        "page.html.j2",
        rule_set=rule_set,
        listing=listing(rule_set, settings),
        places=places(rule_set) if rule_set.tree else [],
        open_depth=10**6 if len(rule_set.rules) <= MOST_OPEN_RULES else 3,
        confusion=known and len(rule_set.classes) <= MOST_CLASSES_IN_MATRIX and rule_set.confusion,
        usage=_usage(rule_set) if known else [],
        fields=[_field(column, rule_set) for column in rule_set.used],
        names=literals.javascript([column.name for column in rule_set.used]),
        javascript=code.javascript(rule_set, settings),
        words=words,
    )
