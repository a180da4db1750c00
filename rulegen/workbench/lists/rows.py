"""The rows of the ordered list: each rule with its figures, its marks and its audit."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rulegen.check.findings import Fault, Finding
from rulegen.model.columns.column import Label
from rulegen.model.language import words
from rulegen.model.rules.rule import Role, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions
from rulegen.report.findings import Sentence, advice
from rulegen.report.listing import FIGURES, Entry, listing
from rulegen.workbench.lists.thresholds import Threshold, phrase_pieces
from rulegen.workbench.marks import Mark, marks_of
from rulegen.workbench.steps import Step

ROLE_MEANINGS = {
    Role.GUARD: "Answers blanks and values that training never had, before later rules can.",
    Role.FALLBACK: "Answers a row that fits no rule.",
    Role.DEFAULT: "Answers every row that no rule above it takes.",
}
# The mark for each fault of the audit.
FAULT_MARKS = {
    Fault.IMPOSSIBLE: Mark(
        "impossible", "fault", "It can never fire, as no row can pass its conditions."
    ),
    Fault.UNREACHABLE: Mark("dead", "fault", "Earlier rules take every row that could pass it."),
    Fault.SHADOWED: Mark(
        "shadowed", "fault", "Earlier rules took all the training rows that passed it."
    ),
    Fault.IDLE: Mark("never fired", "fault", "It answers no training row."),
    Fault.REDUNDANT: Mark(
        "spare", "spare", "It changes no answer: later rules would give its rows the same."
    ),
    Fault.POOR: Mark(
        "poor", "fault", "Its rows do as those of the decision that they would otherwise get."
    ),
}


class Row(NamedTuple):
    rule: Rule
    conditions: Sequence[Sequence[str | Threshold]]
    typed: str  # the conditions, as "Add a rule" takes them
    entries: Sequence[Entry]  # on training, and then on any holdout
    marks: Sequence[Mark]
    findings: Sequence[Sentence]


class Guards(NamedTuple):
    rules: Sequence[Rule]
    column_names: Sequence[str]
    answers: Sequence[Label]
    rows: Sequence[int]  # that they answer together, on training and then on any holdout


class RuleTable(NamedTuple):
    rows: Sequence[Row]
    guards: Guards | None
    headings: Mapping[str, str]  # by figure, as a listing has them
    spare: Sequence[Rule]  # they can go together, and no training row changes its answer


def _guards(rows: Sequence[Row], step: Step) -> Guards | None:
    """Sum up the guards, which the list folds into one line."""
    guards = [row.rule for row in rows if row.rule.role is Role.GUARD]
    if not guards:
        return None
    tested = dict.fromkeys(test.column for rule in guards for test in rule.when)
    return Guards(
        guards,
        [words.name_of(step.rule_set.column[name]) for name in tested],
        list(dict.fromkeys(rule.then for rule in guards)),
        [sum(map(counted.volume, guards)) for counted in step.sides.values()],
    )


def rule_table(step: Step) -> RuleTable:
    """Describe the rules of a list in the order in which they are tried."""
    listings = [listing(rule_set, EmitOptions(sort="order")) for rule_set in step.sides.values()]
    spare: Sequence[Rule] = ()
    findings: dict[str, list[Finding]] = defaultdict(list)
    for finding in step.faults:
        if finding.fault is Fault.SPARE:
            spare = finding.rules
            continue
        for rule in finding.rules:
            findings[rule.id].append(finding)
    rows = [
        _row(step, entries, findings[entries[0].rule.id])
        for entries in zip(*(each.entries for each in listings))
    ]
    return RuleTable(rows, _guards(rows, step), listings[0].headings, spare)


def _row(step: Step, entries: Sequence[Entry], findings: Sequence[Finding]) -> Row:
    rule_set, rule = step.rule_set, entries[0].rule
    fault_marks = dict.fromkeys(FAULT_MARKS[finding.fault] for finding in findings)
    marks = [*marks_of(step)[rule.id], *fault_marks]
    # Where a finding names no other rule and has no figures, its mark says it all.
    sentences = advice([finding for finding in findings if finding.shadows or finding.evidence])
    typed = words.sentence(rule.when, rule_set.column)
    return Row(rule, phrase_pieces(rule, rule_set), typed, entries, marks, sentences)


def main_figure_heading(rule_set: RuleSet) -> str:
    """Name the one figure that says most about a rule."""
    outcome = rule_set.outcome
    if outcome.actions and outcome.positive is None:
        return FIGURES["outcomes"].heading
    return FIGURES["rate" if outcome.exposure else outcome.HEADLINE].heading


def main_figure(rule_set: RuleSet, entry: Entry) -> str:
    """Write a rule's main figure. Actions have no accuracy, so they show a class's share."""
    outcome = rule_set.outcome
    if not (entry.statistics and entry.statistics.volume):
        return "–"
    has_actions = outcome.actions and outcome.positive is None
    return entry.text("outcomes" if has_actions else outcome.HEADLINE)
