"""Rules as the formulas of one row of a spreadsheet."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from xlsxwriter.utility import xl_col_to_name

from rulegen.emit.accents import compared_texts, compositions
from rulegen.emit.records import PADDING, RecordWriter
from rulegen.errors import RulegenError
from rulegen.model.columns.column import BLANKS, NO_VALUE, Column, show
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

    def _substituted(self, text: str, replacements: Mapping[str, str], title: str) -> str:
        """Make the replacements in turn, in as many working cells as their depth needs."""
        for count, (old, new) in enumerate(replacements.items()):
            if count and count % DEEPEST == 0:
                text = self.define(f"{title}, part {count // DEEPEST}", "nominal", text)
            text = f"SUBSTITUTE({text},{self.text(old)},{self.text(new)})"
        return text

    def _spaced(self, column: Column, cell: str) -> str:
        """Bind the cell's text with each kind of space made a plain one, as TRIM knows no other."""
        title, spaces = f"{column.name}, plain spaces", dict.fromkeys(PADDING.replace(" ", ""), " ")
        key = column.name, "spaced"
        return self._bind(key, title, "nominal", lambda: self._substituted(cell, spaces, title))

    def _read_text(self, column: Column) -> str:
        cell = self.cells[column.name]
        cell = f'IF(ISNA({cell}),"#N/A",{cell}&"")'
        spaced = self._spaced(column, cell)
        # TRIM would also merge the spaces inside, so cut at the first and last letter.
        last = f"RIGHT(TRIM({spaced}))"
        times = f'(LEN({spaced})-LEN(SUBSTITUTE({spaced},{last},"")))/LEN({last})'
        end = f"FIND(CHAR(1),SUBSTITUTE({spaced},{last},CHAR(1),{times}))+LEN({last})-1"
        inner = f"MID(LEFT({cell},{end}),FIND(LEFT(TRIM({spaced})),{spaced}),LEN({spaced}))"
        trimmed = f'IF(EXACT(TRIM({spaced}),{spaced}),{cell},IF(TRIM({spaced})="","",{inner}))'
        title = f"{column.name}, trimmed"
        accents = compositions(compared_texts(column, self.rule_set))
        text = self.define(title, "nominal", self._substituted(trimmed, accents, title))
        return f'IF({self._equals_any(text, [*BLANKS, *column.spelling.missing])},"",{text})'

    def _read_typed(self, column: Column, pattern: str) -> str:
        """Put the cell into a pattern such as INT({}), unless it is blank, an error or a marker."""
        cell, spelling = self.cells[column.name], column.spelling
        spaced = self._spaced(column, f'IF(ISERROR({cell}),"",{cell}&"")')
        text = f"TRIM({spaced})"
        blanks = [self._equals_any(f"UPPER({text})", NO_VALUE)]
        if spelling.missing:
            markers = [" ".join(marker.split()) for marker in spelling.missing]
            blanks.append(self._equals_any(text, markers))
        value = pattern.format(f"IF(ISTEXT({cell}),{text},{cell})")
        if column.kind == "numeric" and spelling.missing_numbers:
            codes = [f"{value}={self.number(code)}" for code in spelling.missing_numbers]
            value = f'IF({self.any_of(codes)},"",{value})'
        return f'IF({self.any_of(blanks)},"",{value})'

    def read(self, column: Column) -> str:
        if column.kind == "nominal":
            return self._read_text(column)
        patterns = {"numeric": "{}+0", "date": "INT({})", "boolean": "IF({},1,0)"}
        return self._read_typed(column, patterns[column.kind])

    def hour(self, column: Column) -> str:
        return self._read_typed(column, "HOUR({})")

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
