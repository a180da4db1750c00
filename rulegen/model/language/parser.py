"""Read conditions as a listing prints them, or in ASCII. They are parsed, never evaluated."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date
from typing import Any

from rulegen.errors import RulegenError
from rulegen.model.columns.column import NUMBER, Column
from rulegen.model.columns.formulas import Formula
from rulegen.model.language.notation import VALUE_END, FormulaParser, Operand, column_for
from rulegen.model.language.values import (
    FURTHER_CONDITION,
    JOIN_WITH_AND,
    check_new_value,
    value_of,
    values_between,
)
from rulegen.model.language.words import END_ISOLATE, ISOLATE, NEW, word
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.predicate import (
    Atom,
    Comparison,
    IsMissing,
    Membership,
    Or,
    Predicate,
    all_of,
    plain_sign,
)

THOUSANDS = r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?(?!,?\d)"
BOUND = rf"\d{{4}}-\d\d-\d\d|{THOUSANDS}|{NUMBER.pattern}"
NO_COMMA = "Leave out the comma, as in 5000, and write decimals with a point."
ALONE = rf"(?:{BOUND})(?=\s*([),]|$|->|→)|\s+(and|or)\b)"  # with no arithmetic after it
BEFORE_TEST = r"(?=\s*[<>=!≤≥≠]|\s+(not\s+in|in|is|from|between)\b)"
PATTERN_OR_CALL = re.compile(r'^[(\[]|["“*|]')
Tests = Mapping[str, Iterable[Condition]]  # by column


def bound_of(text: str, column: Column) -> Any:
    """Return the number or ISO day that the column can be compared with, or else None."""
    if column.kind != "date":
        return float(text) + 0.0 if NUMBER.fullmatch(text) and math.isfinite(float(text)) else None
    with suppress(ValueError):
        if (day := date.fromisoformat(text)) > date.min:  # `< day` is stored as the day before
            return day.isoformat()
    return None


def typed_bound(text: str, column: Column) -> Any:
    """Read one bound like `bound_of`, but also 5,000, unless the column has decimal commas."""
    if re.fullmatch(THOUSANDS, text) and column.spelling.decimal != ",":
        text = text.replace(",", "")
    return bound_of(text, column)


def known_values(column: Column, tests: Tests) -> set[str]:
    """Return the values of a nominal column that training saw, or that the tests name."""
    if column.kind != "nominal":
        return set()
    named = (value for test in tests.get(column.name, ()) for value in test.values)
    return {*named, *column.order, *(column.seen.values if column.seen else ())}


class ConditionParser(FormulaParser):
    def __init__(
        self,
        text: str,
        columns: Mapping[str, Column],
        where: str,
        tests: Tests | None = None,
        is_typed: bool = True,
    ) -> None:
        """The values that existing `tests` name are recognised even without their quotes.

        Text `is_typed` unless rulegen printed it. A person's odd values need quotes, if unknown.
        """
        self._is_typed, self._takes_thousands = is_typed, True
        self.column, self._tests = dict(columns), tests or {}  # it gains what the text derives
        super().__init__(text, self.column, where)

    def predicate(self, about: Column | None = None) -> Predicate:
        """Read all the text. If it is `about` a column, it starts after that column's name."""
        self._takes_thousands = about is None  # a sheet's cell may have a decimal comma, or a list
        predicate = self._conjunction(about)
        self.need("$", "the end")
        return predicate

    def rule(self) -> tuple[Predicate, str]:
        """Read all the text as `conditions -> answer`."""
        when = self._conjunction()
        self.need("->|→", "'and', or '->' and the answer,")
        answer = self.words(re.compile(r"\s*$"))
        self.need("$", "the end")
        return when, answer

    def _conjunction(self, about: Column | None = None) -> Predicate:
        parts = [self._or_missing(self._test_of(about, 0)) if about else self._condition()]
        while self.take(r"and\b"):
            parts.append(self._condition())
        return all_of(*parts)

    def _condition(self) -> Predicate:
        """A bracket may hold a condition or start an expression, so both are tried."""
        start = self.at
        if not self.take(r"\("):
            return self._unbracketed()
        try:
            test = self._unbracketed()
            self.need(r"\)", "')'")
        except RulegenError as as_condition:
            reached, self.at = self.at, start
            try:
                return self._unbracketed()
            except RulegenError as as_expression:
                raise (as_expression if self.at > reached else as_condition) from None
        return test

    def _unbracketed(self) -> Predicate:
        start = self.at
        self.begin()
        # A column may be called 1, so a lower bound needs more than a number after it.
        low = self.take(rf"({BOUND})\s*(?P<sign><=|<|≤)")
        if low and not self._name() and self.take(ALONE):
            low = None
        self.at = at = low.end() if low else start
        if column := self._name():
            if not low and self.take(r"between\b"):
                return self._between(column, at)
            test = self._test_of(column, at)
        else:
            subject = self.arithmetic()
            if not low and self.take(r"between\b"):
                return self._between(self._of(subject, at), at)
            test = self._text_test(subject, at) or self._test(column := self._of(subject, at), at)
        if not low:
            return self._or_missing(test)
        if not column or test.column != column.name:
            self.fail("write the two comparisons separately, and join them with 'and'.", start)
        end, self.at = self.at, start
        above = Comparison(column.name, ">" if low["sign"] == "<" else ">=", self._bound(column))
        self.at = end
        return self._or_missing(test, above)

    def _between(self, column: Column, start: int) -> Predicate:
        """Read the `A and B` after "between". Both ends pass, as they do in SQL."""
        if not column.is_ordered:
            kind = f"{word(column.name)} is {column.kind}"
            self.fail(f"'between' is for numbers and days, and {kind}.", start)
        at, low = self.at, self._bound(column)
        self.need(r"and\b", "'and' and the upper end")
        if (high := self._bound(column)) < low:
            self.fail("put the lower end first.", at)
        ends = Comparison(column.name, ">=", low), Comparison(column.name, "<=", high)
        return self._or_missing(*ends)

    def _or_missing(self, *tests: Atom) -> Predicate:
        """Join some tests of one column, and read any "or missing" that follows them."""
        column = self.column[tests[0].column]
        if not (words := self.take(r"or\s+missing\b")):
            return all_of(*tests)
        if column.formula and column.kind == "boolean":
            self.fail(
                "a blank has no text in it. Add a separate rule for 'is missing'.", words.start()
            )
        return Or((all_of(*tests), IsMissing(column.name)))

    def _of(self, subject: Operand, start: int) -> Column:
        """Return the column that holds an operand, deriving it if there is none yet."""
        if isinstance(subject, str):
            return self.column[subject]
        column = column_for(self.checked(subject, start), self.column, "aside")
        return self.column.setdefault(column.name, column)

    def _name(self) -> Column | None:
        """Read the longest name of a column that a comparison follows, if one stands here."""
        self.take("")
        start, matches = self.at, []
        for name in self.names():
            for spelt in {word(name), '"' + name.replace('"', '""') + '"', name} - {""}:
                self.at = start
                if self.take(re.escape(spelt) + BEFORE_TEST):
                    matches.append((self.at, self.text.startswith(word(name), start), name))
        self.at = max(matches)[0] if matches else start
        return self.column[max(matches)[2]] if matches else None

    def _test_of(self, column: Column, start: int) -> Atom:
        is_text = column.kind == "nominal"
        search = self._text_test(column.formula or column.name, start) if is_text else None
        return search or self._test(column, start)

    def _text_test(self, subject: Operand, start: int) -> Atom | None:
        if not (search := self.text_test(subject, start)):
            return None
        formula, wanted = search
        return Membership(self._of(formula, start).name, (wanted,))

    def _test(self, column: Column, start: int) -> Atom:
        """Read what follows a column: a comparison, a set of values, or "is missing"."""
        name, because = column.name, f"as {word(column.name)} is {column.kind},"
        if self.take(r"is\b"):
            if self.take("nothing"):
                return Membership(name, ())
            state = self.need(r"missing|present|not\s+missing", "'missing' or 'present'")
            return IsMissing(name, negated=state.lower() != "missing")
        if column.is_ordered:
            sign = plain_sign(self.need("<=|>=|==?|[<>≤≥]", f"<, <=, >, >= or =, {because}"))
            at = self.at
            if other := self._other_side():
                sides = [(column.formula or name, start), (other, at)]
                difference = self._of(self.applied(["minus", "since"], sides), start)
                return Comparison(difference.name, sign, 0.0)
            return Comparison(name, sign, self._bound(column, may_be_list=sign == "="))
        if column.order and self.take(r"from\b"):
            return Membership(name, self._run(column))
        if equals := self.take("==?|!=|<>|≠"):
            return Membership(name, (self._value(column),), negated=equals[0][0] != "=")
        negated = bool(self.take(r"not\b"))
        self.need(r"in\s*\(", f"=, != or 'in (', {because}")
        values: set[Any] = set()
        while True:
            if negated and column.seen and self.take(rf"{NEW}\s*\)"):
                return Membership(name, tuple(set(column.seen.values) - values))
            values.add(self._value(column))
            if self.need("[,)]", "',' or ')'") == ")":
                return Membership(name, tuple(values), negated)

    def _bound(self, column: Column, may_be_list: bool = False) -> Any:
        start, wanted = self.at, "a day such as 2024-03-31" if column.kind == "date" else "a number"
        read = typed_bound if self._takes_thousands and not may_be_list else bound_of
        bound = read(text := self.need(BOUND, wanted), column)
        has_comma = ("," in text and bound is None) or re.match(r",\d", self.text[self.at :])
        if has_comma and column.kind == "numeric":
            self.fail(f"expected one number here. {NO_COMMA}", start)
        if bound is None:
            self.fail(f"expected {wanted} here.", start)
        return bound

    def _other_side(self) -> Operand | None:
        """Read the right side of a comparison, if it uses a column."""
        start = self.at
        with suppress(RulegenError):
            other = None if self.take(ALONE) else self.arithmetic()
            if isinstance(other, str) or (isinstance(other, Formula) and other.sources):
                return other
        self.at = start
        return None

    def _run(self, column: Column) -> tuple[str, ...]:
        """Read `a to b`, and return those values and all between them in the column's order."""
        start, first = self.at, self._value(column)
        self.need(r"to\b", "'to'")
        last = self._value(column)
        try:
            return values_between(first, last, column)
        except RulegenError as error:
            problem = f"{error}."
        return self.fail(problem, start)

    def _piece(self, exact: bool) -> str:
        self.take("")
        start, piece = self.at, super()._piece(exact)
        is_bare = self._is_typed and self.text[start] not in "\"'"
        if is_bare and (PATTERN_OR_CALL.search(piece) or FURTHER_CONDITION.search(piece)):
            self.fail("expected plain text here. If all this is the text, put it in quotes.", start)
        return piece

    def _value(self, column: Column) -> Any:
        self.take("")
        start = self.at
        # A known value is tried first, as it may hold a word such as AND.
        known = known_values(column, self._tests)
        for value in sorted(known, key=len, reverse=True):
            end = start + len(spelt := word(value).strip(ISOLATE + END_ISOLATE))
            if self.text.startswith(spelt, start) and VALUE_END.match(self.text, end):
                self.at = end
                return value
        text = self.words()
        further = FURTHER_CONDITION.search(self.text, start, self.at)
        is_bare = not re.fullmatch(r"""(?s)(["']).*\1""", self.text[start : self.at])
        if further and is_bare:
            self.fail(JOIN_WITH_AND, further.start())
        try:
            value = value_of(text, column)
            if self._is_typed and is_bare and column.kind == "nominal" and value not in known:
                check_new_value(text, known)
            return value
        except RulegenError as error:
            problem = f"{error}."
        return self.fail(problem, start)
