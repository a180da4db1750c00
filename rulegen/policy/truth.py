"""An SQL test as two predicates: where it is true, and where it is false.

SQL's logic has three values, so on a row with a NULL a test may be neither.
"""

import operator
import re
from collections.abc import Callable, Collection
from fractions import Fraction
from typing import Any

from sqlglot import exp

from rulegen.model import limits
from rulegen.model.columns.column import BLANKS, BOOLEANS, NUMBER, clean
from rulegen.model.columns.terms import EPOCH_HOURS
from rulegen.model.language.parser import bound_of
from rulegen.model.predicates.predicate import (
    ALWAYS,
    NEVER,
    Membership,
    Predicate,
    all_of,
    any_of,
    compared,
)
from rulegen.model.predicates.regions import Space, TooManyRules
from rulegen.policy.idioms import Subject
from rulegen.policy.in_lists import joined
from rulegen.policy.problems import Problems
from rulegen.policy.rounding import UncertainHalf, moved_comparison
from rulegen.policy.scores import reaching, terms_of
from rulegen.policy.searches import POSITION_TESTS, REGULAR_EXPRESSIONS, piece_test
from rulegen.policy.syntax import is_decimal
from rulegen.policy.texts import SHAPES, Texts, other_kind
from rulegen.policy.values import UNCERTAIN_HALF, Values
from rulegen.sql.statement import CASELESS, Node, Statement

