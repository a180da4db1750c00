"""Decide from its heading what each column of a decision table holds."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Literal

from rulegen.errors import RulegenError, note, quoted, some
from rulegen.formats.raw import RawTable
from rulegen.interface import option_name
from rulegen.model.columns.column import NUMBER, as_text, loosely, matching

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
    "comments|remarks?|annotations?|explanation|rationale|justification": "note",
    r"(rule|policy)_?(id|no\.?|nr\.?|number|#|code|ref)|ref|reference": "detail",
    "(rule_|policy_|business_)?(owner|author)|approver|reviewer|version|ticket": "detail",
    "reason(_code)?|(approved|reviewed|created|updated|modified|changed|added)_by": "detail",
    "last_(review|reviewed|updated|modified|changed)|reviewed(_on)?|review_date": "detail",
}
ANSWER_HEADINGS = ("decision", "action", "outcome", "result", "answer", "output")
# Columns like these may say that a rule is switched off, and so cannot just become a note.
SWITCHES = re.compile(r"(rule_)?(status|state)|(is_)?(active|enabled|live)|in_use")
SWITCHED_ON = ("active", "enabled", "live", "approved", "on", "yes", "y", "true", "1", "x")
RANKS = ("priority", "rank", "salience", "precedence", "sequence", "seq", "step")
LIMITS_IN_TIME = re.compile("expir|until|valid|disabled|inactive|retired|(end|to)_date|_to$")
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
        for j, heading in enumerate(self._headings):
            if j == answer:
                roles.append("then")
            elif is_listing:  # whose figures follow the answer
                roles.append("test" if 2 <= j < answer else ROLES.get(loosely(heading), "ignored"))
            else:
                roles.append(self._role(j, roles))
        inputs_after = any(matching(text, self._names) for text in self._headings[answer + 1 :])
        if "test" in roles[:answer] and not inputs_after:
            for j in range(answer + 1, len(roles)):
                if roles[j] == "test" and self._is_remark(j):
                    note(f"{self._where}: {quoted(self._headings[j])} is kept as a note.")
                    roles[j] = "detail"
        return roles

    def _answer(self, target: str, is_listing: bool) -> int:
        """Return the position of the column of answers."""
        headings = list(enumerate(self._headings))
        then = [j for j, heading in headings if loosely(heading) == "then"]
        named = [j for j, heading in headings if matching(heading, [target])]
        if places := (named or then) if is_listing else (then or named):
            return places[-1]
        places = [j for j, heading in headings if loosely(heading) in ANSWER_HEADINGS]
        places = [j for j in places if not matching(self._headings[j], self._names)] or places
        if len(places) > 1:
            raise RulegenError(
                f"{self._where}: the answers could be under any of"
                f" {some(self._headings[j] for j in places)}. Head the right column Then."
            )
        if not places:
            raise RulegenError(
                f"{self._where} has no column of answers. Head it Then, Decision, Action or"
                f" {quoted(target)}, or name the line of the headings with"
                f" {option_name('policy_header')}. To learn from a table, leave out"
                f" {option_name('data')}."
            )
        return places[0]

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

    def _is_remark(self, j: int) -> bool:
        """Whether nothing suggests that an unknown column bears on the answers."""
        heading = loosely(self._headings[j])
        if SWITCHES.fullmatch(heading) or heading in RANKS or LIMITS_IN_TIME.search(heading):
            return False
        words = set(re.findall(r"[^\W_]+", heading))
        if any(words >= set(loosely(name).split("_")) for name in self._names):
            return False
        if any(words <= set(loosely(name).split("_")) for name in self._names):
            return False
        if self._is_near_input(heading, cutoff=0.7) or self._holds_conditions(j):
            return False
        names = (name for name in self._names if name in self._data.cells)
        return not any(self._holds_values(j, name) for name in names)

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
