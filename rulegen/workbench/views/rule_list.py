"""The ordered rules, the bar that adds a rule, and the previews of their edits."""

from typing import Any

from flask import Blueprint, request

from rulegen.model.columns.column import show
from rulegen.model.language import words
from rulegen.report.listing import FIGURES
from rulegen.report.page.drawing import palette
from rulegen.workbench.columns.cautions import rare_class
from rulegen.workbench.lists import draft, rows, thresholds
from rulegen.workbench.lists.effect import effect_of
from rulegen.workbench.steps import Step
from rulegen.workbench.views.support import render, workspace

blueprint = Blueprint("rule_list", __name__)


@blueprint.get("/rule_list")
def rule_list() -> str:
    step = workspace().current
    return _render(
        "rule_list",
        step,
        table=None if step.rule_set.tree else rows.rule_table(step),
        answers=draft.answer_choices(step.rule_set),
        cutoff=thresholds.cutoff_of(step.rule_set),
        show=show,
        role_meanings=rows.ROLE_MEANINGS,
        main_figure=rows.main_figure,
        figures=FIGURES,
        rare_class=rare_class(step.rule_set),
        is_policy=step.rule_set.is_imported and not step.was_learned,
    )


@blueprint.get("/rule_list/suggestions")
def suggestions() -> dict[str, Any]:
    """Complete the text that stands before the caret."""
    completion = draft.completion_in(workspace(), request.args["text"])
    return {
        "suggestions": [suggestion._asdict() for suggestion in completion.suggestions],
        "is_mid_word": completion.is_mid_word,
    }


@blueprint.get("/rule_list/draft")
def preview_draft() -> dict[str, Any]:
    """Preview the rule that is being typed, or say what it still needs."""
    text, answer = request.args["text"], request.args["answer"].strip()
    completion = draft.completion_in(workspace(), text)
    if completion.hint:
        return {"hint": completion.hint}
    if completion.has_answer:
        return _preview({"add": text.strip()})
    if not answer and workspace().current.rule_set.outcome.classes:
        return {"hint": "Give the rule an answer."}
    return _preview(draft.add_edits(text, answer or draft.best_amount(workspace(), text)))


@blueprint.get("/rule_list/sharing")
def rules_sharing_threshold() -> str:
    """Name the other rules that a move of the threshold changes."""
    sharing = _requested_threshold().rules_in(workspace().current.rule_set)
    others = words.first_few([rule.id for rule in sharing if rule.id != request.args["rule"]], 12)
    return f"The same threshold stands in {others}, and moves there too." if others else ""


@blueprint.get("/rule_list/move")
def preview_move() -> dict[str, Any]:
    rule_set, typed = workspace().current.rule_set, request.args["value"]
    edits = thresholds.move_edits(rule_set, _requested_threshold(), typed)
    hint = "Type a new value, or step with ↑ and ↓."
    return _preview(edits) if edits else {"hint": hint}


@blueprint.get("/rule_list/cutoff")
def preview_cutoff() -> dict[str, Any]:
    edits = thresholds.cutoff_edits(request.args["value"])
    return _preview(edits) if edits else {"hint": "Type a rate between 0 and 100."}


def _requested_threshold() -> thresholds.Threshold:
    rule_set = workspace().current.rule_set
    return thresholds.find_threshold(rule_set, request.args["column"], request.args["stored"])


def _preview(edits: dict[str, Any]) -> dict[str, Any]:
    """Return the edits with their effect. It raises if they would be refused."""
    step = workspace().preview(edits)
    effect = effect_of(workspace(), step)
    return {"edits": edits, "html": _render("rule_list_effect", step, effect=effect)}


def _render(name: str, step: Step, **values: Any) -> str:
    with words.isolating():
        return render(
            name,
            rule_set=step.rule_set,
            palette=palette(step.rule_set),
            samples=list(step.sides),
            main_figure_heading=rows.main_figure_heading(step.rule_set),
            **values,
        )
