"""An SQL test as two predicates: where it is true, and where it is false.

SQL's logic has three values, so on a row with a NULL a test may be neither.
"""

import operator
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any
from unicodedata import normalize

from sqlglot import exp

from rulegen.errors import RulegenError, quoted
from rulegen.interface import option_name
from rulegen.model.columns.column import BLANKS, BOOLEANS, NUMBER, Column, clean
from rulegen.model.columns.operators import OPERATORS, lowered
from rulegen.model.columns.terms import EPOCH_HOURS
from rulegen.model.language.parser import bound_of
from rulegen.model.predicates.predicate import (
    ALWAYS,
    NEVER,
    IsMissing,
    Membership,
    Predicate,
    all_of,
    any_of,
    compared,
)
from rulegen.model.predicates.regions import Space
from rulegen.policy.idioms import Subject
from rulegen.policy.values import INEXPRESSIBLE, Piece, Values
from rulegen.sql.statement import CASELESS, Node, Statement

SIGNS: dict[type, str] = {exp.EQ: "=", exp.NEQ: "<>", exp.LT: "<", exp.LTE: "<="}
SIGNS |= {exp.GT: ">", exp.GTE: ">="}
NEGATED = {"=": "<>", "<>": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
MIRRORED = {"=": "=", "<>": "<>", "<": ">", ">": "<", "<=": ">=", ">=": "<="}
MEANINGS: dict[str, Callable[[Any, Any], bool]] = {"=": operator.eq, "<>": operator.ne}
MEANINGS |= {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
# A shape says where a piece stands in some text, as `Operator.like` does.
SHAPES: dict[type, str] = {exp.Contains: "%{1}%", exp.StartsWith: "{1}%", exp.EndsWith: "%{1}"}
BACKSLASHING = ("postgres", "mysql", "spark", "bigquery")  # in LIKE, unless it names an ESCAPE
MIDNIGHT = re.compile(r"[ T]00:00(:00(\.0+)?)?$")


class Truth:
    def __init__(
        self,
        statement: Statement,
        space: Space,
        whole_numbers: Collection[str],
        timestamps: Collection[str],
        seen_values: Mapping[str, Collection[str]],
    ) -> None:
        self.values = Values(statement, space, whole_numbers, timestamps, self._where)
        self._space, self._seen_values = space, seen_values
        self._dialect, self._refuse = statement.dialect.name, statement.refuse
        self._blank_is_null = False  # whether a missing value is taken for NULL, or for ''
        self.listed_spellings = False  # whether an = that ignores letter case has been read

    def predicate(self, node: Node) -> Predicate:
        """Return where the test is true. Rules cannot tell NULL from '', so it must not either."""
        readings = [self._where(node)]
        if any(literal.name in BLANKS for literal in node.find_all(exp.Literal)):
            self._blank_is_null = True
            readings.append(self._where(node))
            self._blank_is_null = False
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
            sign = sign if wanted else NEGATED[sign]
            return self._each_pair(left, right, lambda a, b: self._compared(node, a, sign, b))

        if isinstance(node, exp.Not):
            return self._where(node.this, not wanted)
        if isinstance(node, exp.And | exp.Or):
            join = sql_and if isinstance(node, exp.And) else sql_or
            return join(*(self._where(part, wanted) for part in node.flatten()))
        if isinstance(node, exp.Between) and not node.args.get("symmetric"):
            low, high = node.args["low"], node.args["high"]
            return sql_and(comparison(node.this, ">=", low), comparison(node.this, "<=", high))
        if isinstance(node, exp.In) and node.expressions:
            return sql_or(*(comparison(node.this, "=", item) for item in self._listed(node)))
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
                node.this, node.expression, lambda a, b: self._like(node, a, b, escape, wanted)
            )
        if isinstance(node, exp.EQ | exp.NEQ) and (search := _piece_test(node)):
            text, shape, piece, is_there = search
            is_exact = self._dialect not in CASELESS
            return self._each_pair(
                text, piece, lambda a, b: self._has(node, a, b, shape, is_exact, wanted == is_there)
            )
        if type(node) in SIGNS:
            return comparison(node.this, SIGNS[type(node)], node.expression)
        return comparison(node, "<>", exp.false())

    def _listed(self, node: exp.In) -> list[Node]:
        """Return the items, without the padded spellings of texts that are listed anyway."""
        values = [self.values.constant(item) for item in node.expressions]
        texts = {value for value in values if isinstance(value, str)}
        padded = {text for text in texts if clean(text) != text and clean(text) in texts}
        return [item for item, value in zip(node.expressions, values) if value not in padded]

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
                    node, "of two columns, rules compare only numbers or whole days."
                )
            difference = self.values.derived(node, ["minus", "since"], left, right)
            return compared(difference.name, sign, 0.0)
        if column.kind == "boolean" and (truth := BOOLEANS.get(str(right).lower())) is not None:
            return Membership(name, tuple(flag for flag in (False, True) if meaning(flag, truth)))
        if column.kind == "nominal" and left.is_plain:
            return self._text(node, left, sign, right)
        if column.kind == "date" and left.is_plain:
            return self._day(node, left, sign, right)
        if isinstance(right, str) and not NUMBER.fullmatch(right):
            raise self._other_kind(node, column, "nominal")
        number = float(right) + 0.0
        if left.numbers:
            passing = (value for value, place in left.numbers.items() if meaning(place, number))
            return Membership(name, tuple(passing))
        return (
            self._year(node, name, sign, number) if left.is_year else compared(name, sign, number)
        )

    def _other_kind(self, node: Node, column: Column, kind: str) -> RulegenError:
        name = quoted(column.name)
        advice = f"If not, add {option_name(kind, placeholder=name)}."
        return self._refuse(node, f"the table's {name} is {column.kind}. {advice}")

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
                raise self._other_kind(node, column, "numeric")
            with_seconds = column.with_spelling(epoch="seconds").spelling
            value = with_seconds.day(str(value * 86_400)) if _is_epoch_day(value) else ""
        if (day := bound_of(MIDNIGHT.sub("", value), column)) is None:
            raise self._refuse(node, "rules compare whole days. Write one as in '2024-03-31'.")
        if subject.has_time and sign not in ("<", ">="):
            raise self._refuse(
                node, "rules compare whole days, and this column has times. Use < or >=, or DATE()."
            )
        return compared(column.name, sign, day)

    def _text(self, node: Node, subject: Subject, sign: str, text: Any) -> Predicate:
        column, name, wanted = subject.column, subject.column.name, sign == "="
        if subject.replacements:
            raise self._refuse(node, INEXPRESSIBLE)
        if not isinstance(text, str) or sign not in ("=", "<>"):
            raise self._other_kind(node, column, "numeric")
        if column.read(text) is None:
            return NEVER if wanted and self._blank_is_null else IsMissing(name, negated=not wanted)
        if clean(text) != text:
            raise self._refuse(node, "rules trim text, so they cannot see this padding. Remove it.")
        if subject.fold:
            return self._has(node, subject, text, "{1}", True, wanted)
        texts = {str(column.read(text))}
        if self._dialect in CASELESS and not subject.is_binary:
            self.listed_spellings = True
            texts |= {seen for seen in self._seen_values[name] if lowered(seen) == lowered(text)}
        return Membership(name, tuple(texts), negated=not wanted)

    def _like(
        self, node: Node, text: Any, pattern: Any, escape: str | None, wanted: bool
    ) -> Predicate:
        if not isinstance(pattern, str):
            raise self._refuse(node, "rules look only for text that is written out.")
        is_column = isinstance(text, Subject)
        is_exact = self._dialect not in CASELESS or (is_column and text.is_binary)
        if type(node) in SHAPES:
            return self._has(node, text, pattern, SHAPES[type(node)], is_exact, wanted)
        escape = escape or ("\\" if self._dialect in BACKSLASHING else "\0")
        wildcards = "%_[" if self._dialect == "sqlserver" else "%_"
        letter = f"{re.escape(escape)}.|[^{re.escape(wildcards + escape)}]"
        if not (parts := re.fullmatch(f"(?s)(%*)((?:{letter})*)(%*)", pattern)):
            raise self._refuse(node, "rules have wildcards only at the ends of text, and only %.")
        piece = re.sub(f"(?s){re.escape(escape)}(.)", r"\1", parts[2])
        folded = {new for _, new in text.replacements} if is_column else set()
        if self._dialect == "sqlite" and any(map(_sqlite_minds_case, set(piece) - folded)):
            raise self._refuse(
                node, "SQLite ignores the case of some of these letters, not of all."
            )
        shape = f"{parts[1][:1]}{{1}}{parts[3][:1]}"
        is_exact = is_exact and self._dialect != "sqlite" and not isinstance(node, exp.ILike)
        return self._has(node, text, piece, shape, is_exact, wanted)

    def _has(
        self, node: Node, text: Any, piece: str, shape: str, is_exact: bool, wanted: bool
    ) -> Predicate:
        """Return where the text has the piece in that shape or, if not `wanted`, lacks it."""
        if isinstance(text, str):
            pattern = shape.replace("%", ".*").format("", re.escape(piece))
            passes = re.fullmatch(pattern, text, re.DOTALL | (0 if is_exact else re.IGNORECASE))
            return ALWAYS if bool(passes) == wanted else NEVER
        if not isinstance(text, Subject):
            raise self._refuse(node, "this looks for text in a number.")
        if text.column.kind != "nominal" or not text.is_plain:
            raise self._other_kind(node, text.column, "nominal")
        if not all(_only_tidies(old, new, text, piece) for old, new in text.replacements):
            raise self._refuse(node, INEXPRESSIBLE)
        is_present = IsMissing(text.column.name, negated=True)
        if shape == "{1}" and (not piece or (is_exact and not text.fold)):
            return self._text(node, replace(text, fold=None), "=" if wanted else "<>", piece)
        if not piece:
            return is_present if wanted else NEVER
        if text.fold and is_exact and text.fold(piece) != piece:
            return NEVER if wanted else is_present
        if not piece.isprintable():
            raise self._refuse(node, "rules look only for text on one line.")
        view = "exact" if is_exact and not text.fold and piece.lower() != piece.upper() else "text"
        [key] = (key for key, op in OPERATORS.items() if (op.takes[0], op.like) == (view, shape))
        sought = Piece(piece if view == "exact" else lowered(piece))
        column = self.values.derived(node, [key], Subject(text.column), sought)
        test = Membership(column.name, (wanted,))
        return test if wanted else all_of(is_present, test)


