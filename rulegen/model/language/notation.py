"""Read expressions as people type them. They are parsed, never evaluated."""

import math
import re
from collections.abc import Mapping
from typing import Any, NoReturn
from unicodedata import normalize

from rulegen.errors import RulegenError, quoted, suggest
from rulegen.model import limits
from rulegen.model.columns.column import EXPECTED, NUMBER, Column, Use, loosely
from rulegen.model.columns.formulas import Formula
from rulegen.model.columns.operators import OPERATORS, lowered
from rulegen.model.columns.terms import PRODUCT, SUM
from rulegen.model.language.words import (
    END_ISOLATE,
    ISOLATE,
    bracket_depths,
    expression,
    operand,
    printable,
    word,
)

QUOTED = r'"((?:[^"]|"")*)"|' + r"'((?:[^']|'')*)'(?=\s*([,)]|$|->|→)|\s+(and|or|to)\b)"
VALUE_END = re.compile(r"\s*([,)]|$|->|→)|\s+(and|or|to)(\s|$)", re.IGNORECASE)
ESCAPE = re.compile(r"\\([\\nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U00[01][0-9a-f]{5})")
UNKNOWN_NAME = re.compile(
    r'"[^"]*"|.*?(?=\s*([-+*/()<>=!≤≥≠]|$)|\s+(not|in|is|from|between|does|contains|starts|ends|equals|exactly)\b)',
    re.S,
)
SIGNS = {"+": r"\+", "-": "[-−](?!>)", "*": "[*×]", "/": "[/÷]"}
KINDS = {"number": ["numeric"], "date": ["date"], "clock": ["date", "nominal"], "text": ["nominal"]}
KINDS["exact"] = KINDS["text"]
FUNCTIONS = {op.written[:-5]: key for key, op in OPERATORS.items() if op.written.endswith("({0})")}

Operand = Formula | str | float


def unescaped(text: str) -> str:
    return ESCAPE.sub(lambda escape: escape[0].encode().decode("unicode_escape"), text)


