"""Read expressions as people type them. They are parsed, never evaluated."""

import math
import re
from collections.abc import Mapping
from itertools import accumulate
from typing import Any, NoReturn
from unicodedata import normalize

from rulegen.errors import RulegenError, quoted, suggest
from rulegen.model import limits
from rulegen.model.columns.column import EXPECTED, NUMBER, Column, Use, loosely
from rulegen.model.columns.formulas import Formula
from rulegen.model.columns.operators import OPERATORS, lowered
from rulegen.model.columns.terms import PRODUCT, SUM
from rulegen.model.language.words import END_ISOLATE, ISOLATE, expression, operand, printable, word

QUOTED = r'"((?:[^"]|"")*)"|' + r"'((?:[^']|'')*)'(?=\s*([,)]|$|->|→)|\s+(and|or|to)\b)"
VALUE_END = re.compile(r"\s*([,)]|$|->|→)|\s+(and|or|to)(\s|$)", re.IGNORECASE)
ESCAPE = re.compile(r"\\([\\nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U00[01][0-9a-f]{5})")
UNKNOWN_NAME = re.compile(
    r'"[^"]*"|.*?(?=\s*([-+*/()<>=!≤≥≠]|$)|\s+(not|in|is|from|does|contains|starts|ends|equals|exactly)\b)',
    re.S,
)
SIGNS = {"+": r"\+", "-": "[-−](?!>)", "*": "[*×]", "/": "[/÷]"}
KINDS = {"number": ["numeric"], "date": ["date"], "clock": ["date", "nominal"], "text": ["nominal"]}
KINDS["exact"] = KINDS["text"]
FUNCTIONS = {own.written[:-5]: key for key, own in OPERATORS.items() if own.written[-5:] == "({0})"}

Operand = Formula | str | float


def unescaped(text: str) -> str:
    return ESCAPE.sub(lambda escape: escape[0].encode().decode("unicode_escape"), text)


class Scanner:
    def __init__(self, text: str, where: str) -> None:
        # What is copied from a page may carry its marks around right-to-left names.
        self.text = text.replace(ISOLATE, "").replace(END_ISOLATE, "")
        self.where, self.at = where, 0

    def fail(self, problem: str, at: int | None = None) -> NoReturn:
        self.at = self.at if at is None else at
        self.take("")
        start = max(self.at - 200, 0)
        caret = " " * len(printable(self.text[start : self.at])) + "^"
        shown = printable(self.text[start : self.at + 200])
        raise RulegenError(f"{self.where}: {problem}\n  {shown}\n  {caret}")

    def take(self, pattern: str) -> re.Match[str] | None:
        self.at += len(self.text[self.at :]) - len(self.text[self.at :].lstrip())
        if found := re.compile(pattern, re.IGNORECASE).match(self.text, self.at):
            self.at = found.end()
        return found

    def need(self, pattern: str, what: str) -> str:
        return (self.take(pattern) or self.fail(f"expected {what} here."))[0]

    def words(self, end: re.Pattern[str] = VALUE_END) -> str:
        """A value, with or without quotes."""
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
        return unescaped(text)


