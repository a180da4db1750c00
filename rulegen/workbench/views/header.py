"""The header: what the rules are for, how well they do, and undo, redo and save."""

from pathlib import PurePath
from typing import Any

from flask import Blueprint, current_app

from rulegen.emit import expected
from rulegen.errors import plural
from rulegen.model.language import words
from rulegen.model.outcomes.rate import Rate
from rulegen.model.ruleset import RuleSet
from rulegen.report.page.drawing import Palette
from rulegen.workbench.headline import headline, rule_count
from rulegen.workbench.history.wording import step_title
from rulegen.workbench.limits import limits_of
from rulegen.workbench.spelling import without_option
from rulegen.workbench.steps import Step
from rulegen.workbench.views.support import destination, render, workspace

blueprint = Blueprint("header", __name__)

# With fewer, the 95% range of a share is wider than about 10 points (rows) or 18 (cases) each way.
FEW_ROWS, FEW_CASES = 100, 30
# The measures of a cross-validation, by the names that the header gives them.
MEASURE_NAMES = {
    "accuracy": "Accuracy",
    "precision": "Rate when flagged",
    "last_band_rate": "Rate of the last band",
    "r2": "Variation explained",
    "cost": "Cost",
    "deviance": "Deviance",
}


@blueprint.get("/header")
def header() -> str:
    step, position = workspace().current, workspace().position
    rule_set, reference = step.rule_set, _reference_position()
    with words.isolating():
        figures = headline(step, workspace().steps[reference])
        return render(
            "header",
            source=PurePath(workspace().source_name),
            rule_set=rule_set,
            palette=Palette(rule_set.outcome),
            rule_count=rule_count(step, workspace().steps[reference]),
            headline=figures,
            limits=limits_of(rule_set, figures.headings),
            reference=_reference_name(reference) if reference != position else "",
            sizes={side: _rows(counted) for side, counted in step.sides.items()},
            expectation=_expectation(rule_set),
            expectation_details=" ".join(expected.describe(rule_set.expected)),
            cautions=_cautions(step),
            notes=_notes(),
            undo=step_title(workspace().steps, position),
            redo=step_title(workspace().steps, position + 1),
            destination=destination(),
        )


@blueprint.post("/header/reference")
def choose_reference() -> dict[str, Any]:
    """Count changes from the current step."""
    current_app.config["REFERENCE"] = workspace().current
    return {}


def _reference_position() -> int:
    """Return the chosen step if it leads to this one, or else the last learning or opening."""
    chosen, start = current_app.config.get("REFERENCE"), workspace().last_start
    positions = range(start, workspace().position + 1)
    return next((j for j in positions if workspace().steps[j] is chosen), start)


def _reference_name(position: int) -> str:
    step = workspace().steps[position]
    if step.edits:
        return f"step {position + 1}"
    return "learning" if step.was_learned else "opening"


def _rows(rule_set: RuleSet) -> int:
    return rule_set.whole.volume if rule_set.whole else 0


def _expectation(rule_set: RuleSet) -> str:
    """Give the cross-validated score. One from the holdout or the training rows is in the table."""
    estimate = rule_set.expected
    if not estimate or estimate.method != "cross-validation":
        return ""
    score = expected.figure(estimate, estimate.value)
    return f"{MEASURE_NAMES[estimate.measure]} on new rows: expect {score}."


def _cautions(step: Step) -> list[str]:
    if not step.unseen:
        return ["With no holdout, these figures may flatter the rules."]
    cautions = []
    if step.unseen.may_be_seen:
        cautions.append("The rules may have been learned from the holdout's rows too.")
    outcome, whole = step.unseen.outcome, step.unseen.whole
    cases = outcome.correct(outcome.positive, whole) if isinstance(outcome, Rate) else None
    if 0 < whole.rows < FEW_ROWS:
        cautions.append(f"The holdout's scores are rough: it has {plural(whole.rows, 'row')}.")
    elif whole.rows and cases is not None and cases < FEW_CASES:
        cautions.append(f"The holdout's scores are rough: it has {plural(cases, 'case')}.")
    return cautions


def _notes() -> list[str]:
    """Return the current step's notes, and then those of the last learning or opening."""
    steps = workspace().steps
    lines = [*workspace().current.notes, *steps[workspace().last_start].notes]
    return list(dict.fromkeys(map(without_option, lines)))
