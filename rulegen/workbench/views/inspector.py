"""The inspector: the selected node or rule, and the editor of a split."""

from typing import Any

from flask import Blueprint, request

from rulegen.errors import RulegenError
from rulegen.model.columns.column import show
from rulegen.model.rules.tree import Node
from rulegen.report.page.drawing import Palette
from rulegen.revise.split_text import split_text
from rulegen.workbench.inspection import selection
from rulegen.workbench.inspection.comparison import (
    counted_sides,
    describe,
    level_name,
    statistics_of,
)
from rulegen.workbench.inspection.draft import node_after, read_cuts, score_changes
from rulegen.workbench.inspection.editor import SplitEditor
from rulegen.workbench.views.support import render, workspace

blueprint = Blueprint("inspector", __name__)
SAMPLE_ROWS = 50


@blueprint.get("/inspector")
def inspector() -> str:
    step = workspace().current
    rule_set = step.rule_set
    if not (part := selection.find_part(rule_set, request.args.get("at", ""))):
        return render("inspector", part=None)
    node = part if isinstance(part, Node) else None
    rule = (None if part.children else part.rule) if isinstance(part, Node) else part
    outcomes = [side.outcome for side in counted_sides(step)]
    return render(
        "inspector",
        part=part,
        node=node,
        rule=rule,
        rule_set=rule_set,
        palette=Palette(rule_set.outcome),
        sides=describe(outcomes, [statistics_of(step, part)])[0],
        figures=selection.further_figures(step, part),
        cautions=selection.cautions(step, rule) if rule else [],
        audit=selection.audit_sentences(step, rule) if rule else [],
        answer=show(part.then),
        answers=selection.known_answers(rule_set),
        **(_ranking(node, len(outcomes)) if node else {}),
    )


def _ranking(node: Node, sides: int) -> dict[str, Any]:
    """Rank the columns. A node whose rows cannot be split is still shown, with the reason."""
    try:
        candidates = workspace().gains(node.id)
    except RulegenError as error:
        return {"ranking": [], "no_split": str(error)}
    return {"ranking": selection.ranked_columns(candidates, sides), "no_split": ""}


@blueprint.get("/inspector/sample")
def sample() -> str:
    at, rule_set = request.args["at"], workspace().current.rule_set
    names, rows = workspace().sample(at, SAMPLE_ROWS)
    part = selection.find_part(rule_set, at) or rule_set.find(at, "at")
    tested = rule_set.sources_of(rule_set.column[test.column] for test in part.when)
    return render(
        "inspector/sample",
        at=at,
        names=names,
        rows=rows,
        total=rule_set.volume(part),
        tested={rule_set.outcome.target, *(column.name for column in tested)},
    )


@blueprint.get("/inspector/column")
def column() -> str:
    node = selection.find_node(workspace().current.rule_set, request.args["at"])
    editor = SplitEditor(workspace(), node, request.args["column"])
    draft = editor.first_draft()
    values: dict[str, Any]
    if editor.column.is_ordered:
        plot = editor.plot()
        values = {"plot": plot, "stops": editor.stops(plot), "cuts": draft.cut_texts(editor.column)}
    else:
        values = {"groups": editor.groups(draft), "measure": level_name(editor.outcomes[0])}
    return render(
        "inspector/column",
        node=node,
        column=editor.column,
        draft=draft,
        blanks=editor.blanks,
        has_holdout=len(editor.outcomes) > 1,
        **values,
    )


@blueprint.post("/inspector/preview")
def preview() -> dict[str, str]:
    """Return the text of the drafted split, and the branches and scores that it would give."""
    draft, before = request.get_json(), workspace().current
    node = selection.find_node(before.rule_set, draft["at"])
    column = SplitEditor(workspace(), node, draft["column"]).column
    missing_apart = bool(draft.get("missing_apart"))
    if column.is_ordered:
        cuts_or_groups = read_cuts(draft.get("cuts", []), column)
        if not (cuts_or_groups or missing_apart):
            raise RulegenError("Add a cut: click on the plot.")
    else:
        cuts_or_groups = [group for group in draft.get("groups", []) if group]
        if len(cuts_or_groups) + missing_apart < 2:
            raise RulegenError("Move a category to a second group.")
    text = f"{node.id}={split_text(column, cuts_or_groups, missing_apart)}"
    after = workspace().preview({"split": text})
    children = node_after(node, before, after).children
    outcomes = [side.outcome for side in counted_sides(after)]
    descriptions = describe(outcomes, [statistics_of(after, child) for child in children])
    branches = render(
        "inspector/branches",
        branches=list(zip(children, descriptions)),
        rule_set=after.rule_set,
        palette=Palette(after.rule_set.outcome),
    )
    scores = render("inspector/scores", scores=score_changes(before, after))
    return {"split": text, "branches": branches, "scores": scores}
