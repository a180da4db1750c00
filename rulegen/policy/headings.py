"""Decide from its heading what each column of a decision table holds."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Literal

from rulegen.errors import RulegenError, note, quoted, some
from rulegen.formats.raw import RawTable
from rulegen.interface import option_name
from rulegen.model.columns.column import NUMBER, as_text, loosely, matching
from rulegen.report.plain import CSV_FIGURES

# A "detail", such as a rule's owner, goes into its note together with the heading.
Role = Literal["test", "then", "name", "description", "note", "detail", "id", "order", "ignored"]

ROLES: dict[str, Role] = {
    "name": "name",
    "description": "description",
    "note": "note",
    "notes": "note",
    "comment": "note",
    "order": "order",
    "rule": "id",
    "id": "id",
    "#": "id",
    "no": "id",
    "no.": "id",
}
LONGER_HEADINGS: dict[str, Role] = {
    "rule_?name|(rule_)?title": "name",
    "rule_?description|desc": "description",
    "comments|remarks?|(#_?)?annotations?|explanation|rationale|justification": "note",
    r"(rule|policy)_?(id|no\.?|nr\.?|number|#|code|ref)|ref|reference": "detail",
    "(rule_|policy_|business_)?(owner|author)|approver|reviewer|version|ticket|source": "detail",
    "reason(_code)?|(approved|reviewed|created|updated|modified|changed|added)_by": "detail",
    "last_(review|reviewed|updated|modified|changed)|reviewed(_on)?|review_date": "detail",
}
FIGURES = (*CSV_FIGURES.values(), "rate from", "rate to", "edited")  # in rulegen's own tables
ANSWER_HEADINGS = ("decision", "action", "outcome", "result", "answer", "output")
# Columns like these may say that a rule is switched off, and so cannot just become a note.
SWITCHES = re.compile(r"(rule_)?(status|state)|(is_)?(active|enabled|live)|in_use")
SWITCHED_ON = ("active", "enabled", "live", "approved", "on", "yes", "y", "true", "1", "x")
RANKS = ("priority", "rank", "salience", "precedence", "sequence", "seq", "step")
NOTE_HEADING = re.compile(r"notes?[\W_].*")
# DMN tools mark the inputs and the output, and head the rules' numbers with the hit policy.
INPUT_MARK = re.compile(r"(?i)^in(put)?:\s*|\s*\(in(put)?\)$")
OUTPUT_MARK = re.compile(r"(?i)^out(put)?:|\(out(put)?\)$")
FIRST_HIT_POLICIES = ("u", "f")  # unique and first, which agree with trying rules from the top
CONDITION = re.compile(
    r"(?i)^([<>=≤≥≠]|!=|not\s*\(|[-*]$|any$)|\d\s*(\.\.|–|\+$)|^\d+\s*-\s*\d+$"
    r"|\d (or|and) (more|less|over|under)|^(over|under|at least|at most) \W?\d"
)


class Headings:
    def __init__(
        self, where: str, headings: Sequence[str], cells: Sequence[list[str]], data: RawTable
    ) -> None:
        self._where, self._headings, self._cells, self._data = where, headings, cells, data

    def roles(self, target: str, is_listing: bool) -> list[Role]:
        """Return each column's role. One that is not understood is a test, and fails as such."""
        self._names = [name for name in self._data.names if name != target]
        answer = self._answer(target, is_listing)
        roles: list[Role] = []
        for j in range(len(self._headings)):
            if j == answer:
                roles.append("then")
            elif is_listing:  # whose figures follow the answer
                roles.append("test" if 2 <= j < answer else self._role_in_listing(j, roles))
            else:
                roles.append(self._role(j, roles))
        return roles

    def _answer(self, target: str, is_listing: bool) -> int:
        """Return the position of the column of answers."""
        headings = list(enumerate(self._headings))
        then = [j for j, heading in headings if loosely(heading) == "then"]
        named = [j for j, heading in headings if matching(heading, [target])]
        if places := (named or then) if is_listing else (then or named):
            return places[-1]
        places = [j for j, heading in headings if OUTPUT_MARK.search(heading)]
        places = places or [j for j, heading in headings if loosely(heading) in ANSWER_HEADINGS]
        places = [j for j in places if not matching(self._headings[j], self._names)] or places
        if len(places) > 1:
            raise RulegenError(
                f"{self._where}: the answers could be under any of"
                f" {some(self._headings[j] for j in places)}. Give the column of answers the"
                " heading Then."
            )
        places = places or self._only_unknown_column()
        if not places:
            raise RulegenError(
                f"{self._where} has no column of answers. Give that column the heading Then,"
                f" Decision, Action or {quoted(target)}, or name the line of the headings with"
                f" {option_name('policy_header')}. To learn from a table, leave out"
                f" {option_name('data')}."
            )
        return places[0]

    def _only_unknown_column(self) -> list[int]:
        """Return the last column that describes no rule, if it alone names no input."""
        tests = [j for j in range(len(self._headings)) if self._role(j, []) == "test"]
        unknown = [j for j in tests if not self._may_name_input(loosely(self._headings[j]))]
        if len(tests) < 2 or unknown != tests[-1:] or self._holds_conditions(tests[-1]):
            return []
        note(f"{self._where}: the answers are taken from {quoted(self._headings[tests[-1]])}.")
        return unknown

    def _may_name_input(self, heading: str) -> bool:
        has_name = any(loosely(name) in heading for name in self._names if len(name) > 1)
        return has_name or self._is_near_input(heading, cutoff=0.7)

    def _role_in_listing(self, j: int, earlier: list[Role]) -> Role:
        """Return the role of a column outside the inputs of rulegen's own table."""
        if self._headings[j] in FIGURES:
            return "ignored"
        return ROLES.get(loosely(self._headings[j])) or self._role(j, earlier)

    def _role(self, j: int, earlier: list[Role]) -> Role:
        heading, cells = loosely(self._headings[j]), self._cells[j]
        filled = [cell for cell in cells if cell]
        role, inputs = ROLES.get(heading), matching(self._headings[j], self._names)
        if not (heading or filled):
            return "ignored"
        if inputs:
            counts_rows = len(cells) > 2 and cells == [str(k + 1) for k in range(len(cells))]
            if role == "id" and counts_rows:
                return role
            if role in ("name", "description", "note") and role not in earlier:
                return "test" if self._holds_values(j, inputs[0]) else role
            return "test"
        if role:
            return role
        if NOTE_HEADING.fullmatch(heading):
            return "detail"
        if j == 0 and heading in FIRST_HIT_POLICIES and all(map(NUMBER.fullmatch, filled)):
            return "id"
        if self._is_near_input(heading, cutoff=0.85):
            return "test"
        if SWITCHES.fullmatch(heading) and all(cell.lower() in SWITCHED_ON for cell in cells):
            return "detail" if heading.startswith("rule") or "then" in earlier else "test"
        if heading in RANKS and _is_sorted(filled):
            return "detail"
        for pattern, longer_role in LONGER_HEADINGS.items():
            if re.fullmatch(pattern, heading):
                is_condition = longer_role == "detail" and self._holds_conditions(j)
                return "test" if is_condition else longer_role
        return "test"

    def _is_near_input(self, heading: str, cutoff: float) -> bool:
        return bool(get_close_matches(heading, list(map(loosely, self._names)), 1, cutoff))

    def _holds_conditions(self, j: int) -> bool:
        return any(CONDITION.search(cell) for cell in self._cells[j] if cell != "-")

    def _holds_values(self, j: int, name: str) -> bool:
        """Whether the cells of a column look like tests of this input."""
        cells = self._data.cells[name].unique().to_pylist()
        values = {as_text(cell).casefold() for cell in cells}
        parts = (part.strip() for cell in self._cells[j] for part in [cell, *cell.split(",")])
        test = re.compile(rf"(?i)({re.escape(name)}\s*)?(contains |(starts|ends) with |[=≠])")
        return any(part and (part.casefold() in values or test.match(part)) for part in parts)


def _is_sorted(ranks: list[str]) -> bool:
    """Whether the ranks rise from the top, and so agree with the order of the rows."""
    if not all(map(NUMBER.fullmatch, ranks)):
        return False
    numbers = list(map(float, ranks))
    return numbers == sorted(numbers)