class Scanner:
    def __init__(self, text: str, where: str) -> None:
        # What is copied from a page may carry its marks around right-to-left names.
        self.text = text.replace(ISOLATE, "").replace(END_ISOLATE, "")
        self.where, self.at = where, 0

    def fail(self, problem: str, at: int | None = None) -> NoReturn:
        """Raise an error that shows the text, with a caret under the place."""
        self.at = self.at if at is None else at
        self.take("")
        start = max(self.at - 200, 0)
        caret = " " * len(printable(self.text[start : self.at])) + "^"
        shown = printable(self.text[start : self.at + 200])
        raise RulegenError(f"{self.where}: {problem}\n  {shown}\n  {caret}")

    def take(self, pattern: str) -> re.Match[str] | None:
        """Skip any spaces, and read the pattern if it stands next."""
        self.at += len(self.text[self.at :]) - len(self.text[self.at :].lstrip())
        if match := re.compile(pattern, re.IGNORECASE).match(self.text, self.at):
            self.at = match.end()
        return match

    def need(self, pattern: str, what: str) -> str:
        return (self.take(pattern) or self.fail(f"expected {what} here."))[0]

    def words(self, end: re.Pattern[str] = VALUE_END) -> str:
        """Read a value in quotes, or else up to the first `end` outside brackets."""
        self.take("")
        start = self.at
        if match := self.take(QUOTED):
            quote = match[0][0]
            text = match[0][1:-1].replace(quote * 2, quote)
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
        """Start a new expression, whose size is counted as it is read."""
        self._depth = self._operators = 0

    def formula(self) -> Formula:
        """Read all the rest of the text as one formula."""
        start, parsed = self.at, self.arithmetic()
        test = self.text_test(parsed, start)
        if test and not test[1]:
            self.fail(
                "derive this test without the negation. Rules can use it both when it is true and"
                " when it is false.",
                start,
            )
        self.need("$", "+, -, *, / or the end")
        return self.checked(test[0] if test else parsed, start)

    def checked(self, parsed: Operand, start: int) -> Formula:
        """Refuse what uses no column, or is over the limits now that names are written out."""
        if not (isinstance(parsed, Formula) and parsed.sources):
            self.fail(
                "this derives nothing from a column. Write a formula such as amount / usual, or"
                " hour(placed).",
                start,
            )
        shape = parsed.spell(lambda *_: "", lambda part: part.operator.written)
        self._within_limits(len(list(parsed.parts())), max(bracket_depths(shape)))
        return parsed

    def _within_limits(self, operators: int, depth: int) -> None:
        if operators > limits.FORMULA_OPERATORS:
            self.fail(f"over the limit of {limits.FORMULA_OPERATORS} operators. Shorten it.")
        if depth > limits.FORMULA_NESTING:
            self.fail(f"brackets nest past the limit of {limits.FORMULA_NESTING}. Shorten it.")

    def text_test(self, subject: Operand, start: int) -> tuple[Formula, bool] | None:
        """Read any test such as `contains x`. Return its formula, and whether it must be true."""
        for key, operator in OPERATORS.items():
            for written, wanted in ((operator.written, True), (operator.negated, False)):
                words = written.format("", "").split()
                if operator.negated and self.take(r"\s+".join(words) + r"\b"):
                    operands = [(subject, start)]
                    if "piece" in operator.takes:
                        operands.append((self._piece(operator.takes[0] == "exact"), self.at))
                    return self.applied([key], operands), wanted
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
        start, parsed = self.at, self.arithmetic(binding + 1)
        while keys := self._sign(binding):
            at = self.at
            parsed = self.applied(keys, [(parsed, start), (self.arithmetic(binding + 1), at)])
        return parsed

    def _sign(self, binding: int) -> list[str]:
        """Read a sign that binds so tightly, and return the operators that it may stand for."""
        for sign, pattern in SIGNS.items():
            keys = [
                key
                for key, operator in OPERATORS.items()
                if operator.binding == binding and operator.written.split()[1] == sign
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
        if not (unknown := UNKNOWN_NAME.match(self.text, start)) or not unknown[0]:
            self.fail("expected a column or a number here.")
        wanted = unknown[0].strip('"')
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
        """Return the columns' names, except those that are expressions and are read as such."""
        derived = {name for name, column in self.columns.items() if column and column.formula}
        return [name for name in self.columns if name not in derived or operand(name) == name]

    def _longest_name(self) -> tuple[str | None, int]:
        """Return the column whose name stands here, and where it ends. Exact case wins a tie."""
        matches: list[tuple[int, bool, Any]] = [(self.at, True, None)]
        for name in self.names():
            forms = {operand(name)}
            if not self._saved:
                forms |= {name, word(name), f'"{name}"', f"'{name}'"}
            for form in forms - {""}:
                text = self.text[self.at : (end := self.at + len(form))]
                is_loose = not self._saved and text == text.rstrip()
                alike = text == form or (is_loose and loosely(text) == loosely(form))
                if alike and not re.fullmatch(r"\w\w", self.text[end - 1 : end + 1]):
                    matches.append((end, text == form, name))
        end, _, name = max(matches, key=lambda match: match[:2])
        return name, end

    def _kind(self, value: Operand) -> str | None:
        if isinstance(value, str):
            return column.kind if (column := self.columns[value]) else None
        return Column.derived("", value).kind if isinstance(value, Formula) else "numeric"

    def applied(self, keys: list[str], operands: list[tuple[Operand, int]]) -> Formula:
        """Apply whichever operator suits the operands, which come with their places in the text."""
        self._operators += keys != ["times"] or operands[0][0] != -1
        self._within_limits(self._operators, self._depth)
        first = self._kind(operands[0][0])
        key = next((k for k in keys if first in KINDS[OPERATORS[k].takes[0]]), keys[0])
        for (value, at), view in zip(operands, OPERATORS[key].takes):
            if view == "piece" or (kind := self._kind(value)) is None:
                continue
            if kind not in KINDS[view] or (view != "number" and not isinstance(value, str)):
                what = expression(value) if isinstance(value, Formula) else value
                wanted = (
                    "a timestamp or a time of day" if view == "clock" else EXPECTED[KINDS[view][0]]
                )
                self.fail(f"expected {wanted} here, but {quoted(what)} is {kind}.", at)
        return Formula(key, tuple(value for value, _ in operands))


def column_for(formula: Formula, columns: Mapping[str, Column | None], use: Use) -> Column:
    """Return the column that has this formula, or else a new one that is named by it."""
    for column in columns.values():
        if column and column.formula == formula:
            return column
    name = expression(formula)
    while name in columns:
        name = f"({name})"
    return Column.derived(name, formula, use)
