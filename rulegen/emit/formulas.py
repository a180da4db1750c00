"""Rules as the formulas of one row of a spreadsheet."""

from collections.abc import Sequence
from itertools import groupby

from xlsxwriter.utility import xl_col_to_name

from rulegen.emit.records import RecordWriter
from rulegen.errors import RulegenError
from rulegen.model.columns.column import BLANKS, NOT_AVAILABLE, Column, show
from rulegen.model.columns.operators import Operator
from rulegen.model.predicates.predicate import Comparison
from rulegen.model.printer import ValueSet
from rulegen.model.program import Block, Step
from rulegen.model.ruleset import RuleSet

ROW = "\0"  # stands for the number of the row
# Excel allows 8,192 characters, 64 levels and 255 arguments, and 255 characters in one text.
LONGEST, DEEPEST, MOST_ARGUMENTS, LONGEST_TEXT = 7_000, 50, 250, 120
FIRST_DAY = "1900-03-01"  # before it, spreadsheets count days differently
OUTPUTS = ("prediction", "rule_id")
BOOLEAN_CELLS: dict[object, str] = {False: "0", True: "1", None: '""'}


def _call(function: str, parts: Sequence[str]) -> str:
    """Join tests with AND or OR, in nested calls if one cannot take them all."""
    if len(parts) > MOST_ARGUMENTS:
        parts = [*parts[: MOST_ARGUMENTS - 1], _call(function, parts[MOST_ARGUMENTS - 1 :])]
    return f"{function}({','.join(parts)})" if parts[1:] else parts[0]


class Formulas(RecordWriter[str]):
    """A row has the inputs, then the outputs, and then the working. Missing is empty text."""

    def __init__(self, rule_set: RuleSet) -> None:
        self.cells = {c.name: xl_col_to_name(j) + ROW for j, c in enumerate(rule_set.inputs)}
        self.working: list[tuple[str, str]] = []  # each column's heading and formula
        super().__init__(rule_set)
        *parts, start = self.program.split(self._size, LONGEST)
        self._part_cells: list[str] = []
        for number, part in enumerate(parts, 1):
            self._part_cells.append(self.define(f"rules, part {number}", "", self._choice(part)))
        self.rule_id = self._choice(start)

    def _condition(self, step: Step) -> str:
        return self.all_of([self.code[test] for test in step.when])

    def _size(self, step: Step) -> int:
        """Return the step's length on a sheet's last row, raised so that few enough IFs fit."""
        condition = self._condition(step)
        length = len(condition) + 6 * condition.count(ROW) + len('IF(,"R1000000",)')
        if length > LONGEST:
            raise RulegenError(f"{step.title} is too long for one formula in Excel.")
        return max(length, LONGEST // DEEPEST)

    def _choice(self, block: Block) -> str:
        """Return the nested IFs that give the id of the rule that answers."""
        *tried, last = block
        branches = "".join(f"IF({self._condition(step)},{self._answer(step)}," for step in tried)
        return branches + self._answer(last) + ")" * len(tried)

    def _answer(self, step: Step) -> str:
        if step.rule:
            return f'"{step.rule.id}"'
        return self._choice(step.body) if step.part is None else self._part_cells[step.part]

    def define(self, title: str, kind: str, code: str) -> str:
        self.working.append((f"({title})", code))
        return f"{xl_col_to_name(len(self.cells) + len(OUTPUTS) + len(self.working) - 1)}{ROW}"

    def _unless_blank(self, column: Column, code: str) -> str:
        cell, markers = self.cells[column.name], [*BLANKS, *column.spelling.missing]
        markers += NOT_AVAILABLE if self.types[column.name] != "nominal" else ()
        return f'IF({self._equals_any(f"TRIM({cell})", markers)},"",{code})'

    def read(self, column: Column) -> str:
        cell = self.cells[column.name]
        if column.kind == "nominal":
            # TRIM would also merge the spaces inside, so cut at the first and last letter.
            last = f"RIGHT(TRIM({cell}))"
            times = f'(LEN({cell})-LEN(SUBSTITUTE({cell},{last},"")))/LEN({last})'
            end = f"FIND(CHAR(1),SUBSTITUTE({cell},{last},CHAR(1),{times}))+LEN({last})-1"
            inner = f"MID(LEFT({cell},{end}),FIND(LEFT(TRIM({cell})),{cell}),LEN({cell}))"
            return self._unless_blank(column, f'IF(EXACT(TRIM({cell}),{cell}),{cell}&"",{inner})')
        code = {"numeric": f"{cell}+0", "date": f"INT({cell})", "boolean": f"IF({cell},1,0)"}
        return self._unless_blank(column, code[column.kind])

    def hour(self, column: Column) -> str:
        return self._unless_blank(column, f"HOUR({self.cells[column.name]})")

    def lowercase(self, name: str) -> str:
        return f'SUBSTITUTE(LOWER(SUBSTITUTE({name},"İ","i")),"ς","σ")'

    def apply(self, operator: Operator, operands: Sequence[str]) -> str:
        code = operator.excel.format(*operands)
        if operator.negated:
            return f"IF({code},1,0)"
        if operator.names:
            code = f"CHOOSE({code},{','.join(map(self.text, operator.names))})"
        blanks = [f'{cell}=""' for cell in operands if cell.endswith(ROW) or cell == '""']
        return f'IF({_call("OR", blanks)},"",{code})' if blanks else code

    def text(self, value: str) -> str:
        parts = []
        for is_plain, letters in groupby(value, str.isprintable):
            run = "".join(letters)
            pieces = (run[j : j + LONGEST_TEXT] for j in range(0, len(run), LONGEST_TEXT))
            quoted = ['"' + piece.replace('"', '""') + '"' for piece in pieces]
            parts += quoted if is_plain else [f"_xlfn.UNICHAR({ord(c)})" for c in run]
        return "&".join(parts) or '""'

    def number(self, value: float | None) -> str:
        if value and not 1e-307 < abs(value) < 1e308:
            raise RulegenError(f"Excel cannot hold the number {show(value)}.")
        return '""' if value is None else show(value).upper()

    def day(self, value: str) -> str:
        if value < FIRST_DAY:
            raise RulegenError(f"Excel cannot hold the day {value}: its dates start in 1900.")
        return "DATE({},{},{})".format(*map(int, value.split("-")))

    def needs_guard(self, column: Column) -> bool:
        return True  # empty text is above every number

    def is_missing(self, column: Column, negated: bool) -> str:
        return self.variable(column) + ('<>""' if negated else '=""')

    def comparisons(self, column: Column, bounds: Sequence[Comparison]) -> list[str]:
        return [f"{self.variable(column)}{test.sign}{self.bound(test)}" for test in bounds]

    def among(self, column: Column, test: ValueSet) -> str:
        name = self.variable(column)
        if column.kind == "boolean":
            passing = filter(test.passes, column.domain)
            return self.any_of([f"{name}={BOOLEAN_CELLS[value]}" for value in passing])
        code = self._equals_any(name, [value or "" for value in test.values])
        return f"NOT({code})" if test.negated else code

    def _equals_any(self, name: str, texts: Sequence[str]) -> str:
        return self.any_of([f"EXACT({name},{self.text(text)})" for text in texts])

    def all_of(self, parts: Sequence[str]) -> str:
        return _call("AND", parts or ["TRUE"])

    def any_of(self, parts: Sequence[str]) -> str:
        return _call("OR", parts or ["FALSE"])
