"""What the Rules tab should say about the choices of learning."""

from collections.abc import Mapping

from rulegen.learner.warnings import RARE
from rulegen.model.columns.column import Label
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.table.column_status import ColumnStatus, Reason
from rulegen.workbench.columns.rows import column_label

# Each completes "This rule tests amount, …". {} stands for the status's detail.
CAUTIONS = {
    Reason.IGNORED: "which you left out of learning.",
    Reason.LEAK: "which nearly gives the target away. Is it known in time?",
    Reason.IDENTIFIER: "which looks {}.",
    Reason.KEPT_IDENTIFIER: "which looks {}.",
    Reason.TIED: "which could undo a direction that you set.",
    Reason.ROLE: "which is the {} column, so learning never tests it.",
}
# These also hold for a value that is derived from the column.
INHERITED = (Reason.IGNORED, Reason.LEAK)


def column_cautions(
    rule: Rule, rule_set: RuleSet, statuses: Mapping[str, ColumnStatus]
) -> list[str]:
    """Warn of each column that a new rule tests although learning avoided or doubted it."""
    cautions = {}
    for test in rule.when:
        for name in (test.column, *rule_set.column[test.column].sources):
            status = statuses.get(name)
            if status and status.reason in (CAUTIONS if name == test.column else INHERITED):
                clause = CAUTIONS[status.reason].format(status.detail)
                cautions[name] = f"This rule tests {column_label(name)}, {clause}"
    return list(cautions.values())


def rare_class(rule_set: RuleSet) -> tuple[Label, float] | None:
    """Return a class that would suit as the positive one, and its share, if none is chosen."""
    outcome, whole = rule_set.outcome, rule_set.whole
    if outcome.positive is not None or len(outcome.classes) < 2 or not (whole and whole.rows):
        return None
    # Among many classes some are always rare, so that matters only where nothing was learned.
    if len(outcome.classes) > 2 and len(rule_set.rules) > 1:
        return None
    shares = outcome.shares(whole)
    label = min(shares, key=shares.__getitem__)
    return (label, shares[label]) if 0 < shares[label] < RARE else None
