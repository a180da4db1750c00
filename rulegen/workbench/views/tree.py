"""The tree in the middle of the page. Its script lays out the cards that are rendered here."""

from typing import NamedTuple

from flask import Blueprint

from rulegen.emit.wording import wording
from rulegen.model.history.events import SplitChosen
from rulegen.model.outcomes.base import Statistics, total
from rulegen.model.rules.tree import Node
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions
from rulegen.report.listing import listing
from rulegen.report.page import drawing
from rulegen.workbench.steps import Step
from rulegen.workbench.views.support import render, workspace

blueprint = Blueprint("tree", __name__)


class Side(NamedTuple):
    """The rules as they were counted on the training rows, or on the holdout."""

    name: str
    rule_set: RuleSet
    palette: drawing.Palette

    def stopped(self, node: Node) -> int:
        """Count the rows that reach an inner node and fit none of its branches."""
        reaching = self.rule_set.statistics(node)
        below: list[Statistics] = list(filter(None, map(self.rule_set.statistics, node.children)))
        if not (reaching and below) or len(below) < len(node.children):
            return 0
        return reaching.volume - total(below).volume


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
    return render(
        "tree",
        rule_set=rule_set,
        palette=palette,
        sides=sides,
        cards=drawing.cards(rule_set.tree, rule_set.volume),
        marks=_marks(step, meanings),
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
