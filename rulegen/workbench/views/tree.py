"""The tree in the middle of the page, as cards that its script lays out, or as a table of rules."""

from flask import Blueprint

from rulegen.options import EmitOptions
from rulegen.report.listing import FIGURES, listing
from rulegen.report.page import drawing
from rulegen.report.ranking import gains
from rulegen.workbench import tree_cards
from rulegen.workbench.marks import DOES_NOT_HOLD, MARKS, marks_of
from rulegen.workbench.views.support import render, workspace

blueprint = Blueprint("tree", __name__)

WINDOW = drawing.Room(tips=8, depth=3)  # what can be read at once on a laptop
FEW_RULES = 20  # a tree of this size is shown whole, if the window is large enough


@blueprint.get("/tree")
def tree() -> str:
    step = workspace().current
    rule_set = step.rule_set
    if not rule_set.tree:
        return ""
    is_small = rule_set.tree.nodes[0].leaves <= FEW_RULES
    room = drawing.Room(FEW_RULES, FEW_RULES) if is_small else WINDOW
    return render(
        "tree",
        rule_set=rule_set,
        palette=drawing.palette(rule_set),
        sides=step.sides,
        cards=drawing.cards(rule_set.tree, rule_set.volume, room),
        faces=tree_cards.faces(step),
        figure_name=tree_cards.figure_name(rule_set.outcome),
        marks=marks_of(step),
        key=[mark for mark in MARKS if step.on_holdout or mark != DOES_NOT_HOLD],
        # Ids date from the step at which the rules were learned or opened.
        origin=workspace().steps[workspace().last_start].rule_set.fingerprint,
    )


@blueprint.get("/tree/table")
def table() -> str:
    step = workspace().current
    rule_set, outcome = step.rule_set, step.rule_set.outcome
    if not rule_set.tree:
        return ""
    listings = {name: listing(side, EmitOptions()) for name, side in step.sides.items()}
    figures = ["rows", "coverage", outcome.HEADLINE]
    if outcome.positive is not None:
        figures = ["rows", outcome.HEADLINE, "lift", "cases"]
    headings = {name: FIGURES[name].heading for name in figures}
    if "coverage" in headings:
        headings["coverage"] = f"% of {outcome.measure}"
    if outcome.exposure:
        headings[outcome.HEADLINE] = "Rate"
    return render(
        "tree_table",
        rule_set=rule_set,
        palette=drawing.palette(rule_set),
        headings=headings,
        sides={
            name: {entry.rule.id: entry for entry in shown.entries}
            for name, shown in listings.items()
        },
        marks=marks_of(step),
        curves={
            "Training": gains(rule_set),
            "Holdout": step.unseen and gains(rule_set, step.unseen.figures()),
        },
    )
