"""Which rule answers each row."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, reduce

import numpy as np

from rulegen.formats.raw import Array
from rulegen.model.predicates.conditions import Condition
from rulegen.model.program import steps
from rulegen.model.ruleset import RuleSet
from rulegen.table.features import Feature


def passing(features: Mapping[str, Feature], when: Iterable[Condition], rows: Array) -> Array:
    """The rows that pass every condition."""
    for test in when:
        rows = rows[features[test.column].passes(test, rows)]
    return rows


def fired(rule_set: RuleSet, features: Mapping[str, Feature], size: int) -> Array:
    """For each row, the position in `rule_set.all_rules` of the rule that answers."""
    if not rule_set.tree:  # whose rules do not nest, so that each would sift all the rows left
        return first_matches(rule_set, features, size)
    position = {rule.id: j for j, rule in enumerate(rule_set.all_rules)}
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


def bitsets(features: Mapping[str, Feature]) -> Callable[[Condition], Array]:
    """The rows that pass a test. Neighbouring rules share most of theirs."""
    return lru_cache(1000)(lambda test: np.packbits(features[test.column].passes(test)))


def first_matches(rule_set: RuleSet, features: Mapping[str, Feature], size: int) -> Array:
    """The same by trying every rule in turn, as `RuleSet.match` does, and so without `steps`."""
    passed = bitsets(features)
    result, waiting = np.zeros(size, dtype=np.intp), np.packbits(np.ones(size, dtype=bool))
    for j, rule in enumerate(rule_set.all_rules):
        taken = reduce(np.bitwise_and, map(passed, rule.when), waiting)
        waiting = waiting & ~taken
        filled = np.flatnonzero(taken)
        byte, bit = np.nonzero(np.unpackbits(taken[filled, None], axis=1))
        result[8 * filled[byte] + bit] = j
    return result
