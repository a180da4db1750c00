"""A rule that is being typed: how it can go on, and the edit that would add it."""

from typing import Any

from rulegen.model.columns.column import Label, show
from rulegen.model.language.completion import Completion, complete
from rulegen.model.language.words import word
from rulegen.model.outcomes.rate import Rate
from rulegen.model.predicates.conditions import Condition
from rulegen.model.ruleset import RuleSet
from rulegen.workbench.workspace import Workspace


def completion_in(workspace: Workspace, text: str) -> Completion:
    """Complete conditions from every column of the table but the target."""
    rule_set = workspace.current.rule_set
    table_columns = [c for c in workspace.table_columns() if c.name != rule_set.outcome.target]
    tests = {name: list(conditions) for name, conditions in rule_set.tests.items()}
    for column in table_columns:
        if column.kind == "nominal" and column.seen:
            tests.setdefault(column.name, []).append(
                Condition.among(column.name, column.seen.values)
            )
    columns = {column.name: column for column in table_columns} | rule_set.column
    return complete(text, columns, tests)


def answer_choices(rule_set: RuleSet) -> list[Label]:
    """Return the answers that the rules know, the likeliest for a new rule first."""
    outcome = rule_set.outcome
    if not outcome.classes:
        return []
    labels = [*(band.name for band in rule_set.task.bands), *outcome.actions]
    given = {rule.then for rule in rule_set.all_rules}
    labels += (label for label in outcome.classes if label in given or not outcome.actions)
    if rule_set.unknown is not None:
        labels.append(rule_set.unknown)
    if isinstance(outcome, Rate) and not rule_set.task.bands and outcome.alarm in labels:
        labels.insert(0, outcome.alarm)
    return list(dict.fromkeys(labels))


def add_edits(conditions: str, answer: Label) -> dict[str, Any]:
    return {"add": f"{conditions.strip()} -> {word(answer)}"}


def best_amount(workspace: Workspace, conditions: str) -> str:
    """Return the amount that suits the training rows which pass the conditions."""
    rule_set = workspace.preview(add_edits(conditions, 0)).rule_set
    statistics, whole = rule_set.statistics(rule_set.rules[0]), rule_set.whole
    if not (statistics and whole and whole.rows):
        return "0"
    return show(rule_set.outcome.answer(statistics if statistics.rows else whole, whole))
