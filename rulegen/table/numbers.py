"""Infer the format in which a column of text writes its numbers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from rulegen.errors import RulegenError, quoted
from rulegen.formats.raw import Array
from rulegen.interface import option_name
from rulegen.model.columns.column import (
    DASHES,
    INFINITY,
    NUMBER,
    SYMBOLS,
    THOUSANDS,
    Column,
    Spelling,
)
from rulegen.table.account import ColumnWarning, warn_of_column
from rulegen.table.cells import DistinctCells

SPACE = r"[ \x{a0}\x{202f}]?"
POINT_CURRENCIES = "$£¥￥₹₩₪฿"  # whose countries write thousands with a comma


def _pattern(decimal: str, symbol: str, groups: str | None = None, accounting: bool = False) -> str:
    """Return a regular expression for numbers in this format. `groups` separate thousands."""
    groups = THOUSANDS.replace(decimal, "") if groups is None else groups
    lakhs = r"|[1-9]\d?(,\d\d)+,\d{3}" if "," in groups else ""
    whole = rf"(\d+|[1-9]\d{{0,2}}([{groups}]\d{{3}})+{lakhs})" if groups else r"\d+"
    body = rf"({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?"
    other_forms = f"|^{INFINITY.pattern}$"
    sign = f"{SPACE}[{symbol}]?{SPACE}" if symbol else ""
    if accounting:
        other_forms += rf"|^{sign}(\({sign}{body}{sign}\)|[{''.join(DASHES)}]){sign}$"
    if symbol == "%":  # 5% beside 0.05 may or may not be the same number
        return rf"^([+−-]?{body}{SPACE}%|0)$" + other_forms
    return rf"^([+−-]?{sign}|{sign}[+−-]){body}{sign}$" + other_forms


def proves_decimal_point(texts: Iterable[str]) -> bool:
    """Whether any of these plain numbers has a point that cannot mark thousands."""
    with_decimal_comma = re.compile(_pattern(",", ""))
    return any("." in text and not with_decimal_comma.match(text) for text in texts)


@dataclass(frozen=True)
class Numbers:
    """Which of a column's cells are numbers, and in what format."""

    cells: DistinctCells
    fits: Array  # marks the present cells that are numbers
    decimals: str  # the decimal mark that reads the most cells, or both in a tie
    symbol: str = ""  # the commonest currency or percent sign
    plain: bool = False  # every cell is a number as programs write them
    accounting: bool = False  # negative numbers are in brackets, and 0 is a dash

    @classmethod
    def of(cls, cells: DistinctCells) -> "Numbers":
        """Try both decimal marks, with the commonest symbol, and keep what reads the most cells."""
        bare = cells.bare_numbers is not None and len(cells.texts)
        if bare or cells.all_match(f"^{NUMBER.pattern}$"):
            both = cells.all_match(_pattern(",", ""))
            return cls(cells, cells.present[cells.present], ".," if both else ".", plain=True)
        # No number has a letter before its first digit.
        if not cells.matches(rf"^[^A-Za-z]*\d|{INFINITY.pattern}").any():
            return cls(cells, np.zeros(len(cells.texts), dtype=bool), ".,")
        symbol = ""
        if (marked := cells.matches(f"[{SYMBOLS}]")).any():
            marked_text = "".join(cells.texts.filter(marked).to_pylist())
            symbol = max(SYMBOLS, key=marked_text.count)
        # A dash alone could as well be a blank, and (3) beside 3 a remark.
        dash, sign = f"[{''.join(DASHES)}]", f"[{SYMBOLS}]"
        signs = cells.matches(rf"^\W*\(.*\d.*\)|^({sign} *{dash}|{dash} *{sign})$")
        accounting = bool(signs.any() and not cells.matches(r"^\W*[−-]\W*\d").any())
        fits = {mark: cells.matches(_pattern(mark, symbol, None, accounting)) for mark in ".,"}
        most = max(mask.sum() for mask in fits.values())
        best = "".join(decimal for decimal, mask in fits.items() if mask.sum() == most)
        return cls(cells, fits[best[0]], best, symbol, accounting=accounting)

    @property
    def proven_decimal(self) -> str:
        """The decimal mark that this column proves the file to use, if any."""
        return self.decimals if len(self.decimals) == 1 and self.fits.all() else ""

    def column(self, column: Column, file_decimal: str | None) -> Column:
        """Return the column with its number format. The file's decimal mark settles `1,234`."""
        cells, decimal = self.cells, self.decimals[0]
        if len(self.decimals) == 2 and (ambiguous := cells.matches("[.,]") & self.fits).any():
            point, comma = option_name("decimal", "."), option_name("decimal", ",")
            if not file_decimal and self._commas_group_money(ambiguous):
                where, text = cells.example(ambiguous)
                problem = f"{where}: the comma in {quoted(text)} marks thousands."
                advice = f"If it is a decimal comma, add {comma} to read it that way."
                warn_of_column(ColumnWarning(cells.name, "commas in amounts", problem, advice))
            elif not file_decimal and (not self.plain or self._points_may_group(ambiguous)):
                raise RulegenError(
                    f"{cells.cite(ambiguous)} in {quoted(cells.name)} may have a decimal mark or "
                    f"a thousands separator. Add {point} if the decimal mark is a point, or"
                    f" {comma} if it is a comma.",
                    "decimal",
                )
            decimal = file_decimal or "."
        if self.plain and decimal == ".":
            return column
        inside = pc.unique(pc.replace_substring_regex(cells.texts, r"^\D+|\D+$|\d", ""))
        marks = set("".join(inside.to_pylist())) - {decimal}
        thousands = "".join(mark for mark in THOUSANDS if mark in marks)
        infinite = cells.texts.filter(cells.matches(f"^{INFINITY.pattern}$")).to_pylist()
        words = tuple(sorted({text.lstrip("+−-") for text in infinite}))
        if self.accounting:
            example = cells.cite(cells.matches(r"\(|^\D*$"))
            problem = f"{example} is in accounting format."
            advice = "A number in brackets is read as negative, and a dash as 0."
            warn_of_column(ColumnWarning(cells.name, "accounting formats", problem, advice))
        return column.with_spelling(
            accounting=self.accounting,
            decimal=decimal,
            thousands=thousands,
            symbols=self.symbol,
            unclean=words,
        )

    def _commas_group_money(self, ambiguous: Array) -> bool:
        """Whether all these cells look like $31,000, where a comma can only mark thousands."""
        signs = POINT_CURRENCIES if self.cells.raw.delimiter == ";" else SYMBOLS.replace("%", "")
        money = self.cells.matches(rf"^[(+−-]?[{signs}]{SPACE}[(+−-]?\d+,\d{{3}}\)?$")
        return bool(money[ambiguous].all())

    def unread_by(self, spelling: Spelling) -> Array:
        """Mark the cells that are not in this format. A currency or percent sign may be absent."""
        if self.plain and spelling.decimal == ".":
            return ~self.fits
        patterns = (
            _pattern(spelling.decimal, s, spelling.thousands, spelling.accounting)
            for s in ("", *spelling.symbols)
        )
        return ~self.cells.matches("|".join(patterns))

    def _points_may_group(self, dotted: Array) -> bool:
        """Whether a point may mark thousands: the file has semicolons, or 950 beside 1.000."""
        bare = self.cells.matches("[1-9]") & ~dotted
        padded = self.cells.matches("0$") & dotted
        return self.cells.raw.delimiter == ";" or bool(bare.any() and padded.any())


def shared_unit(cells: DistinctCells) -> str | None:
    """Return the unit, if every cell is a number followed by the same one."""
    match = re.fullmatch(r"[-+]?[\d.,]+\s*([^\d\s.,]{1,12})", cells.texts[0].as_py())
    if not match:
        return None
    return match[1] if cells.all_match(rf"^[-+]?[\d.,]+\s*\Q{match[1]}\E$") else None
