"""Read the clauses of a decision table, as people type it or as rulegen writes it."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import cache

from rulegen.errors import RulegenError, note, quoted, suggest
from rulegen.formats.raw import RawTable
from rulegen.interface import option_name
from rulegen.learner.data.dataset import MemoryDataset
from rulegen.model import limits
from rulegen.model.columns.column import (
    BOOLEANS,
    NUMBER,
    Column,
    Label,
    as_text,
    loosely,
    matching,
    show,
)
from rulegen.model.language.notation import FormulaParser, column_for, unescaped
from rulegen.model.outcomes.classes import same_number
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.predicate import all_of
from rulegen.model.predicates.regions import NormalForm, Space, TooManyRules
from rulegen.policy.clause import Clause
from rulegen.policy.headings import INPUT_MARK, Headings, Role
from rulegen.policy.problems import Problems
from rulegen.policy.shorthand import ANY, ANY_WORDS, CellReader

CATCH_ALL = ("otherwise", "else", "default", "all other cases", "all others", "anything else")
LONGEST_NAME = 60  # a longer description is a note
RANGE_END = re.compile(r"(?i)(?:min|max)(?:imum)?[\s_.]+(.+)")
RULE_ID = re.compile(r"(?i)[a-z#]{0,4} ?\d*[a-z.]*")


def _text(cell: object) -> str:
    """Return the cell without the apostrophe that keeps a spreadsheet from running it."""
    return re.sub(r"""(^|(?<=;))'(?=[\s"]*[=+\-@＝＋－＠])|^'(?=\d[-/\d]*$)""", "", as_text(cell))


def _has_markdown_separator(columns: list[list[str]]) -> bool:
    """Whether the first row is the line of dashes under a Markdown table's headings."""
    first_row = "".join(cells[0] for cells in columns if cells)
    return "---" in first_row and set(first_row) <= set("-:")


