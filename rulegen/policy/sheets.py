"""Read the clauses of a decision table, as people type it or as rulegen writes it."""

import re
from contextlib import suppress
from dataclasses import replace

from rulegen.errors import RulegenError, quoted, suggest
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
from rulegen.model.predicates.predicate import Predicate, all_of
from rulegen.model.predicates.regions import Space, TooManyRules
from rulegen.policy.clause import Clause
from rulegen.policy.shorthand import CellReader

ROLES = {"name": "name", "note": "note", "notes": "note", "comment": "note", "order": "order"}
ROLES |= dict.fromkeys(("rule", "id", "#", "no", "no."), "id")
RULE_ID = re.compile(r"(?i)[a-z#]{0,4} ?\d*[a-z.]*")


def _text(cell: object) -> str:
    """Return the cell without the apostrophe that keeps a spreadsheet from running it."""
    return re.sub(r"""(^|(?<=;))'(?=[\s"]*[=+\-@＝＋－＠])|^'(?=\d[-/\d]*$)""", "", as_text(cell))


class SheetPolicy:
    def __init__(self, sheet: RawTable, target: str, data: RawTable) -> None:
        if len(sheet) > limits.POLICY_RULES + 1:
            raise RulegenError(f"{sheet.name} is over the limit of {limits.POLICY_RULES:,} rules.")
        self.sheet, self._data = sheet, data
        self._names = [name for name in data.names if name != target]
        self.headings = [_text(name) for name in sheet.names]
        self.cells = [list(map(_text, cells.to_pylist())) for _, cells in sheet.originals]
        self._is_listing = self.headings[:2] == ["rule", "order"]  # as the csv target writes it
        self.roles = self._roles(target)
        tested = (self.headings[j] for j, role in enumerate(self.roles) if role == "test")
        self.inputs = list(dict.fromkeys(name for text in tested for name in self._named_in(text)))

    def _named_in(self, heading: str) -> list[str]:
        """Return the input that a heading names, or those that its expression may use."""
        inside = (name for name in self._names if loosely(name) in loosely(unescaped(heading)))
        return matching(heading, self._names) or list(inside)

    def _roles(self, target: str) -> list[str]:
        """Say what each column of the sheet holds: "test", "then", "ignored", or one of ROLES."""
        then = [j for j, heading in enumerate(self.headings) if loosely(heading) == "then"]
        named = [j for j, heading in enumerate(self.headings) if matching(heading, [target])]
        places = (named or then) if self._is_listing else (then or named)
        if not places:
            raise RulegenError(
                f"{self.sheet.name} has no column of answers. Head it Then, or {quoted(target)}."
                f" To learn from a table, leave out {option_name('data')}."
            )
        answer, roles = places[-1], []
        for j, heading in enumerate(self.headings):
            role, inputs = ROLES.get(loosely(heading)), matching(heading, self._names)
            if j == answer:
                roles.append("then")
            elif self._is_listing:  # whose figures follow the answer
                roles.append("test" if 2 <= j < answer else role or "ignored")
            elif not (heading or any(self.cells[j])):
                roles.append("ignored")
            elif inputs and role in ("name", "note") and role not in roles:
                roles.append("test" if self._holds_values(j, inputs[0]) else role)
            else:
                roles.append("test" if inputs else role or "test")
        return roles

    def _holds_values(self, j: int, name: str) -> bool:
        """Whether a column with a heading such as Name tests the input of that name."""
        cells = self._data.cells[name].unique().to_pylist()
        values = {as_text(cell).casefold() for cell in cells}
        parts = (part.strip() for cell in self.cells[j] for part in [cell, *cell.split(",")])
        test = re.compile(rf"(?i)({re.escape(name)}\s*)?(contains |(starts|ends) with |[=≠])")
        return any(part and (part.casefold() in values or test.match(part)) for part in parts)

    def clauses(self, dataset: MemoryDataset, space: Space) -> list[Clause]:
        """Return a clause for each row, in order. `space` gains the derived values."""
        for name, column in space.column.items():
            space.column[name] = replace(column, seen=dataset.seen(name))
        self._space, self._outcome = space, dataset.outcome
        places = [j for j, role in enumerate(self.roles) if role == "test" and any(self.cells[j])]
        tested = {j: self._column(self.headings[j]) for j in places}
        by_role = dict(zip(self.roles, self.cells))
        if not all(map(RULE_ID.fullmatch, by_role.get("id", ()))):
            by_role.setdefault("name", by_role["id"])
        clauses, answers = [], self._answers(by_role["then"])
        for row in self._in_order(by_role.get("order")):
            try:
                when = all_of(*(self._cell(j, row, column) for j, column in tested.items()))
                alternatives = space.normal_form(when)
            except TooManyRules:
                problem = f"over the limit of {limits.POLICY_RULES:,} rules."
                raise self._error(row, problem) from None
            if not alternatives:  # the rule stays, so that the audit can say that it never fires
                alternatives = [(Condition.among(tested[places[0]].name, ()),)]
            name, remark = (by_role[key][row] if key in by_role else "" for key in ("name", "note"))
            origin = f"{self.sheet.unit} {self.sheet.lines[row]}"
            clauses.append(Clause(alternatives, answers[row], origin, name, remark))
        self._check_default(clauses)
        return clauses

    def _error(self, row: int, problem: str) -> RulegenError:
        return RulegenError(f"{self.sheet.where(row)}: {problem}")

    def _in_order(self, order: list[str] | None) -> list[int]:
        rows = [row for row in range(len(self.sheet)) if any(cells[row] for cells in self.cells)]
        for row in rows if order else ():
            if order and not NUMBER.fullmatch(order[row]):
                raise self._error(row, "its order must be a number.")
        return sorted(rows, key=lambda row: float(order[row])) if order else rows

    def _check_default(self, clauses: list[Clause]) -> None:
        is_default = [clause.is_default for clause in clauses]
        if not any(is_default):
            raise RulegenError(
                f"{self.sheet.name}: every row needs an answer, so end it with a rule that has no"
                " conditions."
            )
        first = is_default.index(True)
        if not all(is_default[first:]) or (is_default[first + 1 :] and not self._is_listing):
            raise RulegenError(
                f"{self.sheet.name}, {clauses[first].origin}: this rule has no conditions, so none"
                " below it could fire. Move it to the end."
            )

    def _answers(self, texts: list[str]) -> list[Label]:
        """Read the answers as classes if they all are, else as numbers if they all are."""
        for row, text in enumerate(texts):
            if not text and any(cells[row] for cells in self.cells):
                raise self._error(row, "this rule has no answer. Give it one.")
        texts = [
            unescaped(text) if self._is_listing and text not in self._outcome.classes else text
            for text in texts
        ]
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
        if not self._named_in(heading):
            raise RulegenError(
                f"{self.sheet.name}: the table has no column {quoted(heading)}."
                f" {suggest(heading, self._names)}"
            )
        with suppress(RulegenError):
            formula = FormulaParser(heading, columns, where).formula()
            return self._space.add(column_for(formula, columns, "aside"))
        name, _, text = heading.partition(" = ")
        formula = FormulaParser(text or heading, columns, where).formula()
        return self._space.add(Column.derived(name, formula, "aside"))

    def _cell(self, j: int, row: int, column: Column) -> Predicate:
        where = f"{self.sheet.where(row)}, {quoted(self.headings[j])}"
        reader = CellReader(self._space, column, where, self.sheet.delimiter)
        return reader.predicate(self.cells[j][row], in_full=self._is_listing)


def _spells(text: str, label: Label) -> bool:
    if isinstance(label, bool):
        return BOOLEANS.get(text.lower()) == label
    return text == show(label) or (not isinstance(label, str) and same_number(text, label))
