"""Read a cell that compares a number or a date, such as `[18..65)`, `3 or more` or `> 40%`."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import product
from typing import Any

from rulegen.errors import RulegenError, quoted
from rulegen.model.columns.column import NUMBER, SYMBOLS, Column, show
from rulegen.model.language.parser import bound_of
from rulegen.model.predicates.predicate import IsMissing, Predicate, all_of, any_of, compared
from rulegen.model.predicates.regions import Space

MISSING = ("missing", "blank", "null", "empty")
SIGN = r"<=|>=|<>|!=|=<|=>|==?|[<>≤≥≠]"
THROUGH = r"\s*(?:\.\.\.?|…|\bto\b|\bthrough\b|–|\s-\s)\s*"
CURRENCIES = SYMBOLS.replace("%", "").replace("¢", "")
AMOUNT = rf"[{CURRENCIES}]?\d[\d.,]*[%{CURRENCIES}]?"
RANGE = re.compile(rf"(?i)(?:from\s+)?(.+?){THROUGH}(.+)|({AMOUNT})\s*-\s*({AMOUNT})")
INTERVAL = re.compile(r"([\[\](])\s*([^][()]+?)\s*([\[\])])")
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
WORDS_BEFORE = {
    ">=": "at least|no less than|on or after|(?:greater|more) than or equal to",
    "<=": "at most|no more than|up to|on or before|less than or equal to",
    ">": "over|above|after|(?:greater|more|higher) than",
    "<": "under|below|before|(?:less|fewer|lower) than",
}
WORDS_AFTER = {
    ">=": "more|over|above|up|higher|greater|later|after",
    "<=": "less|fewer|under|below|lower|earlier|before",
}
AGE_WORDS_AFTER = {">=": "older", "<=": "younger"}  # of a date, they would mean the reverse


class RangeReader:
    """Its errors do not say where the cell stands."""

    def __init__(
        self,
        space: Space,
        column: Column,
        delimiter: str | None,
        numbers: Callable[[], Sequence[float]],
    ) -> None:
        """`numbers` returns the column's distinct values, which tell what a percentage means."""
        self._space, self._column = space, column
        self._delimiter, self._numbers = delimiter, numbers

    def predicate(self, cell: str) -> Predicate:
        """Read comparisons, which `and`, `or` and commas may join."""
        text = self._with_signs(cell)
        if re.fullmatch(r"\d+(,\d+){2,}", text) and not re.search(r",\d{3}$", text):
            text = text.replace(",", ", ")
        # A comma parts a list unless it is inside a number.
        parts = re.split(r"(?i)\s*(?:,\s+or\b|,(?!\d)|(?<=[\])]),|;|\bor\b)\s*", text)
        alternatives = {part: self._conjunction(part) for part in parts}
        present = [part for part in parts if part.lower() not in MISSING]
        if len(present) > 1 and any(re.match("<>|!=|≠", part) for part in present):
            raise RulegenError(f"{quoted(cell)} is unclear. Write it as in not(1, 2)")
        if re.search("[,;]", text) and not re.search(r"(?i)\bor\b", text):
            above = [alternatives[part] for part in parts if re.match("[>≥]|=>", part)]
            below = [alternatives[part] for part in parts if re.match("[<≤]|=<", part)]
            if any(self._space.normal_form(all_of(*pair)) for pair in product(above, below)):
                raise RulegenError(f"join the parts of {quoted(cell)} with 'and' or 'or'")
        return any_of(*alternatives.values())

    def _with_signs(self, text: str) -> str:
        """Rewrite the phrases that hold a comma, an `and` or an `or` which joins nothing."""
        text = re.sub(r"(?i)\bbetween\s+(\S+)\s+and\s+", r"\1..", text)
        # With brackets of one shape, as in [1, 5], this could also be a list of two.
        text = re.sub(r"(\[[^][(),;]+)[,;]([^][(),;]+[)\[])$", r"\1..\2", text, count=1)
        text = re.sub(r"^([(\]][^][(),;]+)[,;]([^][(),;]+\])$", r"\1..\2", text, count=1)
        phrases = list(WORDS_AFTER.items())
        if self._column.kind == "numeric":
            phrases += AGE_WORDS_AFTER.items()
        for sign, words in phrases:
            ending = rf"(?i)(?<!\S)(\S+)\s+(?:or|and|&)\s+(?:{words})(?=$|[,;]|\s+(?:or|and)\b)"
            text = re.sub(ending, rf"{sign} \1", text)
        for sign, words in WORDS_BEFORE.items():
            text = re.sub(rf"(?i)\b(?:{words})\s", f"{sign} ", text)
        return text

    def _conjunction(self, text: str) -> Predicate:
        predicate = all_of(*map(self._comparison, re.split(r"(?i)\s*(?:\band\b|&&?)\s*", text)))
        if not self._space.normal_form(predicate) and not NUMBER.fullmatch(text):
            raise RulegenError(f"no value is in the range {quoted(text)}. Put the lower end first")
        return predicate

    def _comparison(self, text: str) -> Predicate:
        name = self._column.name
        if text.lower() in MISSING:
            return IsMissing(name)
        if signed := re.fullmatch(rf"({SIGN})\s*(.+)", text):
            return compared(name, signed[1], self._bound(signed[2]))
        opening, inside, closing = "[", text, "]"
        if interval := INTERVAL.fullmatch(text):
            opening, inside, closing = interval.groups()
        if ends := RANGE.fullmatch(inside):
            low, high = filter(None, ends.groups())
            if high.endswith("%") and not low.endswith("%"):  # as in 10-20%
                low += "%"
            return all_of(
                compared(name, ">=" if opening == "[" else ">", self._bound(low)),
                compared(name, "<=" if closing == "]" else "<", self._bound(high)),
            )
        sign = ">=" if text.endswith("+") else "="
        return compared(name, sign, self._bound(text.removesuffix("+")))

    def _bound(self, text: str) -> Any:
        """Read a number or a day that is written plainly, or as the table spells its cells."""
        text, column = text.strip(), self._column
        if column.kind == "numeric" and text.endswith("%") and "%" not in column.spelling.symbols:
            return self._percentage(text)
        digits = self._without_currency(text)
        may_group_by_points = self._delimiter == ";" or "€" in text
        if may_group_by_points and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", digits):
            raise RulegenError(
                f"the point in {text} could be a thousands separator or a decimal point."
                " Leave it out, or add a 0 at the end"
            )
        if self._has_thousands_commas(digits, text):
            return float(digits.replace(",", ""))
        is_grouped = "." in column.spelling.thousands and re.fullmatch(r"\d{1,3}\.\d{3}", digits)
        is_plain = re.fullmatch(r"\d{4}-\d\d-\d\d", digits) or NUMBER.fullmatch(digits)
        bound = bound_of(digits, column) if is_plain and not is_grouped else None
        if (is_grouped or not is_plain) and ":" not in digits:
            with suppress(RulegenError):
                value = column.read(digits)
                bound = None if value is None else bound_of(show(value), column)
        if bound is None:
            example = "2024-03-31" if column.kind == "date" else "1500.5"
            raise RulegenError(f"cannot read {quoted(text)}. Write it as in {example}")
        return bound

    def _without_currency(self, text: str) -> str:
        """Drop a currency sign, unless the table's cells have another one."""
        signs = self._column.spelling.symbols or CURRENCIES
        if self._column.kind != "numeric":
            return text
        return re.sub(rf"^([+-]?)[{signs}]\s*|\s*[{signs}]$", r"\1", text, count=1)

    def _has_thousands_commas(self, digits: str, text: str) -> bool:
        """Whether the commas surely part thousands. A bare 1,500 could be one and a half."""
        if self._column.kind != "numeric" or not GROUPED.fullmatch(digits):
            return False
        if "." in digits:
            return True
        has_decimal_commas = self._column.spelling.decimal == "," or self._delimiter == ";"
        return not has_decimal_commas and bool(re.search("[$£¥₹]|,000", text))

    def _percentage(self, text: str) -> float:
        """Read 40% as 0.4 in a column of fractions, and as 40 in a column of percentages."""
        percent = self._bound(text[:-1].replace("%", "?"))
        fraction = float(Decimal(show(percent)) / 100)
        sizes = sorted(map(abs, self._numbers()))
        formula = self._column.formula
        is_ratio = formula and formula.operator.written == "{0} / {1}" and len(formula.sources) == 2
        if (sizes and sizes[-1] <= 1) or (formula and is_ratio and len(list(formula.parts())) == 1):
            return fraction
        if sizes and sizes[len(sizes) // 2] > 5 and sizes[-1] <= 100:
            return float(percent)
        raise RulegenError(
            f"the column's values do not show whether {text} is {show(fraction)} or"
            f" {show(percent)}. Write the one that you mean"
        )
