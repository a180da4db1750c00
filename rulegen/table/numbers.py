"""How a column of text writes its numbers."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from rulegen.errors import RulegenError, note, quoted
from rulegen.formats.raw import Array
from rulegen.model.columns.column import (
    DASHES,
    INFINITY,
    NUMBER,
    SYMBOLS,
    THOUSANDS,
    Column,
    Spelling,
)
from rulegen.table.cells import Cells

SPACE = r"[ \x{a0}\x{202f}]?"
POINT_CURRENCIES = "$£¥￥₹₩₪฿"  # whose countries write thousands with a comma


def _pattern(decimal: str, symbol: str, groups: str | None = None, accounting: bool = False) -> str:
    groups = THOUSANDS.replace(decimal, "") if groups is None else groups
    lakhs = r"|[1-9]\d?(,\d\d)+,\d{3}" if "," in groups else ""
    whole = rf"(\d+|[1-9]\d{{0,2}}([{groups}]\d{{3}})+{lakhs})" if groups else r"\d+"
    body = rf"({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?"
    infinity = f"|^{INFINITY.pattern}$"
    sign = f"{SPACE}[{symbol}]?{SPACE}" if symbol else ""
    if accounting:
        infinity += rf"|^{sign}(\({sign}{body}{sign}\)|[{''.join(DASHES)}]){sign}$"
    if symbol == "%":  # 5% beside 0.05 may or may not be the same number
        return rf"^([+−-]?{body}{SPACE}%|0)$" + infinity
    return rf"^([+−-]?{sign}|{sign}[+−-]){body}{sign}$" + infinity


@dataclass(frozen=True)
class Numbers:
    """Which of a column's cells are numbers, under each decimal mark that suits it best."""

    cells: Cells
    fits: Array
    decimals: str  # the marks that read as many cells as any
    symbol: str = ""
    plain: bool = False
    accounting: bool = False

    @classmethod
    def of(cls, cells: Cells) -> "Numbers":
        bare = cells.bare_numbers is not None and len(cells.texts)
        if bare or cells.all_match(f"^{NUMBER.pattern}$"):
            both = cells.all_match(_pattern(",", ""))
            return cls(cells, cells.present[cells.present], ".," if both else ".", plain=True)
        if not cells.matches(f"\\d|{INFINITY.pattern}").any():
            return cls(cells, np.zeros(len(cells.texts), dtype=bool), ".,")
        symbol = ""
        if (marked := cells.matches(f"[{SYMBOLS}]")).any():
            found = "".join(cells.texts.filter(marked).to_pylist())
            symbol = max(SYMBOLS, key=found.count)
        # A dash alone could as well be a blank, and (3) beside 3 a remark.
        dash, sign = f"[{''.join(DASHES)}]", f"[{SYMBOLS}]"
        signs = cells.matches(rf"^\W*\(.*\d.*\)|^({sign} *{dash}|{dash} *{sign})$")
        accounting = bool(signs.any() and not cells.matches(r"^\W*[−-]\W*\d").any())
        fits = {mark: cells.matches(_pattern(mark, symbol, None, accounting)) for mark in ".,"}
        most = max(mask.sum() for mask in fits.values())
        best = "".join(decimal for decimal, mask in fits.items() if mask.sum() == most)
        return cls(cells, fits[best[0]], best, symbol, accounting=accounting)

    @property
    def evidence(self) -> str:
        """The decimal mark that this column proves the file to use, if any."""
        return self.decimals if len(self.decimals) == 1 and self.fits.all() else ""

    def column(self, column: Column, usual: str | None) -> Column:
        """Record the format. `usual` is the file's decimal mark, where that is known."""
        cells, decimal = self.cells, self.decimals[0]
        if len(self.decimals) == 2 and (unclear := cells.matches("[.,]") & self.fits).any():
            if not usual and self._commas_group_money(unclear):
                where, text = cells.example(unclear)
                note(
                    f"{where}: the comma in {quoted(text)} marks thousands. --decimal , overrides."
                )
            elif not usual and (not self.plain or self._points_may_group(unclear)):
                where, text = cells.example(unclear)
                raise RulegenError(
                    f"{where}: {quoted(text)} in {quoted(cells.name)} may have a decimal mark or "
                    "a thousands separator. Say which with --decimal . or --decimal ,"
                )
            decimal = usual or "."
        if self.plain and decimal == ".":
            return column
        inside = pc.unique(pc.replace_substring_regex(cells.texts, r"^\D+|\D+$|\d", ""))
        marks = set("".join(inside.to_pylist())) - {decimal}
        thousands = "".join(mark for mark in THOUSANDS if mark in marks)
        infinite = cells.texts.filter(cells.matches(f"^{INFINITY.pattern}$")).to_pylist()
        words = tuple(sorted({text.lstrip("+−-") for text in infinite}))
        if self.accounting:
            where, text = cells.example(cells.matches(r"\(|^\D*$"))
            note(
                f"{where}: {quoted(text)} is read as in accounts: brackets are minus, a dash is 0."
            )
        return column.spelt(
            accounting=self.accounting,
            decimal=decimal,
            thousands=thousands,
            symbols=self.symbol,
            unclean=words,
        )

    def _commas_group_money(self, unclear: Array) -> bool:
        """Where the currency sign leads, as in $31,000, the decimal mark is a point."""
        signs = POINT_CURRENCIES if self.cells.raw.delimiter == ";" else SYMBOLS.replace("%", "")
        money = self.cells.matches(rf"^[(+−-]?[{signs}]{SPACE}[(+−-]?\d+,\d{{3}}\)?$")
        return bool(money[unclear].all())

    def unread_by(self, spelling: Spelling) -> Array:
        """Which cells are not written in this spelling. A sign may be left out."""
        if self.plain and spelling.decimal == ".":
            return ~self.fits
        patterns = (
            _pattern(spelling.decimal, s, spelling.thousands, spelling.accounting)
            for s in ("", *spelling.symbols)
        )
        return ~self.cells.matches("|".join(patterns))

    def _points_may_group(self, dotted: Array) -> bool:
        """Semicolons go with decimal commas, and nobody writes decimals as 950 beside 1.000."""
        bare = self.cells.matches("[1-9]") & ~dotted
        padded = self.cells.matches("0$") & dotted
        return self.cells.raw.delimiter == ";" or bool(bare.any() and padded.any())


def shared_unit(cells: Cells) -> str | None:
    """The unit, where every cell is a number followed by the same one."""
    found = re.fullmatch(r"[-+]?[\d.,]+\s*([^\d\s.,]{1,12})", cells.texts[0].as_py())
    if not found:
        return None
    return found[1] if cells.all_match(rf"^[-+]?[\d.,]+\s*\Q{found[1]}\E$") else None
