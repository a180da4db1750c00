"""What each rule of a list would do alone, what its loss would change, and the value it catches."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

from rulegen.errors import RulegenError, quoted
from rulegen.learner.data.dataset import Dataset, MemoryDataset, by_value
from rulegen.model.columns.column import Column, matching
from rulegen.model.columns.terms import Day
from rulegen.model.outcomes.alerts import Alerts
from rulegen.model.outcomes.base import Statistics, total
from rulegen.model.rules.rule import DecisionList, Role, Rule, RuleAudit
from rulegen.model.ruleset import RuleSet
from rulegen.scoring.overlaps import reaches_in


def with_reach(rule_set: RuleSet, dataset: Dataset) -> RuleSet:
    """Of rules that were just counted on these rows."""
    if rule_set.tree:
        return rule_set
    found = dict(zip((rule.id for rule in rule_set.rules), reaches(rule_set, dataset)))
    new = rule_set.revised(lambda rule: replace(rule, reach=found.get(rule.id)))
    return replace(new, days=_days(rule_set, dataset))


def also_read(rule_set: RuleSet, names: Sequence[str]) -> list[Column]:
    """Of a new table's columns, those that the figures of alerts rest on."""
    outcome = rule_set.outcome
    wanted = (outcome.value, outcome.time) if isinstance(outcome, Alerts) else ()
    return [own for own in rule_set.columns if own.name in wanted and matching(own.name, names)]


def reaches(rule_set: RuleSet, dataset: Dataset) -> list[RuleAudit]:
    """For each rule but the fallbacks."""
    if isinstance(dataset, MemoryDataset):
        found = reaches_in(dataset.table, rule_set)
    else:
        found = reaches_by_asking(rule_set, dataset)
    for j, value in zip(range(len(found)), value_shares(rule_set, dataset)):
        alone = value_shares(_only(rule_set, [rule_set.rules[j]]), dataset)[0]
        found[j] = found[j]._replace(value=value, value_alone=alone)
    return found


def _only(rule_set: RuleSet, rules: Sequence[Rule]) -> RuleSet:
    return replace(rule_set, body=DecisionList(tuple(rules), rule_set.fallbacks[-1:]))


def reaches_by_asking(rule_set: RuleSet, dataset: Dataset) -> list[RuleAudit]:
    """What `reaches_in` gives, where the rows are out of sight."""

    def changed_without(rule: Rule, others: Collection[str]) -> list[Statistics]:
        kept = (own for own in rule_set.rules if own is not rule and own.id not in others)
        rest = replace(rule_set, body=DecisionList(tuple(kept), rule_set.fallbacks))
        return [
            own
            for (was, now), own in dataset.flows(rule_set, rest).items()
            if rule_set.all_rules[was] is rule and rest.all_rules[now].then != rule.then
        ]

    found, spare = [], set[str]()
    for rule in reversed(rule_set.rules):
        matches, changed = dataset.tally(_only(rule_set, [rule]))[0], changed_without(rule, ())
        if rule.role is not Role.GUARD and not (changed_without(rule, spare) if spare else changed):
            spare.add(rule.id)
        found.append(RuleAudit(matches, total([matches - matches, *changed]), rule.id in spare))
    return found[::-1]


def value_shares(rule_set: RuleSet, dataset: Dataset) -> list[float]:
    """Of the cases' value, in each rule and fallback. None at all where it is not known."""
    if not (isinstance(outcome := rule_set.outcome, Alerts) and outcome.value):
        return []
    sums = dataset.worth(rule_set, outcome.value, outcome.classes.index(outcome.positive))
    # A database adds them in any order.
    return [round(own / (math.fsum(sums) or 1), 9) for own in sums]


def check_values(outcome: Alerts, dataset: Dataset) -> None:
    """A file's are checked as they are read, with their line."""
    if outcome.value is None:
        return
    [bins] = dataset.only([outcome.value]).source(binned=True).bins
    is_blank = dataset.seen(outcome.value).blanks
    if is_blank or bins.column.kind != "numeric" or bins.low[0] < 0:
        fault = "blank" if is_blank else "negative"
        raise RulegenError(
            f"--value: {quoted(outcome.value)} is {fault} in some rows. Correct or remove them."
        )


def _days(rule_set: RuleSet, dataset: Dataset) -> int | None:
    time = rule_set.outcome.time if isinstance(rule_set.outcome, Alerts) else None
    if not any(own.column.name == time and own.column.kind == "date" for own in dataset.profiles):
        return None
    days = [Day.of(own).number for own in by_value(dataset, [str(time)])[0][0].values if own]
    return days[-1] - days[0] + 1 if days else None
