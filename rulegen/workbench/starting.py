"""Make the steps that edits start from, by learning rules or by opening them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rulegen.api import Model
from rulegen.errors import holding_notes
from rulegen.formats.raw import RawTable
from rulegen.learning import Learning
from rulegen.model.ruleset import RuleSet
from rulegen.options import ReadOptions
from rulegen.revise.holdout import Division
from rulegen.revise.recount import recount
from rulegen.table.verdicts import recording_verdicts
from rulegen.workbench.steps import Step
from rulegen.workbench.tables import Tables

Options = Mapping[str, Any]


def learned_step(raw: RawTable, options: Options) -> tuple[Step, Tables]:
    """Learn with these keywords of `learn`. Return the step, and its rows ready for use."""
    given = dict(options)
    if isinstance(given.get("start_from"), Model):
        given["start_from"] = given["start_from"]._rule_set
    learning = Learning.of(given)
    with holding_notes() as held, recording_verdicts() as verdicts:
        held_out = learning.held_out_rows(raw)
        rule_set, _ = learning.from_table(raw, held_out)
        if held_out:
            division = Division.holding_out(held_out, learning.reading)
        else:
            division = Division.of(rule_set, raw, learning.holdout, learning.reading)
        tables = Tables.of(raw, division)
        with holding_notes():  # learning has given them
            tables.prepare(rule_set)
        on_holdout, unseen = tables.on_holdout(rule_set)
    notes = list(dict.fromkeys(line.message for line in held))
    return Step(rule_set, on_holdout, unseen, options, {}, notes, division, verdicts), tables


def opened_step(
    raw: RawTable, rule_set: RuleSet, options: Options, reading: ReadOptions
) -> tuple[Step, Tables]:
    """Recount existing rules. Return the step, and its rows ready for use."""
    with holding_notes() as held:
        division = Division.of(rule_set, raw, options.get("holdout"), reading)
        tables = Tables.of(raw, division)
        rule_set = recount(division.recorded_in(rule_set), tables.training, reading)
        tables.prepare(rule_set)
        on_holdout, unseen = tables.on_holdout(rule_set)
    notes = list(dict.fromkeys(line.message for line in held))
    return Step(rule_set, on_holdout, unseen, options, {}, notes, division), tables


def noting_new_holdout(step: Step, previous: Step) -> Step:
    """Add a note to a step that holds out other rows than the one before it."""
    if not (step.division.held_bits and previous.division.held_bits):
        return step
    if step.division.held_bits == previous.division.held_bits:
        return step
    now, before = _holdout_settings(step), _holdout_settings(previous)
    changed = [name for name in now if now[name] != before[name]]
    cause = f", because the {' and the '.join(changed)} changed" if changed else ""
    message = (
        f"The holdout now has other rows{cause}. Its figures do not compare with earlier ones."
    )
    return replace(step, notes=[message, *step.notes])


def _holdout_settings(step: Step) -> dict[str, Any]:
    """Return what decides which rows are held out, by the name that a note gives it."""
    outcome, recipe, record = step.rule_set.outcome, step.rule_set.recipe, step.division.record
    return {
        "target": (outcome.target, bool(outcome.classes)),
        "group column": recipe.group,
        "time column": recipe.time,
        "share": record and record.share,
        "weighting of rows": (outcome.count, outcome.weight, outcome.exposure),
        "spelling of blanks": recipe.missing,
    }
