"""The table by decision, with which listings, reports and pages lead."""

from collections.abc import Sequence

from rulegen.check.decisions import Decision
from rulegen.model.language.words import amount, percent, word
from rulegen.model.outcomes.base import Outcome
from rulegen.model.ruleset import RuleSet
from rulegen.report.document import Table


def gives_decisions(rule_set: RuleSet) -> bool:
    """Whether the answers are decisions: actions, bands, or a flag for a positive class."""
    return bool(rule_set.outcome.actions) or rule_set.outcome.positive is not None


def decision_table(outcome: Outcome, decisions: Sequence[Decision]) -> Table:
    """Give each decision's rows and share, and the outcomes of those rows that have one."""
    cells = [decision_cells(outcome, decision, decisions) for decision in decisions]
    head = ["Decision", *cells[0]] if cells else []
    rows = [[word(decision.then), *row.values()] for decision, row in zip(decisions, cells)]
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
