"""The rows of the ordered list: each rule with its figures, its marks and its audit."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from rulegen.check.findings import Fault, Finding, find_faults
from rulegen.emit.wording import wording
from rulegen.model.rules.rule import Role, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions
from rulegen.report.findings import Sentence, advice
from rulegen.report.listing import FIGURES, Entry, listing
from rulegen.report.page import drawing
from rulegen.workbench.lists.thresholds import Threshold, phrase_pieces
from rulegen.workbench.steps import Step

ROLE_MEANINGS = {
    Role.GUARD: "Catches blanks and values that training never had, before later rules can.",
    Role.FALLBACK: "Answers a row that fits no rule.",
    Role.DEFAULT: "Answers every row that no rule above it takes.",
}
# The mark for each fault of the audit, and its meaning.
FAULT_MARKS = {
    Fault.IMPOSSIBLE: ("impossible", "It can never fire, as no row can pass its conditions."),
    Fault.UNREACHABLE: ("dead", "Earlier rules take every row that could pass it."),
    Fault.SHADOWED: ("shadowed", "Earlier rules took all the training rows that passed it."),
    Fault.IDLE: ("never fired", "It answers no training row."),
    Fault.REDUNDANT: ("spare", "It changes no answer: later rules would give its rows the same."),
    Fault.POOR: ("poor", "Its rows do as those of the decision that they would otherwise get."),
}


class Row(NamedTuple):
    rule: Rule
    conditions: Sequence[Sequence[str | Threshold]]
    entries: Sequence[Entry]  # on training, and then on any holdout
    marks: Mapping[str, str]  # each with its meaning
    findings: Sequence[Sentence]


class RuleTable(NamedTuple):
    rows: Sequence[Row]
    headings: Mapping[str, str]  # by figure, as a listing has them
    spare: Sequence[Rule]  # they can go together, and no training row changes its answer


@lru_cache(maxsize=4)
def faults_of(step: Step) -> Sequence[Finding]:
    """Return the audit's findings. They are kept, as their proofs are slow in a long list."""
    return find_faults(step.rule_set)


def rule_table(step: Step) -> RuleTable:
    """Describe the rules of a list in the order in which they are tried."""
    rule_set = step.rule_set
    listings = [listing(rule_set, EmitOptions(sort="order", unseen=step.unseen))]
    if step.on_holdout:
        listings.append(listing(step.on_holdout, EmitOptions(sort="order")))
    spare: Sequence[Rule] = ()
    findings: dict[str, list[Finding]] = defaultdict(list)
    for finding in faults_of(step):
        if finding.fault is Fault.SPARE:
            spare = finding.rules
            continue
        for rule in finding.rules:
            findings[rule.id].append(finding)
    rows = [
        _row(rule_set, entries, findings[entries[0].rule.id])
        for entries in zip(*(each.entries for each in listings))
    ]
    return RuleTable(rows, listings[0].headings, spare)


def _row(rule_set: RuleSet, entries: Sequence[Entry], findings: Sequence[Finding]) -> Row:
    rule = entries[0].rule
    marks = _marks(rule_set, entries[0])
    marks |= dict(FAULT_MARKS[finding.fault] for finding in findings)
    # Where a finding names no other rule and has no figures, its mark says it all.
    sentences = advice([finding for finding in findings if finding.shadows or finding.evidence])
    return Row(rule, phrase_pieces(rule, rule_set), entries, marks, sentences)


def _marks(rule_set: RuleSet, entry: Entry) -> dict[str, str]:
    described = {
        "wrong": ("wrong", "Its rows show, beyond chance, that another answer does better."),
        "weak": ("weak", f"It has {wording(rule_set).WEAK}"),
        "decayed": ("does not hold", "On the holdout it differs by more than chance explains."),
    }
    marks = dict(described[mark] for mark in drawing.marks(entry))
    if edited := rule_set.history.edited(entry.rule):
        marks["edited"] = edited
    return marks


def headline_heading(rule_set: RuleSet) -> str:
    """Name the one figure that says most about a rule."""
    outcome = rule_set.outcome
    if outcome.actions and outcome.positive is None:
        return FIGURES["outcomes"].heading
    return FIGURES["rate" if outcome.exposure else outcome.HEADLINE].heading


def headline(rule_set: RuleSet, entry: Entry) -> str:
    """Write that figure. An action has no accuracy, so among actions it is a class's share."""
    outcome = rule_set.outcome
    if not (entry.statistics and entry.statistics.volume):
        return "–"
    has_actions = outcome.actions and outcome.positive is None
    return entry.text("outcomes" if has_actions else outcome.HEADLINE)
