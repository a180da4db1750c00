"""Join the tests of a long IN list in about linear time."""

from collections import defaultdict
from itertools import pairwise
from typing import Any

from rulegen.model import limits
from rulegen.model.predicates.predicate import Comparison, Membership, Or, Predicate, all_of, any_of
from rulegen.model.predicates.regions import TooManyRules


def joined(tests: list[Predicate], wanted: bool) -> Predicate:
    """Join the = tests of IN with OR or, if not `wanted`, the <> tests of NOT IN with AND."""
    members: dict[str, set[Any]] = defaultdict(set)  # by column
    excluded: dict[str, set[Any]] = defaultdict(set)  # numbers or days, by column
    parts: list[Predicate] = []
    for test in tests:
        match test:
            case Membership(name, values, negated) if negated != wanted:
                members[name].update(values)
            case Or((Comparison(name, "<", bound), above)) if not wanted and above == Comparison(
                name, ">", bound
            ):
                excluded[name].add(bound)
            case _:
                parts.append(test)
    if len(parts) > limits.POLICY_RULES:
        raise TooManyRules
    parts += [Membership(name, tuple(values), not wanted) for name, values in members.items()]
    parts += [_gaps(name, sorted(bounds)) for name, bounds in excluded.items()]
    return any_of(*parts) if wanted else all_of(*parts)


def _gaps(name: str, bounds: list[Any]) -> Predicate:
    """Return where the column has none of these sorted values."""
    inner = (
        all_of(Comparison(name, ">", low), Comparison(name, "<", high))
        for low, high in pairwise(bounds)
    )
    return any_of(Comparison(name, "<", bounds[0]), *inner, Comparison(name, ">", bounds[-1]))
