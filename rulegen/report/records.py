"""A rule as the Python API gives it."""

from typing import NamedTuple

from rulegen.model.columns.column import Label
from rulegen.model.language.words import sentence
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet


class RuleRecord(NamedTuple):
    """A rule and its figures, which are None where they are unknown."""

    id: str
    when: str
    then: Label
    rows: int | None
    correct: int | None
    coverage: float | None
    accuracy: float | None
    accuracy_low: float | None
    lift: float | None
    rate: float | None
    counts: tuple[int, ...] | None
    name: str
    note: str
    is_fallback: bool
    weights: tuple[float, ...] | None = None
    mean: float | None = None
    sd: float | None = None
    edited: str = ""
    unlabelled: int | None = None  # further rows, which have no outcome


def record_of(rule: Rule, rule_set: RuleSet) -> RuleRecord:
    fields = rule_set.figures(rule) | {
        key: getattr(rule, key) for key in ("id", "then", "name", "note", "is_fallback")
    }
    fields["edited"] = rule_set.history.edited(rule)
    fields["when"] = sentence(rule.when, rule_set.column)
    if (basis := rule_set.basis(rule)) and rule_set.outcome.classes:
        fields["counts"] = rule_set.outcome.counts(basis)
        if rule_set.outcome.weight:
            fields["weights"] = tuple(map(float, rule_set.outcome.weights(basis)))
    return RuleRecord._make(map(fields.get, RuleRecord._fields))