SIGNS: dict[type, str] = {exp.EQ: "=", exp.NEQ: "<>", exp.LT: "<", exp.LTE: "<="}
SIGNS |= {exp.GT: ">", exp.GTE: ">="}
NEGATED = {"=": "<>", "<>": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
MIRRORED = {"=": "=", "<>": "<>", "<": ">", ">": "<", "<=": ">=", ">=": "<="}
MEANINGS: dict[str, Callable[[Any, Any], bool]] = {"=": operator.eq, "<>": operator.ne}
MEANINGS |= {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
MIDNIGHT = re.compile(r"[ T]00:00(:00(\.0+)?)?$")


class Truth:
    def __init__(
        self,
        statement: Statement,
        space: Space,
        whole_numbers: Collection[str],
        timestamps: Collection[str],
    ) -> None:
        self.values = Values(statement, space, whole_numbers, timestamps, self._where)
        self._statement, self._space = statement, space
        self._dialect, self._refuse = statement.dialect.name, statement.refuse
        self._texts = Texts(statement, self.values)

    def predicate(self, node: Node) -> Predicate:
        """Return where the test is true. Rules cannot tell NULL from '', so it must not either."""
        readings = [self._where(node)]
        if any(literal.name in BLANKS for literal in node.find_all(exp.Literal)):
            self._texts.blank_is_null = True
            try:
                readings.append(self._where(node))
            finally:
                self._texts.blank_is_null = False
            first, second = (set(map(frozenset, self._space.normal_form(p))) for p in readings)
            if first != second:
                raise self._refuse(
                    node,
                    "rules read NULL, '' and '?' alike as missing, and this test tells them apart."
                    " Test for both, as in COALESCE(x, '') = ''.",
                )
        return readings[0]

    def _where(self, node: Node, wanted: bool = True) -> Predicate:
        """Return where the test has the `wanted` truth value."""
        node, escape = node.unnest(), None
        if isinstance(node, exp.Escape):
            node, escape = node.this, node.expression.name
        wanted = wanted != bool(node.args.get("negate"))
        sql_and, sql_or = (all_of, any_of) if wanted else (any_of, all_of)  # De Morgan's laws

        def comparison(left: Node, sign: str, right: Node, wanted: bool = wanted) -> Predicate:
            return self._comparison(node, left, sign if wanted else NEGATED[sign], right)

        if isinstance(node, exp.Not):
            return self._where(node.this, not wanted)
        if isinstance(node, exp.And | exp.Or):
            join = sql_and if isinstance(node, exp.And) else sql_or
            return join(*self._parts(node, wanted))
        if isinstance(node, exp.Between) and not node.args.get("symmetric"):
            low, high = node.args["low"], node.args["high"]
            return sql_and(comparison(node.this, ">=", low), comparison(node.this, "<=", high))
        if isinstance(node, exp.In) and node.expressions:
            return self._among(node, wanted)
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Null):
            return self.values.is_null(node.this, wanted)
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Boolean):
            has_value = self._where(node.this, node.expression.this)
            return has_value if wanted else self._space.negation(has_value)
        if isinstance(node, exp.NullSafeEQ | exp.NullSafeNEQ):
            both_null = all_of(*map(self.values.is_null, node.iter_expressions()))
            same = any_of(comparison(node.this, "=", node.expression, True), both_null)
            return (
                same if isinstance(node, exp.NullSafeEQ) == wanted else self._space.negation(same)
            )
        if isinstance(node, exp.Like | exp.ILike) or type(node) in SHAPES:
            return self._each_pair(
                node.this,
                node.expression,
                lambda a, b: self._texts.like(node, a, b, escape, wanted),
            )
        if isinstance(node, exp.EQ | exp.NEQ) and (search := piece_test(node)):
            text, shape, piece, is_there = search
            return self._search(node, text, piece, shape, wanted == is_there)
        if isinstance(node, REGULAR_EXPRESSIONS):
            return self._each_pair(
                node.this, node.expression, lambda a, b: self._texts.matching(node, a, b, wanted)
            )
        if type(node) in SIGNS:
            return comparison(node.this, SIGNS[type(node)], node.expression)
        return comparison(node, "<>", exp.false())

    def _parts(self, node: exp.Connector, wanted: bool) -> list[Predicate]:
        """Read each side of an AND or an OR, and report the problems of them all."""
        parts, problems = [], Problems(self._statement.name)
        for part in node.flatten():
            with problems.collecting():
                parts.append(self._where(part, wanted))
        problems.raise_if_any()
        return parts

    def _among(self, node: exp.In, wanted: bool) -> Predicate:
        """Return where a value is in the list or, if not `wanted`, is known not to be."""
        sign, join = ("=", any_of) if wanted else ("<>", all_of)
        items = [self.values.constant(item) for item in node.expressions]
        if None in items or isinstance(
            node.this.unnest(), exp.StrPosition | exp.Greatest | exp.Least
        ):
            return join(
                *(self._comparison(node, node.this, sign, item) for item in node.expressions)
            )
        listed = dict.fromkeys(items)
        # A padded spelling adds nothing to a text that is listed anyway.
        padded = {
            text
            for text in listed
            if isinstance(text, str) and clean(text) != text and clean(text) in listed
        }
        items = [item for item in listed if item not in padded]
        parts = []
        for when, value in self.values.branches(node.this):
            if isinstance(value, Subject) and (value.fold or not self._texts.minds_case(value)):
                with_case = {
                    item.lower()
                    for item in items
                    if isinstance(item, str) and item.lower() != item.upper()
                }
                if value.column.kind == "nominal" and len(with_case) > limits.POLICY_RULES:
                    raise TooManyRules  # each would need an `equals` of its own
            if value is not None:
                tests = [self._compared(node, value, sign, item) for item in items]
                parts.append(all_of(when, joined(tests, wanted)))
        return any_of(*parts)

    def _comparison(self, node: Node, left: Node, sign: str, right: Node) -> Predicate:
        """Return where the comparison of two expressions is true."""
        for one, direction, other in ((left, sign, right), (right, MIRRORED[sign], left)):
            one = one.unnest()
            if isinstance(one, exp.Greatest | exp.Least):
                return self._extreme(node, one, direction, other)
            if isinstance(one, exp.StrPosition):
                return self._position(one, direction, other)
            if isinstance(one, exp.Add) and (test := self._score(one, direction, other)):
                return test
        return self._each_pair(left, right, lambda a, b: self._compared(node, a, sign, b))

    def _extreme(self, node: Node, extreme: Node, sign: str, other: Node) -> Predicate:
        """Turn a comparison of a GREATEST or LEAST into comparisons of its operands."""
        if sign == "=":
            return all_of(*(self._extreme(node, extreme, side, other) for side in (">=", "<=")))
        if sign == "<>":
            return any_of(*(self._extreme(node, extreme, side, other) for side in ("<", ">")))
        operands, skips_nulls = (
            [extreme.this, *extreme.expressions],
            self.values.skips_nulls(extreme),
        )
        tests = [self._comparison(node, operand, sign, other) for operand in operands]
        if (">" in sign) == isinstance(extreme, exp.Greatest):  # one operand is enough
            present = [] if skips_nulls else [self.values.is_null(part, False) for part in operands]
            return all_of(any_of(*tests), *present)
        if not skips_nulls:
            return all_of(*tests)
        none_fails = all_of(*map(any_of, tests, map(self.values.is_null, operands)))
        return all_of(none_fails, any_of(*tests))

    def _position(self, node: exp.StrPosition, sign: str, other: Node) -> Predicate:
        """Turn a comparison such as CHARINDEX(…) > 0 into a search."""
        test = POSITION_TESTS.get((sign, self.values.constant(other)))
        if not test or node.args.get("position") or node.args.get("occurrence"):
            raise self._refuse(
                node,
                "rules cannot test the position of text, only whether a value contains it or"
                " starts with it.",
            )
        return self._search(node, node.this, node.args["substr"], *test)

    def _search(self, node: Node, text: Node, piece: Node, shape: str, wanted: bool) -> Predicate:
        def has(value: Any, sought: Any) -> Predicate:
            if not isinstance(sought, str):
                raise self._refuse(
                    node, "rules can only search for fixed text. Write the text in quotes."
                )
            is_exact = self._texts.minds_case(value)
            return self._texts.has(node, value, sought, shape, is_exact, wanted)

        return self._each_pair(text, piece, has)

    def _score(self, total: Node, sign: str, other: Node) -> Predicate | None:
        """Compare a sum of fixed points with a number. Return None for any other sum."""
        parts = terms_of(total)
        if sign in ("=", "<>") or not other.unnest().is_number:
            return None
        terms, direction = [], 1 if ">" in sign else -1
        for part in parts:
            branches = self.values.branches(part)
            kinds = (int, float) if is_decimal(total, self._dialect) else (int,)
            if not all(type(value) in kinds for _, value in branches):
                return None
            terms.append([(when, direction * Fraction(str(value))) for when, value in branches])
        bound = Fraction(str(self.values.constant(other)))
        return reaching(
            self._space, terms, lambda points: MEANINGS[sign](direction * points, bound)
        )

    def _each_pair(
        self, left: Node, right: Node, test: Callable[[Any, Any], Predicate]
    ) -> Predicate:
        """Apply the test to each pair of values that the two sides can have, other than NULL."""
        parts = (
            all_of(first.when, second.when, test(first.value, second.value))
            for first in self.values.branches(left)
            for second in self.values.branches(right)
            if first.value is not None and second.value is not None
        )
        return any_of(*parts)

    def _compared(self, node: Node, left: Any, sign: str, right: Any) -> Predicate:
        """Turn a comparison of constants or columns into a predicate."""
        meaning = MEANINGS[sign]
        if not isinstance(left, Subject):
            if isinstance(right, Subject):
                return self._compared(node, right, MIRRORED[sign], left)
            if isinstance(left, str) != isinstance(right, str):
                raise self._refuse(node, "this compares text with a number.")
            if isinstance(left, str) and self._dialect in CASELESS:
                left, right = left.lower(), right.lower()
            return ALWAYS if meaning(left, right) else NEVER
        column, name = left.column, left.column.name
        if isinstance(right, Subject):
            if any(side.has_time or not side.column.is_ordered for side in (left, right)):
                raise self._refuse(
                    node, "rules can compare two columns only if they hold numbers or whole days."
                )
            difference = self.values.derived(node, ["minus", "since"], left, right)
            return compared(difference.name, sign, 0.0)
        if column.kind == "boolean" and (truth := BOOLEANS.get(str(right).lower())) is not None:
            return Membership(name, tuple(flag for flag in (False, True) if meaning(flag, truth)))
        if column.kind == "nominal" and left.is_plain:
            return self._texts.compared(node, left, sign, right)
        if column.kind == "date" and left.is_plain:
            return self._day(node, left, sign, right)
        if isinstance(right, str) and not NUMBER.fullmatch(right):
            raise other_kind(self._statement, node, column, "nominal")
        number = float(right) + 0.0
        if left.roundings:
            try:
                return moved_comparison(name, left.roundings, sign, number)
            except UncertainHalf:
                raise self._refuse(node, UNCERTAIN_HALF) from None
        if left.numbers:
            passing = (value for value, place in left.numbers.items() if meaning(place, number))
            return Membership(name, tuple(passing))
        return (
            self._year(node, name, sign, number) if left.is_year else compared(name, sign, number)
        )

    def _year(self, node: Node, name: str, sign: str, year: float) -> Predicate:
        """Turn a comparison of a date's year into comparisons with its first and last day."""
        if not (year.is_integer() and 1 < year < 9999):
            raise self._refuse(node, "expected a year here.")
        first, last = f"{year:04.0f}-01-01", f"{year:04.0f}-12-31"
        if sign == "=":
            return all_of(compared(name, ">=", first), compared(name, "<=", last))
        if sign == "<>":
            return any_of(compared(name, "<", first), compared(name, ">", last))
        return compared(name, sign, first if sign in ("<", ">=") else last)

    def _day(self, node: Node, subject: Subject, sign: str, value: Any) -> Predicate:
        column = subject.column
        if not isinstance(value, str):
            if not subject.counts_days:
                raise other_kind(self._statement, node, column, "numeric")
            with_seconds = column.with_spelling(epoch="seconds").spelling
            value = with_seconds.day(str(value * 86_400)) if _is_epoch_day(value) else ""
        if (day := bound_of(MIDNIGHT.sub("", value), column)) is None:
            raise self._refuse(node, "rules compare whole days. Write the day as in '2024-03-31'.")
        if subject.has_time and sign not in ("<", ">="):
            raise self._refuse(
                node, "rules compare whole days, and this column has times. Use < or >=, or DATE()."
            )
        return compared(column.name, sign, day)


def _is_epoch_day(number: float) -> bool:
    return float(number).is_integer() and int(number) * 24 in EPOCH_HOURS
