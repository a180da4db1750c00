"""The Columns tab: how each column was read and used, and the form for learning again."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from flask import Blueprint, request

from rulegen.emit import captions
from rulegen.errors import RulegenError, holding_notes, plural
from rulegen.model.columns.column import Kind, show
from rulegen.options import ColumnOptions, LearnOptions
from rulegen.table.selection import choose, columns_named_by
from rulegen.table.verdicts import Reason, Verdict, recording_verdicts
from rulegen.workbench import learning_form as form
from rulegen.workbench.column_rows import SCREENED, ColumnRow, column_label, column_rows
from rulegen.workbench.column_summaries import ColumnSummary, class_labels, column_summaries
from rulegen.workbench.learning_job import LearningJob
from rulegen.workbench.views.support import render, unlocked, workspace
from rulegen.workbench.workspace import Workspace

blueprint = Blueprint("columns", __name__)
POLL_SECONDS = 0.25
_jobs: WeakKeyDictionary[Workspace, LearningJob] = WeakKeyDictionary()


class KeptOption(NamedTuple):
    name: str
    label: str
    text: str
    help: str
    task: str | None  # the only one that takes it
    is_fixed: bool
    is_about_target: bool


@blueprint.get("/columns")
def columns() -> str:
    bench = workspace()
    step, options, names = bench.current, _options_in_force(), bench.raw.names
    outcome, kinds = step.rule_set.outcome, _stated_kinds(options)
    summaries = column_summaries(bench, options, kinds)
    rows = column_rows(names, step.rule_set, _verdicts(options), summaries, kinds)
    positive = "" if outcome.positive is None else show(outcome.positive)
    return render(
        "columns",
        rows=rows,
        summary=_summary(rows),
        basis=id(step.division),  # the page keeps unsent answers until this changes
        targets={name: column_label(name) for name in bench.raw.cells},
        classes=[show(label) for label in outcome.classes],
        task=form.task_of(options),
        texts=form.field_texts(options) | {"target": outcome.target, "positive": positive},
        help={name: form.OPTIONS[name].help for name in form.FIELDS}
        | {"holdout": "The share of the rows to keep back from learning."},
        kept=[_kept(name, text) for name, text in form.kept_options(options).items()],
        has_edits=bool(step.edits or step.rule_set.is_imported or captions.edits(step.rule_set)),
    )


@blueprint.get("/columns/classes")
def classes() -> list[str]:
    labels = class_labels(workspace(), request.args["target"], _options_in_force())
    return [show(label) for label in labels]


@blueprint.post("/columns/learn")
def learn() -> dict[str, Any]:
    bench, in_force = workspace(), _options_in_force()
    if (job := _jobs.get(bench)) and job.is_running:
        raise RulegenError("Learning is already under way. Wait for it, or cancel it.")
    answers = form.Answers.of(request.get_json())
    summaries = column_summaries(bench, in_force, _stated_kinds(in_force))
    screened = {
        name: summary.column.kind
        for name, verdict in bench.current.verdicts.items()
        if verdict.reason in SCREENED and isinstance(summary := summaries[name], ColumnSummary)
    }
    options = form.answered_options(in_force, answers, bench.raw.names, screened)
    _jobs[bench] = LearningJob(bench, options)
    return {"state": "running", "message": _jobs[bench].message}


@blueprint.get("/columns/job")
@unlocked
def job_state() -> dict[str, Any]:
    """Say how learning stands. While it runs, the answer waits a moment for it to end."""
    bench = workspace()
    if not (job := _jobs.get(bench)):
        return {"state": "idle"}
    job.wait(POLL_SECONDS)
    if job.is_running:
        return {"state": "running", "message": job.message}
    if error := job.error:
        job.error = None  # so that a reloaded page, whose form is new, is not refused again
        raise error
    if not job.step:
        return {"state": "idle"}
    return {"state": "ready" if job.version == bench.version else "overtaken"}


@blueprint.post("/columns/accept")
def accept() -> dict[str, Any]:
    """Make the learned rules the current step. If the rules changed meanwhile, ask first."""
    bench = workspace()
    if not (job := _jobs.get(bench)) or not job.step:
        return {"state": "idle"}
    if job.version != bench.version and not request.get_json().get("despite_changes"):
        return {"state": "overtaken"}
    bench.push(job.step)
    del _jobs[bench]
    return {"state": "accepted", "notes": job.step.notes}


@blueprint.post("/columns/discard")
def discard() -> dict[str, Any]:
    """Cancel learning, or forget its result."""
    if job := _jobs.pop(workspace(), None):
        job.cancel()
    return {"state": "idle"}


def _options_in_force() -> dict[str, Any]:
    """Return the keywords of the last learning, or else those that the opened rules record."""
    bench = workspace()
    options = form.learning_options(bench.current.options)
    if bench.current.verdicts:  # only learning gives any
        return options
    recorded = form.recorded_options(bench.steps[0].rule_set, bench.raw)
    return recorded | bench.current.division.reading.given | options


def _verdicts(options: Mapping[str, Any]) -> Mapping[str, Verdict]:
    """Return the verdicts of learning. Opened rules have only those that their options imply."""
    step, raw = workspace().current, workspace().raw
    if step.verdicts:
        return step.verdicts
    with holding_notes(), recording_verdicts() as verdicts, suppress(RulegenError):
        choose(ColumnOptions.of(options), LearnOptions.of(options), raw.names, raw.name)
    return verdicts | {step.rule_set.outcome.target: Verdict(Reason.TARGET)}


def _stated_kinds(options: Mapping[str, Any]) -> dict[str, Kind]:
    given, names = ColumnOptions.of(options), workspace().raw.names
    return {name: kind for kind in form.KINDS for name in columns_named_by(kind, given, names)}


def _summary(rows: list[ColumnRow]) -> str:
    derived = sum(row.is_derived for row in rows)
    states = Counter(row.state for row in rows)
    parts = [plural(len(rows) - derived, "column")]
    counts = {"derived": derived, "used": states["used"], "left out": states["left-out"]}
    parts += [f"{count:,} {label}" for label, count in counts.items() if count]
    return " · ".join([*parts, plural(len(workspace().tables.training), "training row")])


def _kept(name: str, text: str) -> KeptOption:
    tasks = (task for task, names in form.TASK_OPTIONS.items() if name in names)
    return KeptOption(
        name=name,
        label=name.replace("_", " "),
        text=text,
        help=(form.OPTIONS | form.READING)[name].help,
        task=next(tasks, None),
        is_fixed=name in form.READING,  # the table is in memory already
        is_about_target=name in form.ABOUT_THE_TARGET,
    )
