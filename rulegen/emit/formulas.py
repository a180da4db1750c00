"""Rules as the formulas of one row of a spreadsheet."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from xlsxwriter.utility import xl_col_to_name

from rulegen.emit.records import RecordWriter
from rulegen.errors import RulegenError
from rulegen.model.columns.column import BLANKS, NOT_AVAILABLE, Column, show
from rulegen.model.columns.formulas import Formula
from rulegen.model.ruleset import RuleSet

ROW = "\0"  # stands for the number of the row
# Excel allows 8,192 characters, 64 levels and 255 arguments, and 255 characters in one text.
LONGEST, DEEPEST, MOST_ARGUMENTS, LONGEST_TEXT = 7_000, 50, 250, 120
FIRST_DAY = "1900-03-01"  # before it, spreadsheets count days differently
OUTPUTS = ("prediction", "rule_id")


def _call(function: str, parts: Sequence[str]) -> str:
    """AND or OR."""
    if len(parts) > MOST_ARGUMENTS:
        parts = [*parts[: MOST_ARGUMENTS - 1], _call(function, parts[MOST_ARGUMENTS - 1 :])]
    return f"{function}({','.join(parts)})" if parts[1:] else parts[0]


class Formulas(RecordWriter):
    """The inputs come first, then the outputs, and then the working. Missing is empty text."""

    def __init__(self, rule_set: RuleSet) -> None:
        super().__init__(rule_set)
        self.cells = {c.name: xl_col_to_name(j) + ROW for j, c in enumerate(rule_set.inputs)}
        self.working: list[tuple[str, str]] = []  # each column's heading and formula
        self.write()
        self.rule_id = self._first_match()

    def _first_match(self) -> str:
        """Each column tries as many rules as fit one formula, unless an earlier one has matched."""
        *tried, (last, _) = self.tests
        branches = [(rule.id, f'IF({_call("AND", tests)},"{rule.id}",') for rule, tests in tried]
        chain: list[tuple[str, str]] = []
        found = ""

        def formula(otherwise: str) -> str:
            own = "".join(text for _, text in chain) + otherwise + ")" * len(chain)
            return f'IF({found}<>"",{found},{own})' if found else own

        for rule_id, text in branches:
            if _length(text) > LONGEST:
                raise RulegenError(f"{rule_id} is too long for one formula in Excel.")
            if len(chain) == DEEPEST or _length(formula("") + text) > LONGEST:
                found, chain = (
                    self.define(f"{chain[0][0]} to {chain[-1][0]}", "", formula('""')),
                    [],
                )
            chain.append((rule_id, text))
        return formula(f'"{last.id}"')

    def define(self, title: str, kind: str, code: str) -> str:
        self.working.append((f"({title})", code))
        return f"{xl_col_to_name(len(self.cells) + len(OUTPUTS) + len(self.working) - 1)}{ROW}"

    def _unless_blank(self, column: Column, code: str) -> str:
        cell, markers = self.cells[column.name], [*BLANKS, *column.spelling.missing]
        markers += NOT_AVAILABLE if self.types[column.name] != "nominal" else ()
        return f'IF({self.among(f"TRIM({cell})", list(map(self.text, markers)), True)},"",{code})'

    def read(self, column: Column) -> str:
        cell = self.cells[column.name]
        if column.kind == "nominal":
            # TRIM would also merge the spaces inside, so the last letter is sought.
            last = f"RIGHT(TRIM({cell}))"
            times = f'(LEN({cell})-LEN(SUBSTITUTE({cell},{last},"")))/LEN({last})'
            end = f"FIND(CHAR(1),SUBSTITUTE({cell},{last},CHAR(1),{times}))+LEN({last})-1"
            inner = f"MID(LEFT({cell},{end}),FIND(LEFT(TRIM({cell})),{cell}),LEN({cell}))"
            return self._unless_blank(column, f'IF(EXACT(TRIM({cell}),{cell}),{cell}&"",{inner})')
        code = {"numeric": f"{cell}+0", "date": f"INT({cell})", "boolean": f"IF({cell},1,0)"}
        return self._unless_blank(column, code[column.kind])

    def hour(self, column: Column) -> str:
        return self._unless_blank(column, f"HOUR({self.cells[column.name]})")

    def lower(self, name: str) -> str:
        return f'SUBSTITUTE(LOWER(SUBSTITUTE({name},"İ","i")),"ς","σ")'

    def apply(self, formula: Formula, operands: Sequence[str]) -> str:
        operator, code = formula.operator, formula.operator.excel.format(*operands)
        if operator.negated:
            return f"IF({code},1,0)"
        if operator.names:
            code = f"CHOOSE({code},{','.join(map(self.text, operator.names))})"
        blanks = [f'{own}=""' for own in operands if own.endswith(ROW) or own == '""']
        return f'IF({_call("OR", blanks)},"",{code})' if blanks else code

    def text(self, value: str) -> str:
        parts = []
        for is_plain, letters in groupby(value, str.isprintable):
            own = "".join(letters)
            pieces = (own[j : j + LONGEST_TEXT] for j in range(0, len(own), LONGEST_TEXT))
            quoted = ['"' + piece.replace('"', '""') + '"' for piece in pieces]
            parts += quoted if is_plain else [f"_xlfn.UNICHAR({ord(c)})" for c in own]
        return "&".join(parts) or '""'

    def number(self, value: float | None) -> str:
        if value and not 1e-307 < abs(value) < 1e308:
            raise RulegenError(f"Excel cannot hold the number {show(value)}.")
        return '""' if value is None else show(value).upper()

    def day(self, value: str) -> str:
        if value < FIRST_DAY:
            raise RulegenError(f"Excel cannot hold the day {value}: its dates start in 1900.")
        return "DATE({},{},{})".format(*map(int, value.split("-")))

    def is_missing(self, name: str, wanted: bool) -> str:
        return f'{name}{"=" if wanted else "<>"}""'

    def within(self, name: str, bounds: Sequence[tuple[str, str]], or_missing: bool) -> str:
        """Empty text is above every number, so it is asked for first."""
        tests = [f"{name}{sign}{end}" for sign, end in bounds]
        if or_missing:
            return f"OR({self.is_missing(name, True)},{_call('AND', tests)})"
        return _call("AND", [self.is_missing(name, False), *tests])

    def among(self, name: str, texts: Sequence[str], wanted: bool) -> str:
        code = _call("OR", [f"EXACT({name},{text})" for text in texts])
        return code if wanted else f"NOT({code})"

    def among_truths(self, name: str, passing: Sequence[Any], column: Column) -> str:
        return _call("OR", [f'{name}=""' if own is None else f"{name}={own:d}" for own in passing])


def _length(formula: str) -> int:
    """On the last row of a sheet."""
    return len(formula) + 6 * formula.count(ROW)
