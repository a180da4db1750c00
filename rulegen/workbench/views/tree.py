"""The tree in the middle of the page. Its script lays out the cards that are rendered here."""

from collections import Counter
from typing import NamedTuple

from flask import Blueprint

from rulegen.emit.wording import wording
from rulegen.model.history.events import SplitChosen
from rulegen.model.rules.tree import Node, Tree
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions
from rulegen.report.listing import listing
from rulegen.report.page import drawing
from rulegen.workbench.steps import Step
from rulegen.workbench.views.support import render, workspace

blueprint = Blueprint("tree", __name__)

WINDOW = drawing.Room(tips=8, depth=3)  # what can be read at once on a laptop
FEW_RULES = 12  # a tree of this size is shown whole


class Side(NamedTuple):
    """The rules as they were counted on the training rows, or on the holdout."""

    name: str
    rule_set: RuleSet
    palette: drawing.Palette

    def stopped(self, node: Node) -> int:
        """Count the rows that reach an inner node and fit none of its branches."""
        rule_set = self.rule_set
        if not all(map(rule_set.statistics, (node, *node.children))):
            return 0
        return rule_set.volume(node) - sum(map(rule_set.volume, node.children))


@blueprint.get("/tree")
def tree() -> str:
    step = workspace().current
    rule_set = step.rule_set
    if not rule_set.tree:
        return ""
    palette = drawing.palette(rule_set)
    sides = [Side("Training", rule_set, palette)]
    if holdout := step.on_holdout:
        sides.append(Side("Holdout", holdout, drawing.Palette(holdout.outcome, palette.means)))
    meanings = _meanings(rule_set)
    marks = _marks(step, meanings)
    is_small = rule_set.tree.nodes[0].leaves <= FEW_RULES
    room = drawing.Room(FEW_RULES, FEW_RULES) if is_small else WINDOW
    return render(
        "tree",
        rule_set=rule_set,
        palette=palette,
        sides=sides,
        cards=drawing.cards(rule_set.tree, rule_set.volume, room),
        marks=marks,
        warnings_below=_warnings_below(rule_set.tree, marks),
        meanings=meanings,
        origin=_origin().rule_set.fingerprint,
    )


def _origin() -> Step:
    """Return the step at which the present rules were learned or opened. Ids date from there."""
    steps = workspace().steps[: workspace().position + 1]
    return next((step for step in reversed(steps) if not step.edits), steps[0])


def _meanings(rule_set: RuleSet) -> dict[str, str]:
    weak = wording(rule_set).WEAK
    return {
        "weak": weak[0].upper() + weak[1:],
        "wrong": "Its own rows show, beyond chance, that another answer does better.",
        "decayed": "It does not hold on the holdout: it differs by more than chance explains.",
        "edited": "A person chose or changed it.",
    }


def _marks(step: Step, meanings: dict[str, str]) -> dict[str, dict[str, str]]:
    """Return the marks of each rule and node by its id, each with the sentence that explains it."""
    rule_set, history = step.rule_set, step.rule_set.history
    marks: dict[str, dict[str, str]] = {node.id: {} for node in rule_set.body.nodes}
    for entry in listing(rule_set, EmitOptions(unseen=step.unseen)).entries:
        marks[entry.rule.id] = {mark: meanings[mark] for mark in drawing.marks(entry)}
        if edits := history.edited(entry.rule):
            marks[entry.rule.id]["edited"] = f"Edited: {edits}."
    for node in rule_set.body.nodes:
        if history.find(SplitChosen, node.id):
            choice = "chose this split" if node.children else "merged rules into this one"
            earlier = marks[node.id].get("edited", "")
            marks[node.id]["edited"] = f"A person {choice}. {earlier}".rstrip()
    return marks


def _warnings_below(tree: Tree, marks: dict[str, dict[str, str]]) -> dict[str, Counter[str]]:
    """Count the rules under each node that have each warning, so that folding hides none."""
    counts: dict[str, Counter[str]] = {}
    for node in reversed(tree.nodes):
        counts[node.id] = Counter(mark for mark in marks[node.id] if mark != "edited")
        for child in node.children:
            counts[node.id].update(counts[child.id])
    return counts
