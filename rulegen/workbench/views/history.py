"""The History tab: each step with its effect, and the commands that repeat the steps."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from flask import Blueprint, Response

from rulegen.check.flows import recorded_impact
from rulegen.errors import RulegenError, plural
from rulegen.workbench.headline import Cell, ScoreChange, rule_count, score_changes
from rulegen.workbench.highlighting import highlighted
from rulegen.workbench.history.commands import replay, starting_file
from rulegen.workbench.history.wording import Action, describe_step
from rulegen.workbench.steps import Step
from rulegen.workbench.views.support import attachment, body, destination, render, workspace

blueprint = Blueprint("history", __name__)


class Entry(NamedTuple):
    actions: list[Action]
    rules: Cell
    scores: list[ScoreChange]
    effect: str
    notes: list[str]


# A step never changes, and neither does the one before it.
_entries: WeakKeyDictionary[Step, Entry] = WeakKeyDictionary()


def _entry(step: Step, previous: Step | None) -> Entry:
    if step not in _entries:
        _entries[step] = _new_entry(step, previous)
    return _entries[step]


def _new_entry(step: Step, previous: Step | None) -> Entry:
    effect = ""
    if step.edits and (impact := recorded_impact(step.rule_set)):
        rows = plural(impact.changed_rows, "training row")
        effect = f"Changed the answer of {rows}" if impact.changed_rows else "Changed no answer"
    return Entry(
        describe_step(step, previous),
        rule_count(step, previous or step),
        score_changes(previous or step, step),
        effect,
        list(step.notes),
    )


@blueprint.get("/history")
def history() -> str:
    steps, saves_to = workspace().steps, destination().path
    plan = replay(workspace(), str(saves_to) if saves_to else None)
    scripts = {"Shell": plan.shell(), "Python": plan.python()}
    return render(
        "history",
        entries=[_entry(step, previous) for step, previous in zip(steps, [None, *steps])],
        position=workspace().position,
        has_holdout=any(step.unseen for step in steps),
        fingerprint=workspace().current.rule_set.fingerprint,
        plan=plan,
        scripts={title: text for title, text in scripts.items() if text},
        highlighted=highlighted,
    )


@blueprint.post("/history/go")
def go_to() -> dict[str, Any]:
    workspace().go_to(body(position=int)["position"])
    return {}


@blueprint.get("/history/start")
def starting_rules() -> Response:
    """Send the rules as they were opened, for commands that cannot rely on their file."""
    if not (opened := workspace().opened):
        raise RulegenError("These rules were learned here, so no file was opened.")
    return attachment(opened.emit("json"), starting_file(opened))
