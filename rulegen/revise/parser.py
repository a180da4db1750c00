"""Read conditions as a listing prints them, or in ASCII. They are parsed, never evaluated."""

import math
import re
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

from rulegen.errors import RulegenError, quoted, suggest
from rulegen.model.columns.column import NUMBER, Column
from rulegen.model.columns.formulas import Formula
from rulegen.model.language.notation import VALUE_END, FormulaParser, Operand, column_for
from rulegen.model.language.words import END_ISOLATE, ISOLATE, NEW, word
from rulegen.model.predicates.conditions import Condition, merge
from rulegen.model.predicates.thresholds import just_below
from rulegen.model.ruleset import RuleSet

BOUND = rf"\d{{4}}-\d\d-\d\d|{NUMBER.pattern}"
FURTHER_CONDITION = re.compile(r"[\s&|;].*[<>=≤≥≠]")
ALONE = rf"(?:{BOUND})(?=\s*([),]|$|->|→)|\s+(and|or)\b)"  # with no arithmetic after it


def bound_of(text: str, column: Column) -> Any:
    """A number or an ISO day; None where the text is neither."""
    try:
        if column.kind == "date":
            return date.fromisoformat(text).isoformat()
        return float(text) + 0.0 if NUMBER.fullmatch(text) and math.isfinite(float(text)) else None
    except ValueError:
        return None


def known_values(rule_set: RuleSet) -> dict[str, set[str]]:
    """Of each nominal column, as far as the rules show them."""
    return {
        column.name: {
            *(value for test in rule_set.tests.get(column.name, ()) for value in test.values),
            *column.order,
            *(column.seen.values if column.seen else ()),
        }
        for column in rule_set.columns
        if column.kind == "nominal"
    }


def compared_with(column: Column, sign: str, bound: Any) -> Condition:
    below = (
        (date.fromisoformat(bound) - timedelta(1)).isoformat()
        if column.kind == "date"
        else just_below(bound)
    )
    ends = {"<=": (None, bound), "<": (None, below), ">": (bound, None), ">=": (below, None)}
    above, up_to = ends.get(sign, (below, bound))
    return Condition(column.name, above=above, up_to=up_to)


