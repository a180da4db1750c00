"""The table by decision, with which listings, reports and pages lead."""

from collections.abc import Sequence

from rulegen.check.decisions import Decision, decisions
from rulegen.check.diff import Difference
from rulegen.model.language.words import amount, percent, word
from rulegen.model.outcomes.base import Outcome, Sample, Statistics
from rulegen.model.outcomes.classes import Classes
from rulegen.model.ruleset import RuleSet
from rulegen.report.document import Table


def gives_decisions(rule_set: RuleSet) -> bool:
    """Whether the answers are decisions: actions, bands, or a flag for a positive class."""
    return bool(rule_set.outcome.actions) or rule_set.outcome.positive is not None


def counted_decisions(rule_set: RuleSet, sample: Sample | None = None) -> Table:
    """Return the table of a sample, or of the rows that the rules were counted on.

    It has no rows unless the rules give decisions.
    """
    counted = sample or rule_set
    answered = counted.answered if gives_decisions(rule_set) else None
    outcome = counted.outcome
    return decision_table(outcome, decisions(outcome, answered or [], rule_set.task))


def decision_changes(difference: Difference) -> Table:
    """Give each decision's figures before and after a change, if it was counted on a table."""
    impact, old, new = difference.impact, difference.old, difference.new
    if not (impact and impact.rows and (gives_decisions(old) or gives_decisions(new))):
        return Table([], [])
    outcome = impact.outcome or Classes("")
    parts = [flow.statistics or Statistics(0, (0,), flow.rows) for flow in impact.flows]
    was = [flow.old.then for flow in impact.flows]
    now = [flow.new.then for flow in impact.flows]
    # Both sides list the same answers in the same order, even one that they give to no row.
    given = {*was, *now}
    answers = [rule.then for rule in (*new.all_rules, *old.all_rules) if rule.then in given]
    no_rows = [(then, parts[0] - parts[0]) for then in [*answers, *was, *now]]
    before, after = (
        decision_table(outcome, decisions(outcome, [*no_rows, *zip(side, parts)], new.task))
        for side in (was, now)
    )
    rows = [
        [cell if cell == later else f"{cell} → {later}" for cell, later in zip(*pair)]
        for pair in zip(before.rows, after.rows)
    ]
    return Table(after.head, rows)


def decision_table(outcome: Outcome, given: Sequence[Decision]) -> Table:
    """Give each decision's rows and share, and the outcomes of those rows that have one."""
    cells = [decision_cells(outcome, decision, given) for decision in given]
    head = ["Decision", *cells[0]] if cells else []
    rows = [[word(decision.then), *row.values()] for decision, row in zip(given, cells)]
    return Table(head, rows)


def decision_cells(
    outcome: Outcome, decision: Decision, among: Sequence[Decision]
) -> dict[str, str]:
    """Return a decision's figures by heading. All the decisions `among` get the same headings."""
    statistics = decision.statistics
    cells = {
        "Rows": f"{decision.rows:,}",
        "Share of weight" if outcome.weight else "Share": percent(decision.share),
    }
    if not any(other.statistics.rows for other in among):
        return cells
    if any(other.unlabelled for other in among):
        cells["With outcome"] = f"{statistics.rows:,}"
    if decision.cases is not None:
        outcomes = {"Cases": f"{decision.cases:,}", "Rate": percent(decision.rate)}
    elif outcome.classes:
        shares = outcome.shares(statistics)
        outcomes = {
            f"Actually {word(label)}": f"{count:,} ({percent(shares[label])})"
            for label, count in zip(outcome.classes, outcome.counts(statistics))
        }
    else:
        outcomes = {"Rate" if outcome.exposure else "Mean": amount(decision.mean)}
    if not statistics.rows:
        outcomes = dict.fromkeys(outcomes, "unknown" if decision.rows else "–")
    return cells | outcomes
