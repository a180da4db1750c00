"""Where an SQL test is true, and where it is false. With a NULL it may be neither."""

import operator
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

from sqlglot import exp

from rulegen.errors import RulegenError, quoted
from rulegen.model.columns.column import BLANKS, BOOLEANS, NUMBER, Column, clean
from rulegen.model.columns.operators import OPERATORS, lowered
from rulegen.model.predicates.conditions import Condition
from rulegen.policy.logic import ALWAYS, Ways, is_missing
from rulegen.policy.values import Piece, Subject, Values
from rulegen.revise.parser import bound_of, compared_with
from rulegen.sql.statement import CASELESS, Node, Statement

SIGNS: dict[type, str] = {
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
}
NEGATED = {"=": "<>", "<>": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
MIRRORED = {"=": "=", "<>": "<>", "<": ">", ">": "<", "<=": ">=", ">=": "<="}
MEANINGS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
SHAPES: dict[type, str] = {exp.Contains: "%{1}%", exp.StartsWith: "{1}%", exp.EndsWith: "%{1}"}
BACKSLASHING = ("postgres", "mysql", "spark", "bigquery")  # in LIKE, unless it names an ESCAPE
MIDNIGHT = re.compile(r"[ T]00:00(:00(\.0+)?)?$")


class Truth:
    def __init__(
        self,
        statement: Statement,
        columns: dict[str, Column],
        whole: Collection[str],
        timestamps: Collection[str],
        known: Mapping[str, Collection[str]],
    ) -> None:
        """`known` has the values of each nominal column."""
        self.values = Values(statement, columns, whole, timestamps, self.holds)
        self.logic, self.refuse, self._known = self.values.logic, statement.refuse, known
        self._dialect, self._is_own = statement.dialect.name, statement.is_own
        self._blank_is_null = False

    def passing(self, node: Node) -> Ways:
        """Rules cannot tell NULL from empty text, so the test must not either."""
        found = self.holds(node)
        if not self._is_own and any(own.name in BLANKS for own in node.find_all(exp.Literal)):
            self._blank_is_null = True
            other, self._blank_is_null = self.holds(node), False
            if set(map(frozenset, found)) != set(map(frozenset, other)):
                raise self.refuse(
                    node,
                    "rules read NULL, '' and '?' alike as missing, and this test tells them apart."
                    " Test for both, as in COALESCE(x, '') = ''.",
                )
        return found

    def holds(self, node: Node, wanted: bool = True) -> Ways:
        """Where it is true; or, unless `wanted`, where it is false."""
        node, logic, escape = node.unnest(), self.logic, None
        if isinstance(node, exp.Escape):
            node, escape = node.this, node.expression.name
        wanted = wanted != bool(node.args.get("negate"))
        if isinstance(node, exp.Not):
            return self.holds(node.this, not wanted)
        if isinstance(node, exp.And | exp.Or):
            parts = (self.holds(own, wanted) for own in node.flatten())
            return (logic.all_of if isinstance(node, exp.And) == wanted else logic.either)(parts)
        if isinstance(node, exp.Between) and not node.args.get("symmetric"):
            ends = ((">=", node.args["low"]), ("<=", node.args["high"]))
            parts = (self._compared(node, node.this, *end, wanted) for end in ends)
            return (logic.all_of if wanted else logic.either)(parts)
        if isinstance(node, exp.In) and node.expressions:
            parts = (self._compared(node, node.this, "=", own, wanted) for own in node.expressions)
            return (logic.either if wanted else logic.all_of)(parts)
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Null):
            return self.values.present(node.this, not wanted)
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Boolean):
            found = self.holds(node.this, node.expression.this)
            return found if wanted else logic.opposite(found)
        if isinstance(node, exp.NullSafeEQ | exp.NullSafeNEQ):
            nulls = logic.all_of(self.values.present(own, False) for own in node.iter_expressions())
            found = logic.either([self._compared(node, node.this, "=", node.expression), nulls])
            return found if isinstance(node, exp.NullSafeEQ) == wanted else logic.opposite(found)
        if isinstance(node, exp.Like | exp.ILike) or type(node) in SHAPES:
            return self._pairs(
                node.this, node.expression, lambda a, b: self._like(node, a, b, escape, wanted)
            )
        if isinstance(node, exp.EQ | exp.NEQ) and (found_piece := _piece_test(node)):
            text, shape, piece, is_there = found_piece
            is_exact = self._is_own or self._dialect not in CASELESS
            return self._pairs(
                text, piece, lambda a, b: self._has(node, a, b, shape, is_exact, wanted == is_there)
            )
        if type(node) in SIGNS:
            return self._compared(node, node.this, SIGNS[type(node)], node.expression, wanted)
        return self._compared(node, node, "<>", exp.false(), wanted)

    def _pairs(self, left: Node, right: Node, test: Callable[[Any, Any], Ways]) -> Ways:
        return self.logic.either(
            self.logic.all_of([first.ways, second.ways, test(first.value, second.value)])
            for first in self.values.options(left)
            for second in self.values.options(right)
            if first.value is not None and second.value is not None
        )

    def _compared(
        self, node: Node, left: Node, sign: str, right: Node, wanted: bool = True
    ) -> Ways:
        sign = sign if wanted else NEGATED[sign]
        return self._pairs(left, right, lambda first, second: self._test(node, first, sign, second))

    def _test(self, node: Node, left: Any, sign: str, right: Any) -> Ways:
        if not isinstance(left, Subject):
            if isinstance(right, Subject):
                return self._test(node, right, MIRRORED[sign], left)
            if isinstance(left, str) != isinstance(right, str):
                raise self.refuse(node, "this compares text with a number.")
            if isinstance(left, str) and self._dialect in CASELESS and not self._is_own:
                left, right = left.lower(), right.lower()
            return ALWAYS if MEANINGS[sign](left, right) else []
        column, meaning = left.column, MEANINGS[sign]
        if isinstance(right, Subject):
            if (
                not (column.is_ordered and right.column.is_ordered)
                or left.has_time
                or right.has_time
            ):
                raise self.refuse(node, "of two columns, rules compare only numbers or whole days.")
            return self._bounded(
                self.values.derived(node, ["minus", "since"], left, right), sign, 0.0
            )
        if column.kind == "boolean" and (truth := BOOLEANS.get(str(right).lower())) is not None:
            passing = (own for own in (False, True) if meaning(own, truth))
            return self.logic.of(Condition.among(column.name, passing))
        if column.kind == "nominal" and left.is_plain:
            return self._text(node, left, sign, right)
        if column.kind == "date" and left.is_plain:
            return self._day(node, left, sign, right)
        if isinstance(right, str) and not NUMBER.fullmatch(right):
            raise self._other_kind(node, column, "nominal")
        number = float(right) + 0.0
        if left.numbers:
            passing_names = (name for name, n in left.numbers.items() if meaning(n, number))
            return self.logic.of(Condition.among(column.name, passing_names))
        if left.is_year:
            return self._year(node, column, sign, number)
        return self._bounded(column, sign, number)

    def _other_kind(self, node: Node, column: Column, kind: str) -> RulegenError:
        name = quoted(column.name)
        return self.refuse(
            node, f"the table's {name} is {column.kind}. If not, add --{kind} {name}."
        )

    def _bounded(self, column: Column, sign: str, bound: Any) -> Ways:
        signs = ["<", ">"] if sign == "<>" else [sign]
        return self.logic.of(*(compared_with(column, own, bound) for own in signs))

    def _year(self, node: Node, column: Column, sign: str, year: float) -> Ways:
        if not (year.is_integer() and 1 < year < 9999):
            raise self.refuse(node, "expected a year here.")
        first, last = (f"{year:04.0f}-{day}" for day in ("01-01", "12-31"))
        if sign == "=":
            return self.logic.both(
                self._bounded(column, ">=", first), self._bounded(column, "<=", last)
            )
        if sign == "<>":
            return self._bounded(column, "<", first) + self._bounded(column, ">", last)
        return self._bounded(column, sign, first if sign in ("<", ">=") else last)

    def _day(self, node: Node, left: Subject, sign: str, right: Any) -> Ways:
        column = left.column
        if not isinstance(right, str):
            if not (self._is_own and column.spelling.epoch):
                raise self._other_kind(node, column, "numeric")
            right = column.spelt(epoch="seconds").spelling.day(str(right * 86_400))
        day = bound_of(MIDNIGHT.sub("", right), column)
        if day in (None, "0001-01-01"):
            raise self.refuse(node, "rules compare whole days. Write one as in '2024-03-31'.")
        if left.has_time and sign not in ("<", ">=") and not self._is_own:
            raise self.refuse(
                node, "rules compare whole days, and this column has times. Use < or >=, or DATE()."
            )
        return self._bounded(column, sign, day)

    def _text(self, node: Node, left: Subject, sign: str, text: Any) -> Ways:
        column, name, wanted = left.column, left.column.name, sign == "="
        if not isinstance(text, str) or sign not in ("=", "<>"):
            raise self._other_kind(node, column, "numeric")
        if column.read(text) is None:
            as_blank = [] if self._blank_is_null else [is_missing(name)]
            return self.logic.of(*(as_blank if wanted else [Condition(name)]))
        if clean(text) != text and not self._is_own:
            raise self.refuse(node, "rules trim text, so they cannot see this padding. Remove it.")
        if left.fold:
            return self._has(node, left, text, "{1}", True, wanted)
        texts = {str(column.read(text))}
        if self._dialect in CASELESS and not self._is_own:
            texts |= {own for own in self._known[name] if lowered(own) == lowered(text)}
        return self.logic.of(Condition(name, tuple(sorted(texts)), only=wanted))

    def _like(self, node: Node, left: Any, pattern: Any, escape: str | None, wanted: bool) -> Ways:
        if not isinstance(pattern, str):
            raise self.refuse(node, "rules look only for text that is written out.")
        is_caseless = self._dialect in ("sqlite", *CASELESS) and not self._is_own
        if type(node) in SHAPES:
            is_exact = not is_caseless or self._dialect == "sqlite"
            return self._has(node, left, pattern, SHAPES[type(node)], is_exact, wanted)
        escape = escape or ("\\" if self._dialect in BACKSLASHING else "\0")
        wild = "%_[" if self._dialect == "sqlserver" else "%_"
        letter = f"{re.escape(escape)}.|[^{re.escape(wild + escape)}]"
        if not (found := re.fullmatch(f"(?s)(%*)((?:{letter})*)(%*)", pattern)):
            raise self.refuse(node, "rules have wildcards only at the ends of text, and only %.")
        piece = re.sub(f"(?s){re.escape(escape)}(.)", r"\1", found[2])
        is_ascii_only = self._dialect == "sqlite" and is_caseless
        if is_ascii_only and any(not c.isascii() and c.lower() != c.upper() for c in piece):
            raise self.refuse(node, "SQLite ignores the case of some of these letters, not of all.")
        shape = f"{found[1][:1]}{{1}}{found[3][:1]}"
        is_exact = not (is_caseless or isinstance(node, exp.ILike))
        return self._has(node, left, piece, shape, is_exact, wanted)

    def _has(
        self, node: Node, left: Any, piece: str, shape: str, is_exact: bool, wanted: bool
    ) -> Ways:
        """`shape` says where the piece stands, as `Operator.like` does."""
        if isinstance(left, str):
            pattern = shape.replace("%", ".*").format("", re.escape(piece))
            passes = re.fullmatch(pattern, left, re.DOTALL | (0 if is_exact else re.IGNORECASE))
            return ALWAYS if bool(passes) == wanted else []
        if not isinstance(left, Subject):
            raise self.refuse(node, "this looks for text in a number.")
        if left.column.kind != "nominal" or not left.is_plain:
            raise self._other_kind(node, left.column, "nominal")
        present = self.logic.of(Condition(left.column.name))
        if shape == "{1}" and (not piece or (is_exact and not left.fold)):
            return self._text(node, replace(left, fold=None), "=" if wanted else "<>", piece)
        if not piece:
            return present if wanted else []
        if left.fold and is_exact and left.fold(piece) != piece:
            return [] if wanted else present
        if not piece.isprintable():
            raise self.refuse(node, "rules look only for text on one line.")
        view = "exact" if is_exact and not left.fold and piece.lower() != piece.upper() else "text"
        [key] = (k for k, own in OPERATORS.items() if (own.takes[0], own.like) == (view, shape))
        column = self.values.derived(
            node, [key], left, Piece(piece if view == "exact" else lowered(piece))
        )
        found = self.logic.of(Condition.among(column.name, [wanted]))
        return found if wanted else self.logic.both(present, found)


def _piece_test(node: Node) -> tuple[Node, str, Node, bool] | None:
    """Of a comparison that seeks a piece: the text, its shape, the piece, and if it is there."""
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