class FormulaParser(Scanner):
    def __init__(
        self, text: str, columns: Mapping[str, Column | None], where: str, saved: bool = False
    ) -> None:
        """A column is None while its kind is unknown. In `saved` text, odd names have quotes."""
        super().__init__(text, where)
        self.columns, self._saved = columns, saved
        self.begin()

    def begin(self) -> None:
        """An expression, whose size is counted as it is read."""
        self._depth = self._operators = 0

    def formula(self) -> Formula:
        """All the rest of the text."""
        start, found = self.at, self.arithmetic()
        test = self.text_test(found, start)
        if test and not test[1]:
            self.fail("derive the test itself, as rules can use both of its answers.", start)
        self.need("$", "+, -, *, / or the end")
        return self.checked(test[0] if test else found, start)

    def checked(self, found: Operand, start: int) -> Formula:
        """Also against the limits, as names may have stood for long expressions."""
        if not (isinstance(found, Formula) and found.sources):
            self.fail(
                "this derives nothing. Write it as in amount / usual, or hour(placed).", start
            )
        shape = found.spelt(lambda *_: "", lambda part: part.operator.written)
        self._within_limits(
            len(list(found.parts())), max(accumulate((c == "(") - (c == ")") for c in shape))
        )
        return found

    def _within_limits(self, operators: int, depth: int) -> None:
        if operators > limits.FORMULA_OPERATORS:
            self.fail(f"over the limit of {limits.FORMULA_OPERATORS} operators. Shorten it.")
        if depth > limits.FORMULA_NESTING:
            self.fail(f"brackets nest past the limit of {limits.FORMULA_NESTING}. Shorten it.")

    def text_test(self, subject: Operand, start: int) -> tuple[Formula, bool] | None:
        """The test that follows, if one does, and whether it is to pass."""
        for key, own in OPERATORS.items():
            for written, wanted in (
                ((own.written, True), (own.negated, False)) if own.negated else ()
            ):
                words = written.format("", "").split()
                if self.take(r"\s+".join(words) + r"\b"):
                    piece = (
                        [(self._piece(own.takes[0] == "exact"), self.at)]
                        if "piece" in own.takes
                        else []
                    )
                    return self.applied([key], [(subject, start), *piece]), wanted
        return None

    def _piece(self, exact: bool) -> str:
        start = self.at
        piece = normalize("NFC", self.words())
        if not (piece and piece.isprintable()):
            self.fail("expected some text on one line here.", start)
        return piece if exact else lowered(piece)

    def arithmetic(self, binding: int = SUM) -> Operand:
        if binding > PRODUCT:
            return self._factor()
        start, found = self.at, self.arithmetic(binding + 1)
        while keys := self._sign(binding):
            at = self.at
            found = self.applied(keys, [(found, start), (self.arithmetic(binding + 1), at)])
        return found

    def _sign(self, binding: int) -> list[str]:
        """The operators that the next sign may be."""
        for sign, pattern in SIGNS.items():
            keys = [
                key
                for key, own in OPERATORS.items()
                if own.binding == binding and own.written.split()[1] == sign
            ]
            if keys and self.take(pattern):
                return keys
        return []

    def _factor(self) -> Operand:
        self.take("")
        start, (name, end) = self.at, self._longest_name()
        call = self.take(r"(\w*)\s*\(")
        if call and call.end() > end:
            return self._bracketed(call[1], start)
        self.at = start
        if (number := self.take(NUMBER.pattern)) and number.end() >= end:
            if not math.isfinite(value := float(number[0])):
                self.fail("this number is too large.", start)
            return value + 0.0
        if name is not None:
            self.at, column = end, self.columns[name]
            return column.formula if column and column.formula else name
        if self.take(SIGNS["-"]):
            self._within_limits(self._operators + 1, self._depth)
            self._operators += 1
            return self.applied(["times"], [(-1.0, start), (self._factor(), start + 1)])
        if not (found := UNKNOWN_NAME.match(self.text, start)) or not found[0]:
            self.fail("expected a column or a number here.")
        wanted = found[0].strip('"')
        return self.fail(f"there is no column {quoted(wanted)}. {suggest(wanted, self.columns)}")

    def _bracketed(self, function: str, start: int) -> Operand:
        if function and function.lower() not in FUNCTIONS:
            self.fail(
                f"there is no function {quoted(function)}. {suggest(function, FUNCTIONS)}", start
            )
        self._depth += 1
        self._within_limits(self._operators, self._depth)
        at, inner = self.at, self.arithmetic()
        self.need(r"\)", "')'")
        self._depth -= 1
        return self.applied([FUNCTIONS[function.lower()]], [(inner, at)]) if function else inner

    def names(self) -> list[str]:
        """Without those that are expressions, which are read as such."""
        return [
            n for n, own in self.columns.items() if not (own and own.formula and operand(n) != n)
        ]

    def _longest_name(self) -> tuple[str | None, int]:
        """The column whose name stands here, and where that ends. Letter case settles a tie."""
        found: list[tuple[int, bool, Any]] = [(self.at, True, None)]
        for name in self.names():
            forms = {operand(name)}
            if not self._saved:
                forms |= {name, word(name), f'"{name}"', f"'{name}'"}
            for form in forms - {""}:
                text = self.text[self.at : (end := self.at + len(form))]
                is_loose = not self._saved and text == text.rstrip()
                alike = text == form or (is_loose and loosely(text) == loosely(form))
                if alike and not re.fullmatch(r"\w\w", self.text[end - 1 : end + 1]):
                    found.append((end, text == form, name))
        end, _, name = max(found, key=lambda own: own[:2])
        return name, end

    def _kind(self, own: Operand) -> str | None:
        if isinstance(own, str):
            return column.kind if (column := self.columns[own]) else None
        return Column.derived("", own).kind if isinstance(own, Formula) else "numeric"

    def applied(self, keys: list[str], operands: list[tuple[Operand, int]]) -> Formula:
        """The one of these operators that takes such operands. Each comes with its place."""
        self._operators += keys != ["times"] or operands[0][0] != -1
        self._within_limits(self._operators, self._depth)
        first = self._kind(operands[0][0])
        key = next((k for k in keys if first in KINDS[OPERATORS[k].takes[0]]), keys[0])
        for (own, at), view in zip(operands, OPERATORS[key].takes):
            if view == "piece" or (kind := self._kind(own)) is None:
                continue
            if kind not in KINDS[view] or (view != "number" and not isinstance(own, str)):
                what = expression(own) if isinstance(own, Formula) else own
                wanted = (
                    "a timestamp or a time of day" if view == "clock" else EXPECTED[KINDS[view][0]]
                )
                self.fail(f"expected {wanted} here, but {quoted(what)} is {kind}.", at)
        return Formula(key, tuple(own for own, _ in operands))


def column_for(formula: Formula, columns: Mapping[str, Column | None], use: Use) -> Column:
    """The one that has this formula, or else a new one that is named by it."""
    for column in columns.values():
        if column and column.formula == formula:
            return column
    name = expression(formula)
    while name in columns:
        name = f"({name})"
    return Column.derived(name, formula, use)
