"""The thresholds inside a rule's conditions, and the edits that move them or the cutoff."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from rulegen.errors import RulegenError, quoted
from rulegen.model.columns.column import NUMBER, Column, show
from rulegen.model.language import words
from rulegen.model.language.parser import bound_of
from rulegen.model.outcomes.rate import Rate
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.thresholds import as_strict, comparisons, just_below
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet


class Threshold(NamedTuple):
    column: Column
    stored: Any  # as conditions hold it, where `< 18` is the double just below 18

    @property
    def shown(self) -> Any:
        strict = as_strict(self.stored)
        return self.stored if strict is None else strict

    @property
    def text(self) -> str:
        return show(self.shown)

    @property
    def step(self) -> str:
        """What an arrow key adds to a number: its last digit, and at most its second."""
        number = Decimal(self.text).normalize()
        last_place = int(number.as_tuple().exponent)
        place = min(last_place, number.adjusted() - 1)
        return f"{Decimal(1).scaleb(max(place, 0) if last_place >= 0 else place):f}"

    def rules_in(self, rule_set: RuleSet) -> list[Rule]:
        """Return the rules that a move of this threshold changes."""
        return [rule for rule in rule_set.all_rules if any(map(self._ends, rule.when))]

    def _ends(self, test: Condition) -> bool:
        return test.column == self.column.name and self.stored in (test.above, test.up_to)


def phrase_pieces(rule: Rule, rule_set: RuleSet) -> list[list[str | Threshold]]:
    """Return each of a rule's conditions in words, cut into text and movable thresholds."""
    phrases = words.phrases(rule.when, rule_set.column)
    return [
        _pieces(phrase, test, rule_set.column[test.column])
        for phrase, test in zip(phrases, rule.when)
    ]


def _pieces(phrase: str, test: Condition, column: Column) -> list[str | Threshold]:
    """A phrase that reads as one value, such as `x = 1`, has no threshold to move."""
    sides = comparisons(test.above, test.up_to)
    if not sides or sides[-1][0] == "=":
        return [phrase]
    sign, bound = sides[-1]
    ending = rf" {words.SIGNS[sign]} ({re.escape(show(bound))})( or missing)?\)?$"
    if not (match := re.search(ending, phrase)):
        return [phrase]
    before, after = phrase[: match.start(1)], phrase[match.end(1) :]
    last = Threshold(column, test.above if test.up_to is None else test.up_to)
    if len(sides) == 1:
        return [before, last, after]
    first = Threshold(column, test.above)
    bracket, _, between = before.partition(first.text)
    return [bracket, first, between, last, after]


def find_threshold(rule_set: RuleSet, column_name: str, stored: str) -> Threshold:
    """Return the threshold of a column whose stored value is written so."""
    for bound in _bounds(rule_set, column_name):
        if str(bound) == stored:
            return Threshold(rule_set.column[column_name], bound)
    raise RulegenError(f"{quoted(column_name)} no longer has this threshold. Reload the page.")


def _bounds(rule_set: RuleSet, column_name: str) -> Sequence[Any]:
    tests = rule_set.tests.get(column_name, ())
    return [end for test in tests for end in (test.above, test.up_to) if end is not None]


def move_edits(rule_set: RuleSet, threshold: Threshold, typed: str) -> dict[str, Any] | None:
    """Return the edit that moves a threshold, or None if the text is no new value for it."""
    old, new = threshold.shown, bound_of(typed.strip(), threshold.column)
    if new is None or new == old:
        return None
    # Where rules have both `x > 3` and `x ≥ 3`, a plain 3 would move the first.
    if old != threshold.stored and old in _bounds(rule_set, threshold.column.name):
        old, new = threshold.stored, just_below(new)
    return {"move": f"{threshold.column.name}={show(old)}:{show(new)}"}


def cutoff_of(rule_set: RuleSet) -> float | None:
    """Return the rate at which rules flag their rows, if a new one could change their answers."""
    outcome = rule_set.outcome
    if not (isinstance(outcome, Rate) and rule_set.whole and rule_set.whole.rows):
        return None
    if all(map(rule_set.history.locks_answer, rule_set.rules)) and rule_set.is_imported:
        return None
    cutoff = outcome.cutoff_in(rule_set.whole)
    try:
        rule_set.task.with_cutoff(outcome, cutoff)
    except RulegenError:
        return None
    return cutoff


def cutoff_edits(typed_percent: str) -> dict[str, Any] | None:
    """Return the edit that sets a cutoff, or None if the text is no percentage inside 0 to 100."""
    if not (NUMBER.fullmatch(typed_percent) and 0 < float(typed_percent) < 100):
        return None
    return {"cutoff": float(Decimal(typed_percent) / 100)}
