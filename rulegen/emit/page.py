"""The HTML target: one file to review the rules in, and to try a case."""

import math
from collections import defaultdict
from typing import Any

from rulegen.emit import code, literals, words
from rulegen.emit.listing import listing
from rulegen.emit.render import render
from rulegen.emit.settings import Settings
from rulegen.model.columns import Column, show
from rulegen.model.rules import Counts, RuleSet, add
from rulegen.model.tree import places

MOST_OPEN_RULES = 30
MOST_CLASSES_IN_MATRIX = 30


def _bits(counts: Counts) -> float:
    return sum(n * math.log2(sum(counts) / n) for n in counts if n)


def _importance(rule_set: RuleSet) -> list[tuple[str, float]]:
    """Each column's share of the information gained. A list's rule shares its own equally."""
    gain: defaultdict[str, float] = defaultdict(float)
    for place in places(rule_set) if rule_set.tree else ():
        if place.children and (test := place.children[0].node.test):
            parts = [child.node.counts for child in place.children]
            gain[test.column] += _bits(add(parts)) - sum(map(_bits, parts))
    later = rule_set.fallbacks[-1].counts or ()
    for rule in reversed(rule_set.everything[:-1] if rule_set.ordered else ()):
        own, both = rule.counts or (), add([rule.counts or (), later])
        for test in rule.when:
            gain[test.column] += (_bits(both) - _bits(own) - _bits(later)) / len(rule.when)
        later = both
    total = sum(gain.values())
    return sorted(
        ((name, bits / total) for name, bits in gain.items() if bits > 1e-9),
        key=lambda item: -item[1],
    )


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
        large=len(rule_set.rules) > MOST_OPEN_RULES,
        confusion=known and len(rule_set.classes) <= MOST_CLASSES_IN_MATRIX and rule_set.confusion,
        importance=_importance(rule_set) if known else [],
        fields=[_field(column, rule_set) for column in rule_set.used],
        names=literals.javascript([column.name for column in rule_set.used]),
        javascript=code.javascript(rule_set, settings),
        words=words,
    )
