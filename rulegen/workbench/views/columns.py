"""The Columns tab: how each column was read and used, and the form for learning again."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from flask import Blueprint, request

from rulegen.emit import captions
from rulegen.errors import RulegenError, plural
from rulegen.model.columns.column import show
from rulegen.options.mentions import with_names
from rulegen.workbench.columns import form
from rulegen.workbench.columns.in_force import column_statuses, options_in_force, stated_kinds
from rulegen.workbench.columns.job import LearningJob
from rulegen.workbench.columns.rows import SCREENED, ColumnRow, column_label, column_rows
from rulegen.workbench.columns.summaries import (
    ColumnSummary,
    Summaries,
    class_labels,
    column_summaries,
)
from rulegen.workbench.views.support import body, render, unlocked, workspace
from rulegen.workbench.workspace import Workspace

blueprint = Blueprint("columns", __name__)
POLL_SECONDS = 0.25
_jobs: WeakKeyDictionary[Workspace, LearningJob] = WeakKeyDictionary()


class OtherOption(NamedTuple):
    name: str
    label: str
    text: str
    help: str
    task: str | None  # the only one that takes it
    is_fixed: bool
    is_about_target: bool


@blueprint.get("/columns")
def columns() -> str:
    step, options, raw = workspace().current, options_in_force(workspace()), workspace().raw
    outcome, kinds = step.rule_set.outcome, stated_kinds(options, raw.names)
    summaries = column_summaries(workspace(), options, kinds)
    rows = column_rows(raw.names, step.rule_set, column_statuses(workspace()), summaries, kinds)
    positive = "" if outcome.positive is None else show(outcome.positive)
    texts = form.field_texts(options) | {"target": outcome.target, "positive": positive}
    return render(
        "columns",
        rows=rows,
        summary=_summary(rows),
        basis=step.division.number,  # the page keeps unsent answers until this changes
        targets={name: column_label(name) for name in raw.cells},
        role_choices=_role_choices(summaries, texts),
        classes=[show(label) for label in outcome.classes],
        task=form.task_of(options),
        texts=texts,
        help={name: with_names(form.OPTIONS[name].help, _option_label) for name in form.FIELDS}
        | {"holdout": "The share of the rows to hold out from learning."},
        others=[_other_option(name, text) for name, text in form.other_options(options).items()],
        has_edits=bool(step.edits or step.rule_set.is_imported or captions.edits(step.rule_set)),
        was_learned=step.was_learned,
    )


@blueprint.get("/columns/classes")
def classes() -> list[str]:
    labels = class_labels(workspace(), request.args["target"], options_in_force(workspace()))
    return [show(label) for label in labels]


@blueprint.post("/columns/learn")
def learn() -> dict[str, Any]:
    in_force, names = options_in_force(workspace()), workspace().raw.names
    if (job := _jobs.get(workspace())) and job.is_running:
        raise RulegenError("Learning is already under way. Wait for it, or cancel it.")
    answers = form.Answers.of(body())
    summaries = column_summaries(workspace(), in_force, stated_kinds(in_force, names))
    screened = {
        name: summary.column.kind
        for name, status in workspace().current.column_statuses.items()
        if status.reason in SCREENED and isinstance(summary := summaries[name], ColumnSummary)
    }
    options = form.answered_options(in_force, answers, names, screened)
    job = _jobs[workspace()] = LearningJob(workspace(), options)
    return {"state": "running", "message": job.message}


@blueprint.post("/columns/recount")
def recount() -> dict[str, Any]:
    """Count opened rules again with another positive class or holdout, and learn nothing."""
    changes = form.counting_changes(form.Answers.of(body()), options_in_force(workspace()))
    workspace().push(workspace().reopened(changes))
    return {"state": "accepted"}


@blueprint.get("/columns/job")
@unlocked
def job_state() -> dict[str, Any]:
    """Say how learning stands. While it runs, the answer waits a moment for it to end."""
    if not (job := _jobs.get(workspace())):
        return {"state": "idle"}
    job.wait(POLL_SECONDS)
    if job.is_running:
        return {"state": "running", "message": job.message}
    if error := job.error:
        job.error = None  # so that a reloaded page, whose form is new, is not refused again
        raise error
    if not job.step:
        return {"state": "idle"}
    return {"state": "ready" if job.version == workspace().version else "overtaken"}


@blueprint.post("/columns/accept")
def accept() -> dict[str, Any]:
    """Make the learned rules the current step. If the rules changed meanwhile, ask first."""
    if not (job := _jobs.get(workspace())) or not job.step:
        return {"state": "idle"}
    if job.version != workspace().version and not body().get("despite_changes"):
        return {"state": "overtaken"}
    workspace().push(job.step)
    del _jobs[workspace()]
    return {"state": "accepted"}


@blueprint.post("/columns/discard")
def discard() -> dict[str, Any]:
    """Cancel learning, or forget its result."""
    if job := _jobs.pop(workspace(), None):
        job.cancel()
    return {"state": "idle"}


def _role_choices(summaries: Summaries, texts: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """Return, for each role, the labels of the columns that suit it and of its present one."""
    kinds = {
        name: summary.column.kind
        for name in workspace().raw.cells
        if name and isinstance(summary := summaries[name], ColumnSummary)
    }
    choices = {}
    for role, suitable in form.ROLES.items():
        names = [name for name, kind in kinds.items() if kind in suitable]
        present = [texts[role]] if texts[role] else []
        choices[role] = {name: column_label(name) for name in [*names, *present]}
    return choices


def _summary(rows: list[ColumnRow]) -> str:
    derived = sum(row.is_derived for row in rows)
    states = Counter(row.state for row in rows)
    parts = [plural(len(rows) - derived, "column")]
    counts = {"derived": derived, "used": states["used"], "left out": states["left-out"]}
    parts += [f"{count:,} {label}" for label, count in counts.items() if count]
    return " · ".join([*parts, plural(len(workspace().tables.training), "training row")])


def _option_label(name: str) -> str:
    return name.replace("_", " ")


def _other_option(name: str, text: str) -> OtherOption:
    tasks = (task for task, names in form.TASK_OPTIONS.items() if name in names)
    return OtherOption(
        name=name,
        label=_option_label(name),
        text=text,
        help=with_names((form.OPTIONS | form.READING)[name].help, _option_label),
        task=next(tasks, None),
        is_fixed=name in form.READING,  # the table is in memory already
        is_about_target=name in form.ABOUT_THE_TARGET,
    )
