"""The inspector: the selected node or rule, and the editor of a split."""

from collections.abc import Sequence
from typing import Any

from flask import Blueprint, request

from rulegen.errors import RulegenError, plural
from rulegen.interface import option_label
from rulegen.model.columns.column import Column, show
from rulegen.model.rules.tree import Node
from rulegen.report.page.drawing import Palette
from rulegen.revise.split_text import split_text
from rulegen.workbench.headline import score_changes
from rulegen.workbench.inspection import selection
from rulegen.workbench.inspection.comparison import describe_parts, level_name
from rulegen.workbench.inspection.draft import (
    branch_taking,
    node_after,
    read_cuts,
    replaced_rules,
    split_gains,
    write_cuts,
)
from rulegen.workbench.inspection.editor import SplitEditor
from rulegen.workbench.inspection.starts import MOST_BRANCHES
from rulegen.workbench.lists.draft import answer_choices
from rulegen.workbench.marks import warnings_of
from rulegen.workbench.steps import Step
from rulegen.workbench.views.support import body, render, workspace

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
    return render(
        "inspector",
        part=part,
        node=node,
        rule=rule,
        rule_set=rule_set,
        palette=Palette(rule_set.outcome),
        sides=describe_parts(step, [part])[0],
        figures=selection.further_figures(step, part),
        cautions=warnings_of(step, part.id),
        audit=selection.audit_sentences(step, rule) if rule else [],
        answer=show(part.then),
        answers=[show(label) for label in answer_choices(rule_set)],
        gain_meaning=selection.gain_meaning(rule_set),
        **(_ranking(node, len(step.sides)) if node else {}),
    )


def _ranking(node: Node, sides: int) -> dict[str, Any]:
    """Rank the columns. A node whose rows cannot be split is still shown, with the reason."""
    try:
        candidates = workspace().gains(node.id)
    except RulegenError as error:
        return {"ranking": [], "best": None, "no_split": str(error)}
    return {
        "ranking": selection.ranked_columns(candidates, sides),
        "best": selection.best_split(candidates),
        "no_split": "",
    }


@blueprint.get("/inspector/sample")
def sample() -> str:
    at, rule_set = request.args["at"], workspace().current.rule_set
    names, rows = workspace().sample(at, SAMPLE_ROWS)
    part = selection.find_part(rule_set, at) or rule_set.find(at, "at")
    tested = rule_set.sources_of(rule_set.column[test.column] for test in part.when)
    leading = [rule_set.outcome.target, *(column.name for column in tested)]
    rank = {name: j for j, name in enumerate(dict.fromkeys(leading))}
    order = sorted(range(len(names)), key=lambda j: rank.get(names[j], len(rank)))
    return render(
        "inspector/sample",
        at=at,
        names=[names[j] for j in order],
        rows=[[row[j] for j in order] for row in rows],
        total=rule_set.volume(part),
        tested=leading,
    )


def _editor(at: str, column_name: str) -> SplitEditor:
    node = selection.node_at(workspace().current.rule_set, at)
    return SplitEditor(workspace(), node, column_name)


@blueprint.get("/inspector/column")
def column() -> str:
    editor = _editor(request.args["at"], request.args["column"])
    draft = editor.first_draft()
    values: dict[str, Any]
    if editor.column.is_ordered:
        plot = editor.plot()
        values = {"plot": plot, "stops": editor.stops(plot), "cuts": draft.cut_texts(editor.column)}
        values["quantiles"] = editor.quantiles()
    else:
        groups = editor.groups(draft)
        values = {
            "groups": groups,
            "category_count": sum(map(len, groups)),
            "measure": level_name(editor.outcomes[0]),
        }
    return render(
        "inspector/column",
        column=editor.column,
        draft=draft,
        blanks=editor.blanks,
        has_holdout=len(editor.outcomes) > 1,
        most_branches=MOST_BRANCHES,
        **values,
    )


@blueprint.get("/inspector/start")
def quick_start() -> dict[str, list[Any]]:
    """Return the cuts of `count` equal bins, or the best `count` groups of categories."""
    count = request.args.get("count", 0, type=int)
    if not 2 <= count <= MOST_BRANCHES:
        raise RulegenError(f"Give a whole number of branches, from 2 to {MOST_BRANCHES}.")
    editor = _editor(request.args["at"], request.args["column"])
    if editor.column.is_ordered:
        return {"cuts": write_cuts(editor.equal_cuts(count), editor.column)}
    return {"groups": editor.best_groups(count)}


@blueprint.post("/inspector/preview")
def preview() -> dict[str, Any]:
    """Return the text of the drafted split, what it would give, and what it would remove."""
    draft, before = body(at=str, column=str), workspace().current
    editor = _editor(draft["at"], draft["column"])
    text = f"{editor.node.id}={_drafted_split(editor.column, bool(draft.get('missing_apart')))}"
    after = workspace().preview({"split": text})
    node, replaced = node_after(editor.node, before, after), replaced_rules(editor.node, after)
    groups = [] if editor.column.is_ordered else draft["groups"]
    scores = render(
        "inspector/scores",
        gains=[selection.gain_text(gain) for gain in split_gains(after, node)],
        gain_meaning=selection.gain_meaning(after.rule_set),
        scores=score_changes(before, after),
    )
    action = f"Apply, replacing {plural(len(replaced), 'rule')}" if replaced else "Apply split"
    return {
        "split": text,
        "scores": scores,
        "notes": [_as_sentence(note) for note in after.notes],
        "action": action,
        **_branches(after, node, groups),
    }


def _as_sentence(note: str) -> str:
    """Leave out the edit's name, which the editor's title already gives."""
    text = note.removeprefix(f"{option_label('split')}: ")
    return text[:1].upper() + text[1:]


def _drafted_split(column: Column, missing_apart: bool) -> str:
    """Write the request's cuts or groups as `COLUMN:AT`."""
    if column.is_ordered:
        cuts = read_cuts([str(text) for text in body(cuts=list)["cuts"]], column)
        if not (cuts or missing_apart):
            raise RulegenError("Add a cut: click on the plot.")
        return split_text(column, cuts, missing_apart)
    groups = body(groups=list)["groups"]
    for group in groups:
        if not (isinstance(group, list) and all(isinstance(v, str | float | int) for v in group)):
            raise RulegenError("Each group must be a list of categories.")
    if sum(map(bool, groups)) + missing_apart < 2:
        raise RulegenError("Move a category to a second group.")
    return split_text(column, groups, missing_apart)


def _branches(step: Step, node: Node, groups: Sequence[Sequence[Any]]) -> dict[str, Any]:
    """Render the figures of each group for its heading, and any other branches as a table."""
    outcome = step.rule_set.outcome
    shared = {
        "rule_set": step.rule_set,
        "palette": Palette(outcome),
        "measure": level_name(outcome),
    }
    descriptions = describe_parts(step, node.children)
    sides = {child.id: description for child, description in zip(node.children, descriptions)}
    of_groups = [branch_taking(node, group) if group else None for group in groups]
    others = [(child, sides[child.id]) for child in node.children if child not in of_groups]
    return {
        "branches": render("inspector/branches", branches=others, **shared) if others else "",
        "groups": [
            child and render("inspector/group_figures", node=child, sides=sides[child.id], **shared)
            for child in of_groups
        ],
    }
