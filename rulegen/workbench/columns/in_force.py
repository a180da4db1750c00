"""The options of learning that hold for the current step, and what they made of each column."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from rulegen.errors import RulegenError, holding_notes
from rulegen.model.columns.column import Kind
from rulegen.options import ColumnOptions, LearnOptions
from rulegen.table.column_status import ColumnStatus, Reason, recording_statuses
from rulegen.table.selection import choose, columns_named_by
from rulegen.workbench.columns import form
from rulegen.workbench.workspace import Workspace


def options_in_force(workspace: Workspace) -> dict[str, Any]:
    """Return the keywords of the last learning, or else those that the opened rules record."""
    step = workspace.current
    options = form.learning_options(step.options)
    if step.was_learned:
        return options
    opened = workspace.steps[workspace.last_start].rule_set
    return form.recorded_options(opened, workspace.raw) | step.division.reading.given | options


def column_statuses(workspace: Workspace) -> Mapping[str, ColumnStatus]:
    """Return what learning recorded. Opened rules have only what their options imply."""
    step, raw = workspace.current, workspace.raw
    if step.was_learned:
        return step.column_statuses
    options = options_in_force(workspace)
    with holding_notes(), recording_statuses() as statuses, suppress(RulegenError):
        choose(ColumnOptions.of(options), LearnOptions.of(options), raw.names, raw.name)
    return statuses | {step.rule_set.outcome.target: ColumnStatus(Reason.TARGET)}


def stated_kinds(options: Mapping[str, Any], names: list[str]) -> dict[str, Kind]:
    """Return the kind of each column for which the options state one."""
    given = ColumnOptions.of(options)
    return {name: kind for kind in form.KINDS for name in columns_named_by(kind, given, names)}
