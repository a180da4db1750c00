"""Count finished rules on a table, wherever it is: each rule's rows, and a list's audit."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import count

from rulegen.errors import option_error, quoted
from rulegen.learner.data.dataset import Dataset, MemoryDataset
from rulegen.model.columns.column import Column, matching
from rulegen.model.columns.terms import Day
from rulegen.model.counts import RuleAudit
from rulegen.model.outcomes.base import Statistics, total
from rulegen.model.rules.rule import DecisionList, Role, Rule
from rulegen.model.rules.tree import NodeSpec, build_tree
from rulegen.model.ruleset import RuleSet
from rulegen.model.tasks import Task


def counted(rule_set: RuleSet, dataset: Dataset, audit: bool = False) -> RuleSet:
    """Replace the counts with those of these rows. The audit is slow, so drafts go without it."""
    rule_set = rule_set.with_statistics(part_statistics(rule_set, dataset))
    if audit or rule_set.task.budget_period:
        days = None if rule_set.tree else _days_spanned(rule_set, dataset)
        rule_set = replace(rule_set, counts=replace(rule_set.counts, days=days))
    if rule_set.tree or not audit:
        return rule_set
    audits = dict(zip((rule.id for rule in rule_set.rules), audit_list(rule_set, dataset)))
    return replace(rule_set, counts=replace(rule_set.counts, audit=audits))


def part_statistics(rule_set: RuleSet, dataset: Dataset) -> list[Statistics]:
    """The rows of each of a list's rules, or of a tree's added rules and then its nodes."""
    if not (tree := rule_set.tree):
        return dataset.tally(rule_set)
    # With a fallback at every node, the tally shows where each row stops.
    specs = [NodeSpec(node.depth, node.test, node.then) for node in tree.nodes]
    numbers = count(rule_set.last_id + 1)
    full = build_tree(specs, rule_set.column, rule_numbers=numbers)
    asked = rule_set.draft(replace(full, added=tree.added))
    stopped = {rule.id: rows for rule, rows in zip(asked.all_rules, dataset.tally(asked))}
    reached: dict[str, Statistics] = {}
    for node in reversed(full.nodes):
        here = [stopped[rule.id] for rule in (node.spec.rule, node.fallback) if rule]
        reached[node.id] = total([*here, *(reached[child.id] for child in node.children)])
    return [*(stopped[rule.id] for rule in tree.added), *(reached[n.id] for n in full.nodes)]


def also_read(rule_set: RuleSet, names: Sequence[str]) -> list[Column]:
    """The columns of a new table that no rule may test, but that the figures of alerts need."""
    wanted = rule_set.task.value, rule_set.task.time
    return [c for c in rule_set.columns if c.name in wanted and matching(c.name, names)]


def audit_list(rule_set: RuleSet, dataset: Dataset) -> list[RuleAudit]:
    """The audit of each rule of a list, without its fallbacks."""
    if isinstance(dataset, MemoryDataset):
        audits = dataset.audit(rule_set)
    else:
        audits = audit_by_queries(rule_set, dataset)
    for j, value in enumerate(_value_shares(rule_set, dataset)[: len(audits)]):
        alone = _value_shares(_alone(rule_set, rule_set.rules[j]), dataset)[0]
        audits[j] = audits[j]._replace(value=value, value_alone=alone)
    return audits


def _alone(rule_set: RuleSet, rule: Rule) -> RuleSet:
    return rule_set.draft(DecisionList((rule,), rule_set.fallbacks[-1:]))


def audit_by_queries(rule_set: RuleSet, dataset: Dataset) -> list[RuleAudit]:
    """The audit for a table in a database, from a few counts of each rule."""

    def changed_without(rule: Rule, others: Collection[str]) -> list[Statistics]:
        kept = (other for other in rule_set.rules if other is not rule and other.id not in others)
        rest = rule_set.draft(DecisionList(tuple(kept), rule_set.fallbacks))
        return [
            rows
            for (before, after), rows in dataset.flows(rule_set, rest).items()
            if rule_set.all_rules[before] is rule and rest.all_rules[after].then != rule.then
        ]

    audits, spare = [], set[str]()
    for rule in reversed(rule_set.rules):
        matches, changed = dataset.tally(_alone(rule_set, rule))[0], changed_without(rule, ())
        if rule.role is not Role.GUARD and not (changed_without(rule, spare) if spare else changed):
            spare.add(rule.id)
        audits.append(RuleAudit(matches, total([matches - matches, *changed]), rule.id in spare))
    return audits[::-1]


def _value_shares(rule_set: RuleSet, dataset: Dataset) -> list[float]:
    """Each rule's and fallback's share of the cases' value. Empty where that is not known."""
    outcome, value = rule_set.outcome, rule_set.task.value
    if value is None or outcome.positive is None:
        return []
    sums = dataset.value_sums(rule_set, value, outcome.classes.index(outcome.positive))
    # Rounded, because a database adds the amounts in any order.
    return [round(amount / (math.fsum(sums) or 1), 9) for amount in sums]


def _days_spanned(rule_set: RuleSet, dataset: Dataset) -> int | None:
    time = rule_set.task.time
    if not any(p.column.name == time and p.column.kind == "date" for p in dataset.profiles):
        return None
    if not (dates := dataset.value_range(str(time))):
        return None
    first, last = (Day.of(date).number for date in dates)
    return int(last - first + 1)


def check_values(task: Task, dataset: Dataset) -> None:
    """Refuse blank or negative amounts. A file's are checked earlier, where their line is known."""
    if task.value is None:
        return
    values = dataset.only([task.value])
    source = values.source(binned=True)
    [bins], [profile] = source.bins, values.profiles
    is_blank = profile.present < source.objective.rows(source.objective.whole)
    if is_blank or bins.column.kind != "numeric" or bins.low[0] < 0:
        fault = "blank" if is_blank else "negative"
        raise option_error(
            "value", f"{quoted(task.value)} is {fault} in some rows. Correct or remove them."
        )
