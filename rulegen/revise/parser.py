"""Read conditions as a listing prints them, or in ASCII. They are parsed, never evaluated."""

import math
import re
from dataclasses import replace
from datetime import date, timedelta
from typing import Any, NoReturn

from rulegen.errors import RulegenError, quoted, suggest
from rulegen.model.columns import NUMBER, Column
from rulegen.model.conditions import Condition, merge
from rulegen.model.ruleset import RuleSet
from rulegen.model.thresholds import just_below
from rulegen.model.words import END_ISOLATE, ISOLATE, NEW, printable, word

BOUND = rf"\d{{4}}-\d\d-\d\d|{NUMBER.pattern}"
QUOTED = r'"((?:[^"]|"")*)"|' + r"'((?:[^']|'')*)'(?=\s*([,)]|$|->|→)|\s+(and|or|to)\b)"
VALUE_END = re.compile(r"\s*([,)]|$|->|→)|\s+(and|or|to)(\s|$)", re.IGNORECASE)
FURTHER_CONDITION = re.compile(r"[\s&|;].*[<>=≤≥≠]")
ESCAPE = re.compile(r"\\([\\nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U00[01][0-9a-f]{5})")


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


class Parser:
    def __init__(self, text: str, rule_set: RuleSet) -> None:
        # What is copied from a page may carry its marks around right-to-left names.
        self.text = text.replace(ISOLATE, "").replace(END_ISOLATE, "")
        self.columns, self.known, self.at = rule_set.column, known_values(rule_set), 0

    def fail(self, problem: str) -> NoReturn:
        self.take("")
        caret = " " * len(printable(self.text[: self.at])) + "^"
        raise RulegenError(f"--add: {problem}\n  {printable(self.text)}\n  {caret}")

    def take(self, pattern: str) -> re.Match[str] | None:
        self.at += len(self.text[self.at :]) - len(self.text[self.at :].lstrip())
        if found := re.compile(pattern, re.IGNORECASE).match(self.text, self.at):
            self.at = found.end()
        return found

    def need(self, pattern: str, what: str) -> str:
        return (self.take(pattern) or self.fail(f"expected {what} here."))[0]

    def conditions(self) -> tuple[Condition, ...]:
        found = [self._condition()]
        while self.take(r"and\b"):
            found.append(self._condition())
        return merge(found)

    def rule(self) -> tuple[tuple[Condition, ...], str]:
        """The conditions, and the text of the answer."""
        when = self.conditions()
        self.need("->|→", "'and', or '->' and the answer,")
        answer = self._text(re.compile(r"\s*$"))
        self.need("$", "the end")
        return when, answer

    def _condition(self) -> Condition:
        bracketed = self.take(r"\(")
        start = self.at
        # A column may be called 1, so a lower bound needs a name after it.
        low = self.take(rf"({BOUND})\s*(?P<sign><=|<|≤)")
        if low and not self._name(needed=False):
            low = None
        self.at = low.end() if low else start
        column = self._name(needed=True)
        assert column
        test = self._test(column)
        if low:
            end, self.at = self.at, start
            test &= self._compared(column, ">" if low["sign"] == "<" else ">=")
            self.at = end
        if self.take(r"or\s+missing\b"):
            test = replace(test, missing=True)
        if bracketed:
            self.need(r"\)", "')'")
        return test

    def _name(self, needed: bool) -> Column | None:
        self.take("")
        start, found = self.at, []
        for name, column in self.columns.items():
            for spelt in {word(name), '"' + name.replace('"', '""') + '"', name} - {""}:
                self.at = start
                if self.take(re.escape(spelt) + r"(?=\s*[<>=!≤≥≠]|\s+(not\s+in|in|is|from)\b)"):
                    found.append((self.at, self.text.startswith(word(name), start), name, column))
        self.at = start
        if found:
            self.at, _, _, column = max(found, key=lambda own: own[:3])
            return column
        if needed:
            wanted = re.split(r"\s*[<>=!≤≥≠]|\s+(?:not|in|is|from)\b", self.text[start:])[0].strip()
            if wanted in self.columns:
                self.at += len(wanted)
                self.fail("expected a comparison such as =, <, in or is here.")
            self.fail(f"the rules have no column {quoted(wanted)}. {suggest(wanted, self.columns)}")
        return None

    def _test(self, column: Column) -> Condition:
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
            return self._compared(column, {"≤": "<=", "≥": ">=", "==": "="}.get(sign, sign))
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
        below = (
            (date.fromisoformat(bound) - timedelta(1)).isoformat()
            if column.kind == "date"
            else just_below(bound)
        )
        ends = {"<=": (None, bound), "<": (None, below), ">": (bound, None), ">=": (below, None)}
        above, up_to = ends.get(sign, (below, bound))
        return Condition(column.name, above=above, up_to=up_to)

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
        text = self._text()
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

    def _text(self, end: re.Pattern[str] = VALUE_END) -> str:
        self.take("")
        start, found = self.at, self.take(QUOTED)
        if found:
            text = (
                found[1].replace('""', '"') if found[1] is not None else found[2].replace("''", "'")
            )
        else:
            self.at, depth = start, 0
            while self.at < len(self.text) and (depth or not end.match(self.text, self.at)):
                depth += (self.text[self.at] == "(") - (self.text[self.at] == ")")
                self.at += 1
            text = self.text[start : self.at] or self.fail("expected a value here.")
        return ESCAPE.sub(lambda escape: escape[0].encode().decode("unicode_escape"), text)
