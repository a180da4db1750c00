"""Compare a sum of points, such as CASE flags, with a bound, in few and short rules."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import count

from sqlglot import exp

from rulegen.model.predicates.predicate import ALWAYS, NEVER, Predicate, all_of, any_of
from rulegen.model.predicates.regions import MOST_PAIRS, Space, TooManyRules
from rulegen.sql.statement import Node

Term = Sequence[tuple[Predicate, Fraction]]  # the points that it gives, and on which rows


def terms_of(node: Node) -> list[Node]:
    """Return the expressions that the node adds up."""
    terms, pending = [], [node]
    while pending:
        part = pending.pop().unnest()
        if isinstance(part, exp.Add):
            pending += [part.expression, part.this]
        else:
            terms.append(part)
    return terms


def reaching(
    space: Space, terms: Sequence[Term], is_enough: Callable[[Fraction], bool]
) -> Predicate:
    """Return where the total is enough. Any total above one that is enough must be so too.

    Each rule asks only for the points that it needs, and says nothing of the other terms.
    """
    levels = [_levels(space, term) for term in terms]
    steps = count()

    def rest(place: int, total: Fraction) -> Predicate:
        if next(steps) > MOST_PAIRS // 10:
            raise TooManyRules
        if is_enough(total + sum(min(term) for term in levels[place:])):
            return ALWAYS
        if not is_enough(total + sum(max(term) for term in levels[place:])):
            return NEVER
        choices = reversed(levels[place].items())
        return any_of(*(all_of(when, rest(place + 1, total + points)) for points, when in choices))

    return rest(0, Fraction(0))


def _levels(space: Space, term: Term) -> dict[Fraction, Predicate]:
    """Return, for each number of points from the lowest up, where the term gives at least that."""
    lowest, *higher = sorted({points for _, points in term})
    levels: dict[Fraction, Predicate] = {lowest: ALWAYS}
    for level in higher:
        passing = (when for when, points in term if points >= level)
        levels[level] = space.simplified(any_of(*passing))
    return levels