class Parser(FormulaParser):
    def __init__(self, text: str, rule_set: RuleSet, where: str = "--add") -> None:
        self.found = dict(rule_set.column)  # with the values that this text derives
        super().__init__(text, self.found, where)
        self.known = known_values(rule_set)

    def conditions(self) -> tuple[Condition, ...]:
        found = [self._condition()]
        while self.take(r"and\b"):
            found.append(self._condition())
        return merge(found)

    def rule(self) -> tuple[tuple[Condition, ...], str]:
        """The conditions, and the text of the answer."""
        when = self.conditions()
        self.need("->|→", "'and', or '->' and the answer,")
        answer = self.words(re.compile(r"\s*$"))
        self.need("$", "the end")
        return when, answer

    def _condition(self) -> Condition:
        """A bracket may hold a condition, or start an expression."""
        start = self.at
        if not self.take(r"\("):
            return self._bare()
        try:
            test = self._bare()
            self.need(r"\)", "')'")
        except RulegenError as error:
            reached, self.at = self.at, start
            try:
                return self._bare()
            except RulegenError as other:
                raise (other if self.at > reached else error) from None
        return test

    def _bare(self) -> Condition:
        start = self.at
        self.begin()
        # A column may be called 1, so a lower bound needs more than a number after it.
        low = self.take(rf"({BOUND})\s*(?P<sign><=|<|≤)")
        if low and not self._name() and self.take(ALONE):
            low = None
        self.at = at = low.end() if low else start
        named = self._name()
        subject = (named.formula or named.name) if named else self.arithmetic()
        is_text = not named or named.kind == "nominal"
        if is_text and (found := self.text_test(subject, at)):
            test = Condition.among(self._column(found[0], at).name, [found[1]])
        else:
            test = self._test(column := named or self._column(subject, at), at)
            if low and test.column == column.name:
                end, self.at = self.at, start
                test &= self._compared(column, ">" if low["sign"] == "<" else ">=")
                self.at = end
            elif low:
                self.fail("compare the two apart, and join them with 'and'.", start)
        if or_missing := self.take(r"or\s+missing\b"):
            if self.found[test.column].formula and self.found[test.column].kind == "boolean":
                self.fail(
                    "a blank has no text in it. Add a rule for 'is missing'.", or_missing.start()
                )
            test = replace(test, missing=True)
        return test

    def _column(self, subject: Operand, start: int) -> Column:
        if isinstance(subject, str):
            return self.found[subject]
        column = column_for(self.checked(subject, start), self.found, "aside")
        return self.found.setdefault(column.name, column)

    def _name(self) -> Column | None:
        """Of a column that is compared as it is."""
        self.take("")
        start, found = self.at, []
        for name, column in ((name, self.found[name]) for name in self.names()):
            for spelt in {word(name), '"' + name.replace('"', '""') + '"', name} - {""}:
                self.at = start
                if self.take(re.escape(spelt) + r"(?=\s*[<>=!≤≥≠]|\s+(not\s+in|in|is|from)\b)"):
                    found.append((self.at, self.text.startswith(word(name), start), name, column))
        self.at = start
        if found:
            self.at, _, _, column = max(found, key=lambda own: own[:3])
            return column
        return None

    def _test(self, column: Column, start: int) -> Condition:
        name = column.name
        if self.take(r"is\b"):
            state = self.need(
                r"missing|present|not\s+missing|nothing", "'missing' or 'present'"
            ).lower()
            return Condition(name, only=state in ("missing", "nothing"), missing=state == "missing")
        if column.is_ordered:
            sign = self.need(
                "<=|>=|==?|[<>≤≥]", f"<, <=, >, >= or =, as {word(name)} is {column.kind},"
            )
            sign, at = {"≤": "<=", "≥": ">=", "==": "="}.get(sign, sign), self.at
            if other := self._other_side():
                sides = [(column.formula or name, start), (other, at)]
                difference = self._column(self.applied(["minus", "since"], sides), start)
                return compared_with(difference, sign, 0.0)
            return self._compared(column, sign)
        if column.order and self.take(r"from\b"):
            first = self._place(column)
            self.need(r"to\b", "'to'")
            return Condition.among(name, column.order[first : self._place(column) + 1])
        if sign_found := self.take("==?|!=|<>|≠"):
            return Condition(name, (self._value(column),), only=sign_found[0][0] == "=")
        negated = self.take(r"not\b")
        self.need(r"in\s*\(", f"=, != or 'in (', as {word(name)} is {column.kind},")
        values: set[Any] = set()
        while True:
            if negated and column.seen and self.take(rf"{NEW}\s*\)"):
                return Condition.among(name, set(column.seen.values) - values)
            values.add(self._value(column))
            if self.need("[,)]", "',' or ')'") == ")":
                return Condition(name, tuple(sorted(values)), only=not negated)

    def _compared(self, column: Column, sign: str) -> Condition:
        start, wanted = self.at, "a day such as 2024-03-31" if column.kind == "date" else "a number"
        bound = bound_of(self.need(BOUND, wanted), column)
        if bound in (None, "0001-01-01"):
            self.at = start
            self.fail(f"expected {wanted} here.")
        return compared_with(column, sign, bound)

    def _other_side(self) -> Operand | None:
        """Where it is no plain number or day."""
        start = self.at
        with suppress(RulegenError):
            other = None if self.take(ALONE) else self.arithmetic()
            if isinstance(other, str) or (isinstance(other, Formula) and other.sources):
                return other
        self.at = start
        return None

    def _place(self, column: Column) -> int:
        start = self.at
        if (value := self._value(column)) not in column.order:
            self.at = start
            self.fail(f"{quoted(value)} is not in the order. {suggest(value, column.order)}")
        return column.order.index(value)

    def _value(self, column: Column) -> Any:
        self.take("")
        start, known = self.at, self.known.get(column.name, ())
        for own in sorted(known, key=len, reverse=True):  # it may hold a word such as AND
            end = start + len(spelt := word(own).strip(ISOLATE + END_ISOLATE))
            if self.text.startswith(spelt, start) and VALUE_END.match(self.text, end):
                self.at = end
                return own
        text = self.words()
        if column.formula and column.order:
            if text[:3].title() not in column.order:
                self.fail(f"expected one of {', '.join(column.order)} here.", start)
            return text[:3].title()
        if self.text[start] not in "\"'" and (
            sign := FURTHER_CONDITION.search(self.text, start, self.at)
        ):
            self.at = sign.start()
            self.fail("join conditions with 'and'. If all this is one value, put it in quotes.")
        try:
            value = column.read(text)
            problem = f"{quoted(text)} counts as missing. Write 'is missing' or 'or missing'"
        except RulegenError as error:
            value, problem = None, str(error)
        if value is None:
            self.at = start
            self.fail(f"{problem}.")
        return value
