"""What a rule file remembers of edits and refreshes."""

from dataclasses import replace
from typing import Any

from rulegen.errors import RulegenError
from rulegen.model.history.edits import Settings
from rulegen.model.history.log import Baseline, Changes, Reason
from rulegen.model.outcomes.alerts import Catch, Outlook
from rulegen.model.outcomes.base import Outcome, Statistics
from rulegen.model.predicates.regions import Region
from rulegen.model.rules.rule import Role, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.rulefile.items import Item
from rulegen.rulefile.rules import read_rule, write_rule
from rulegen.rulefile.statistics import read_statistics, write_statistics
from rulegen.rulefile.values import read_any_answer, read_when, write_when


def write_history(rule_set: RuleSet) -> dict[str, Any]:
    found: dict[str, Any] = {}
    outcome, columns = rule_set.outcome, rule_set.column
    if rule_set.days:
        found["days"] = rule_set.days
    if any(outlook := rule_set.outlook):
        found["outlook"] = {
            "precision": outlook.precision,
            "budgets": [own._asdict() for own in outlook.budgets],
        }
    if rule_set.decided:
        found["decided"] = [
            {"when": write_when(when, columns), "unless": [write_when(w, columns) for w in unless]}
            for when, unless in rule_set.decided
        ]
    if (baseline := rule_set.baseline) and baseline != rule_set.own_baseline:
        rules = [write_rule(rule, rule_set, Role.LEARNED) for rule in baseline.rules]
        found["baseline"] = {"whole": write_statistics(baseline.whole, outcome), "rules": rules}
    if changes := rule_set.changes:
        found["changes"] = {
            "parent": changes.parent,
            "news": changes.news,
            **changes.settings._asdict(),
            "reasons": {key: reason.value for key, reason in changes.reasons.items()},
            "before": [write_rule(rule, rule_set, Role.LEARNED) for rule in changes.before],
            "flows": [
                {"from": old, "to": new, **write_statistics(own, outcome)}
                for (old, new), own in changes.flows.items()
            ],
        }
    return found


def read_decided(top: Item, rule_set: RuleSet) -> tuple[Region, ...]:
    def region(item: Item) -> Region:
        whens = [item.get("when"), *item.get("unless", []).each()]
        try:
            when, *unless = (read_when(own, rule_set.column) for own in whens)
        except RulegenError as error:
            raise RulegenError(f"{error} To let these rows go, remove the item.") from None
        return Region(when, tuple(unless))

    return tuple(map(region, top.get("decided", []).each()))


def with_history(top: Item, rule_set: RuleSet) -> RuleSet:
    """It holds only for the rules that it was saved with."""
    outcome, days = rule_set.outcome, max(top.get("days", 0).of(int), 0)
    rule_set = replace(rule_set, outlook=_outlook(top.get("outlook", {})), days=days or None)
    if (item := top.get("baseline", {})).value:
        rules = _earlier_rules(item.get("rules"), rule_set)
        baseline = Baseline(_counted(item.get("whole"), outcome), rules)
        rule_set = replace(rule_set, kept_baseline=baseline)
    if (item := top.get("changes", {})).value:
        rule_set = replace(rule_set, changes=_changes(item, rule_set))
    return rule_set


def _outlook(item: Item) -> Outlook:
    def share(own: Item, key: str, needed: bool = False) -> Any:
        return own.get(key).number() if needed or own.get(key, None).value is not None else None

    budgets = item.get("budgets", []).each()
    catches = (
        Catch(*(share(own, key, key != "value") for key in Catch._fields)) for own in budgets
    )
    return Outlook(share(item, "precision"), tuple(catches))


def _counted(item: Item, outcome: Outcome) -> Statistics:
    return read_statistics(item, outcome) or item.fail("its figures do not fit. Remove the key.")


def _earlier_rules(item: Item, rule_set: RuleSet) -> tuple[Rule, ...]:
    def rule(own: Item) -> Rule:
        role = own.get("role", Role.LEARNED).among(list(Role))
        then = read_any_answer(own.get("then"), rule_set.outcome)
        return read_rule(own, own.get("id").of(str), role, then, rule_set)

    if not (rules := tuple(map(rule, item.each()))) or rules[-1].when:
        item.fail('the last needs "when": []. Remove the key that holds these.')
    return rules


def _changes(item: Item, rule_set: RuleSet) -> Changes:
    outcome, before = rule_set.outcome, _earlier_rules(item.get("before"), rule_set)
    cutoff, unknown, news = (item.get(key, None) for key in (*Settings._fields, "news"))
    olds, ids = ({own.id for own in rules} for rules in (before, rule_set.all_rules))
    flows = {
        (own.get("from").of(str), own.get("to").of(str)): _counted(own, outcome)
        for own in item.get("flows").each()
    }
    if not all(old in olds and new in ids for old, new in flows):
        flows = {}  # a person has given the rules other ids
    return Changes(
        item.get("parent").of(str),
        before,
        Settings(
            None if cutoff.value is None else cutoff.number(),
            None if unknown.value is None else read_any_answer(unknown, outcome),
        ),
        news.among((None, False, True)),
        {key: own.among(list(Reason)) for key, own in item.get("reasons").items()},
        flows,
    )