class SheetPolicy:
    def __init__(self, sheet: RawTable, target: str, data: RawTable, default: Label | None) -> None:
        if len(sheet) > limits.POLICY_RULES + 1:
            raise RulegenError(f"{sheet.name} is over the limit of {limits.POLICY_RULES:,} rules.")
        self.sheet, self._default, self._problems = sheet, default, Problems(sheet.name)
        self._names = [name for name in data.names if name != target]
        self.headings = [
            text if matching(text, self._names) else INPUT_MARK.sub("", text)
            for text in map(_text, sheet.names)
        ]
        self.cells = [list(map(_text, cells.to_pylist())) for _, cells in sheet.originals]
        if sheet.delimiter == "|" and _has_markdown_separator(self.cells):
            raise RulegenError(f"{sheet.name} is a Markdown table. Save it as CSV or a workbook.")
        self._is_listing = self.headings[:2] == ["rule", "order"]  # as the csv target writes it
        headings = Headings(sheet.name, self.headings, self.cells, data)
        self.roles = headings.roles(target, self._is_listing)
        tested = (self.headings[j] for j, role in enumerate(self.roles) if role == "test")
        self.inputs = list(dict.fromkeys(name for text in tested for name in self._named_in(text)))

    def _named_in(self, heading: str) -> list[str]:
        """Return the input that a heading names, or those that its expression may use."""
        inside = (name for name in self._names if loosely(name) in loosely(unescaped(heading)))
        return matching(heading, self._names) or list(inside)

    def clauses(self, dataset: MemoryDataset, space: Space) -> list[Clause]:
        """Return a clause for each row, in order. `space` gains the derived values."""
        for name, column in space.column.items():
            space.column[name] = replace(column, seen=dataset.seen(name))
        self._space, self._outcome = space, dataset.outcome
        self._tests = [j for j in self._places("test") if any(self.cells[j])]
        self._readers: dict[int, CellReader] = {}
        for j in self._tests:
            with self._problems.collecting():
                self._readers[j] = self._reader(self._column(self.headings[j]), dataset)
        ids = [cell for j in self._places("id") for cell in self.cells[j]]
        self._ids_are_names = not all(map(RULE_ID.fullmatch, ids))
        texts = self.cells[self._places("then")[0]]
        default = "" if self._default is None else show(self._default)
        *answers, default_answer = self._answers([*texts, default])
        clauses = []
        rows = self._in_order()
        for row in rows:
            alternatives = self._alternatives(row)
            if not texts[row]:
                self._report(row, "this rule has no answer. Give it one.")
            origin = f"{self.sheet.unit} {self.sheet.lines[row]}"
            clauses.append(Clause(alternatives, answers[row], origin, *self._name_and_note(row)))
        clauses = self._with_default(clauses, rows, default_answer)
        self._problems.raise_if_any()
        return clauses

    def _places(self, role: Role) -> list[int]:
        return [j for j, other in enumerate(self.roles) if other == role]

    def _report(self, row: int, problem: str) -> None:
        self._problems.add(RulegenError(f"{self.sheet.where(row)}: {problem}"))

    def _reader(self, column: Column, dataset: MemoryDataset) -> CellReader:
        @cache
        def numbers() -> list[float]:
            table = (dataset.with_columns([column]) if column.formula else dataset).table
            return list(table.feature[column.name].values)

        return CellReader(self._space, column, self.sheet.delimiter, numbers)

    def _alternatives(self, row: int) -> NormalForm:
        """Return the row's conditions. If it has a problem, report that and return none."""
        cells = {j: self.cells[j][row] for j in self._tests if self.cells[j][row] not in ANY}
        if len(cells) == 1:
            [(j, text)] = cells.items()
            is_value = j in self._readers and self._readers[j].is_value(text)
            if text.lower() in CATCH_ALL and not is_value:
                return [()]
        predicates = {}
        try:
            for j, reader in self._readers.items():
                where = f"{self.sheet.where(row)}, {quoted(self.headings[j])}"
                with self._problems.collecting():
                    predicates[j] = reader.predicate(self.cells[j][row], where, self._is_listing)
            if not cells.keys() <= predicates.keys():
                return []
            alternatives = self._space.normal_form(all_of(*predicates.values()))
        except TooManyRules:
            self._report(
                row,
                f"this row expands to over the limit of {limits.POLICY_RULES:,} rules. Give it"
                " fewer alternatives.",
            )
            return []
        if alternatives:
            return alternatives
        # The rule stays, so that the audit can say that it never fires.
        column = self._column(self.headings[min(self._readers)])
        return [(Condition.among(column.name, ()),)]

    def _name_and_note(self, row: int) -> tuple[str, str]:
        def texts(role: Role) -> list[str]:
            return [self.cells[j][row] for j in self._places(role) if self.cells[j][row]]

        names, descriptions = texts("name"), texts("description")
        if not names and self._ids_are_names:
            names = texts("id")
        if not names and descriptions and len(descriptions[0]) <= LONGEST_NAME:
            names = [descriptions.pop(0)]
        details = [
            f"{self.headings[j]}: {self.cells[j][row]}"
            for j in self._places("detail")
            if self.cells[j][row]
        ]
        name, *other_names = names or [""]
        return name, "; ".join([*other_names, *descriptions, *texts("note"), *details])

    def _in_order(self) -> list[int]:
        rows = [row for row in range(len(self.sheet)) if any(cells[row] for cells in self.cells)]
        if not self._places("order"):
            return rows
        order = self.cells[self._places("order")[-1]]
        unordered = [row for row in rows if not NUMBER.fullmatch(order[row])]
        for row in unordered:
            self._report(row, "this rule's order must be a number.")
        return rows if unordered else sorted(rows, key=lambda row: float(order[row]))

    def _with_default(self, clauses: list[Clause], rows: list[int], answer: Label) -> list[Clause]:
        """Check that the last rule, and no other, has no conditions. Add it if it was given."""
        name, is_default = self.sheet.name, [clause.is_default for clause in clauses]
        if not any(is_default):
            if self._default is not None:
                return [*clauses, Clause([()], answer, "the given default")]
            problem = (
                f"{name}: every row needs an answer, so end it with a rule that has no conditions,"
                f" or give {option_name('default', placeholder='LABEL')}."
            )
            self._problems.add(RulegenError(problem))
            return clauses
        first = is_default.index(True)
        where = f"{name}, {clauses[first].origin}"
        # Empty cells may be a slip, but a rule that says Any is meant to take every row.
        says_any = any(self.cells[j][rows[first]].lower() in ANY_WORDS for j in self._tests)
        hides_default = bool(is_default[first + 1 :]) and not self._is_listing
        if all(is_default[first:]) and hides_default and says_any:
            note(f"{where}: every row passes this rule, so the rules after it are left out.")
        elif not all(is_default[first:]) or hides_default:
            problem = (
                "this rule has no conditions, so none below it could fire. Move it to the end."
            )
            self._problems.add(RulegenError(f"{where}: {problem}"))
        elif self._default is not None:
            note(
                f"{where}: this rule answers all other rows, so {option_name('default')} is not"
                " used."
            )
        return clauses

    def _answers(self, texts: list[str]) -> list[Label]:
        """Read the answers as classes if they all are, else as numbers if they all are."""
        texts = [
            unescaped(text) if self._is_listing and text not in self._outcome.classes else text
            for text in texts
        ]
        if not self._is_listing:  # DMN tools put all text in quotes
            texts = [re.sub(r'^"([^"]+)"$', r"\1", text) for text in texts]
        filled = [text for text in texts if text]
        classes = {
            text: label
            for text in filled
            for label in self._outcome.classes
            if _spells(text, label)
        }
        if all(text in classes for text in filled):
            return [classes.get(text, "") for text in texts]
        if self._outcome.answer_type is not str and all(map(NUMBER.fullmatch, filled)):
            return [float(text or 0) for text in texts]
        return list(texts)

    def _column(self, heading: str) -> Column:
        """Find the column that a heading names, or derive it from `a / b` or `name = a / b`."""
        columns, where = self._space.column, f"{self.sheet.name}, heading"
        for spelling in (heading, unescaped(heading)):
            if names := matching(spelling, list(columns)):
                return columns[names[0]]
        limit = RANGE_END.fullmatch(heading)
        if limit and (names := matching(limit[1], self._names)):
            raise RulegenError(
                f"{where}: {quoted(heading)} is one end of a range. Put both ends in one column"
                f" headed {quoted(names[0])}, as in 10..20 or >= 10."
            )
        if not self._named_in(heading):
            raise RulegenError(
                f"{where}: the table has no column {quoted(heading)}."
                f" {suggest(heading, self._names)} If it only describes the rules, rename it"
                f" {quoted(f'Note {heading}')} or remove it."
            )
        with suppress(RulegenError):
            formula = FormulaParser(heading, columns, where).formula()
            return self._space.add(column_for(formula, columns, "aside"))
        name, _, text = heading.partition(" = ")
        formula = FormulaParser(text or heading, columns, where).formula()
        return self._space.add(Column.derived(name, formula, "aside"))


def _spells(text: str, label: Label) -> bool:
    if isinstance(label, bool):
        return BOOLEANS.get(text.lower()) == label
    return text == show(label) or (not isinstance(label, str) and same_number(text, label))