def _is_epoch_day(number: float) -> bool:
    return float(number).is_integer() and int(number) * 24 in EPOCH_HOURS


def _sqlite_minds_case(letter: str) -> bool:
    """Whether rules would take another letter for this one, though SQLite folds only ASCII."""
    others = {lowered(letter), letter.upper(), "ẞ"} - {letter}
    return not letter.isascii() and any(lowered(other) == lowered(letter) for other in others)


def _only_tidies(old: str, new: str, text: Subject, piece: str) -> bool:
    """Whether a REPLACE does only what rules do anyway before they look for this piece."""
    if old.isspace():
        return new == " " and " " not in piece
    return normalize("NFC", old) == new or (text.fold is str.lower and lowered(old) == new)


def _piece_test(node: Node) -> tuple[Node, str, Node, bool] | None:
    """Recognise a search that is written with REPLACE, LEFT, RIGHT or SUBSTRING.

    Return the text, the shape, the piece, and whether the test is true where the piece is there.
    """
    left, right, is_equal = node.this.unnest(), node.expression.unnest(), isinstance(node, exp.EQ)
    if isinstance(left, exp.Replace) and left.this == right and left.expression.is_string:
        is_removed = left.args.get("replacement") == exp.Literal.string("")
        return (right, "%{1}%", left.expression, not is_equal) if is_removed else None
    if not (right.is_string and isinstance(left, exp.Left | exp.Right | exp.Substring)):
        return None
    text, size, shape = left.this, exp.Literal.number(len(right.name)), None
    if isinstance(left, exp.Substring):
        start, length = left.args.get("start"), left.args.get("length")
        if start == exp.Literal.number(1) and length == size:
            shape = "{1}%"
        elif start and not length and start.sql() == f"LENGTH({text.sql()}) + 1 - {size.name}":
            shape = "%{1}"
    elif left.expression == size:
        shape = "{1}%" if isinstance(left, exp.Left) else "%{1}"
    return (text, shape, right, is_equal) if shape else None
