"""Complete conditions while they are typed. The parser itself says what may come next."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, NoReturn

from rulegen.errors import RulegenError
from rulegen.model.columns.column import Column, loosely, show
from rulegen.model.columns.operators import OPERATORS
from rulegen.model.language.notation import FUNCTIONS, Operand
from rulegen.model.language.parser import ConditionParser, Tests, known_values
from rulegen.model.language.words import operand, word
from rulegen.model.predicates.predicate import Atom, Predicate
from rulegen.model.predicates.thresholds import comparisons

MOST_SUGGESTIONS = 100
KIND_NAMES = {"numeric": "number", "nominal": "text", "boolean": "true or false", "date": "date"}
Expected = Literal["column", "operand", "test", "value", "bound", "list", "to", "more"]
HINTS: Mapping[Expected, str] = {
    "column": "Choose a column.",
    "operand": "Choose a column.",
    "test": "Choose a test.",
    "value": "Choose a value.",
    "list": "Add a value, or close the list.",
}


class Slot(NamedTuple):
    """A place in the text at which the parser looked for something."""

    start: int
    expected: Expected
    column: Column | None = None


class Suggestion(NamedTuple):
    label: str
    detail: str
    text: str  # all the text, once this suggestion is taken


class Completion(NamedTuple):
    suggestions: Sequence[Suggestion]
    hint: str  # what is still needed. Empty if the text is whole conditions.
    is_mid_word: bool  # the first suggestion would finish a word that was begun
    has_answer: bool  # the text goes on with an arrow and an answer


class SlotRecorder(ConditionParser):
    """Reads conditions as far as it can, and records each place where it looks for something."""

    def __init__(self, text: str, columns: Mapping[str, Column], tests: Tests) -> None:
        super().__init__(text, columns, "", tests)
        self.slots: list[Slot] = []
        self.problem, self.has_answer = "", False
        try:
            self._conjunction()
            self.has_answer = bool(self.take("->|→"))
            if self.has_answer:
                self.need(r"\S", "the answer")
            else:
                self.need("$", "'and' and another condition, or the end,")
        except RulegenError as error:
            self.problem = str(error)

    def fail(self, problem: str, at: int | None = None) -> NoReturn:
        self.at = self.at if at is None else at
        raise RulegenError(problem[0].upper() + problem[1:])

    def need(self, pattern: str, what: str) -> str:
        if pattern == "[,)]":
            self._record("list")
        elif pattern == r"to\b":
            self._record("to")
        return super().need(pattern, what)

    def _record(self, expected: Expected, column: Column | None = None) -> None:
        self.take("")
        self.slots.append(Slot(self.at, expected, column))

    def _unbracketed(self) -> Predicate:
        self._record("column")
        return super()._unbracketed()

    def _factor(self) -> Operand:
        self._record("operand")
        return super()._factor()

    def _test(self, column: Column, start: int) -> Atom:
        self._record("test", column)
        return super()._test(column, start)

    def _value(self, column: Column) -> Any:
        self._record("value", column)
        return super()._value(column)

    def _bound(self, column: Column, may_be_list: bool = False) -> Any:
        self._record("bound", column)
        return super()._bound(column, may_be_list)

    def _or_missing(self, *tests: Atom) -> Predicate:
        column = self.column[tests[0].column]
        self._record("more", column)
        predicate = super()._or_missing(*tests)
        self._record("more")
        return predicate


def complete(text: str, columns: Mapping[str, Column], tests: Tests) -> Completion:
    """Return the ways in which the text can go on. `tests` name further values and thresholds."""
    parsed = SlotRecorder(text, columns, tests)
    text = parsed.text
    # The start of a keyword, such as "an", reads as part of the value before it.
    without_last_word = SlotRecorder(re.sub(r"(?<=\s)\S+$", "", text), columns, tests)
    slots = dict.fromkeys([*parsed.slots, *without_last_word.slots])
    offers = [
        (slot, suggestion)
        for slot in sorted(slots, key=lambda slot: -slot.start)
        for suggestion in _suggestions(slot, text, columns, tests)
    ]
    suggestions = list({suggestion.text: suggestion for _, suggestion in offers}.values())
    if not offers:
        return Completion([], parsed.problem, False, parsed.has_answer)
    slot = offers[0][0]
    is_whole_word = any(suggestion.text.rstrip() == text for suggestion in suggestions)
    is_mid_word = slot.start < len(text) and not is_whole_word
    hint = parsed.problem
    if hint or is_mid_word:  # the parser takes half a value for a new one
        hint = HINTS.get(slot.expected, hint or "Finish the condition.")
    return Completion(suggestions[:MOST_SUGGESTIONS], hint, is_mid_word, parsed.has_answer)


def _suggestions(
    slot: Slot, text: str, columns: Mapping[str, Column], tests: Tests
) -> list[Suggestion]:
    """Return the choices at a slot that fit what was typed there, those that start so first."""
    head, typed = text[: slot.start], text[slot.start :]
    if not typed and (slot.expected == "operand" or re.search(r"[^\s(,]$", head)):
        return []
    if typed and slot.expected == "bound":
        return []
    wanted = loosely(typed.lstrip("\"'")) + ("_" if typed.endswith(" ") else "")
    starting, containing = [], []
    for label, detail in _choices(slot, columns, tests).items():
        lead = head.rstrip() if slot.expected == "list" else head
        suggestion = Suggestion(label, detail, lead + label + ("" if label[-1] == "(" else " "))
        searched = loosely(label.lstrip('"'))
        if searched.startswith(wanted):
            starting.append(suggestion)
        elif wanted in searched and slot.expected in ("column", "value"):
            containing.append(suggestion)
    return starting + containing


def _choices(slot: Slot, columns: Mapping[str, Column], tests: Tests) -> dict[str, str]:
    """Return each text that may stand at a slot, with a few words about it."""
    match slot.expected, slot.column:
        case "column" | "operand", _:
            return _column_choices(columns)
        case "test", Column() as column:
            return dict.fromkeys(_test_choices(column), "")
        case "value", Column(kind="boolean"):
            return {"true": "", "false": ""}
        case "value", Column() as column:
            values = column.arranged(sorted(known_values(column, tests)))
            return dict.fromkeys(map(word, values), "")
        case "bound", Column() as column:
            used = tests.get(column.name, ())
            bounds = {bound for test in used for _, bound in comparisons(test.above, test.up_to)}
            return dict.fromkeys(map(show, sorted(bounds)), "in use")
        case "list", _:
            return {",": "another value", ")": "close the list"}
        case "to", _:
            return {"to": ""}
        case "more", Column() as column if not (column.formula and column.kind == "boolean"):
            return {"and": "another condition", "or missing": "blanks pass too"}
    return {"and": "another condition"}


def _column_choices(columns: Mapping[str, Column]) -> dict[str, str]:
    """Return the columns and derived values, and then the parts of each date, such as its hour."""
    choices = {
        name if column.formula else operand(name): KIND_NAMES[column.kind]
        for name, column in columns.items()
    }
    for name in (name for name, column in columns.items() if column.kind == "date"):
        for function in FUNCTIONS:
            choices.setdefault(f"{function}({operand(name)})", "derived")
    return choices


def _test_choices(column: Column) -> list[str]:
    presence = ["is missing", "is present"]
    if column.is_ordered:
        return [">", ">=", "<", "<=", "=", *presence]
    if column.kind == "boolean":
        return ["=", *presence]
    choices = ["=", "!=", "in (", "not in (", *(["from"] if column.order else []), *presence]
    if not column.formula:
        searches = (op for op in OPERATORS.values() if op.takes == ("text", "piece"))
        forms = (form for search in searches for form in (search.written, search.negated))
        choices += (form.format("", "").strip() for form in forms)
    return choices
