"""Make a step by learning rules, by opening them, or by editing those of another step."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rulegen.api import Model, load
from rulegen.errors import RulegenError, holding_notes, option_error, quoted
from rulegen.formats import sources
from rulegen.formats.raw import RawTable
from rulegen.interface import option_name
from rulegen.learning import Learning
from rulegen.options import EditOptions, ReadOptions
from rulegen.options.rows import table
from rulegen.revise.edit import edit
from rulegen.revise.holdout import Division
from rulegen.revise.recount import recount
from rulegen.table.column_status import recording_statuses
from rulegen.workbench.steps import Step
from rulegen.workbench.tables import Tables

Options = Mapping[str, Any]


def learned_step(raw: RawTable, options: Options) -> tuple[Step, Tables]:
    """Learn with these keywords of `learn`. Return the step, and its rows ready for use."""
    given = dict(options)
    if isinstance(given.get("start_from"), Model):
        given["start_from"] = given["start_from"]._rule_set
    learning = Learning.of(given)
    with holding_notes() as held, recording_statuses() as statuses:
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
    return Step(rule_set, on_holdout, unseen, options, {}, notes, division, statuses), tables


def opened_step(
    raw: RawTable, rules: Model, options: Options, reading: ReadOptions
) -> tuple[Step, Tables]:
    """Recount existing rules. Return the step, and its rows ready for use."""
    rule_set = rules._rule_set
    with holding_notes() as held:
        division = Division.of(rule_set, raw, options.get("holdout"), reading)
        tables = Tables.of(raw, division)
        rule_set = recount(division.recorded_in(rule_set), tables.training, reading)
        tables.prepare(rule_set)
        on_holdout, unseen = tables.on_holdout(rule_set)
    notes = list(dict.fromkeys(line.message for line in held))
    return Step(rule_set, on_holdout, unseen, options, {}, notes, division, opened=rules), tables


def with_positive(rules: Model, raw: RawTable, positive: Any, reading: ReadOptions) -> Model:
    """Return opened rules with this positive class. A policy is imported again to change it."""
    if str(positive) == str(rules._rule_set.outcome.positive):
        return rules
    origin = rules._origin
    file = sources.open_file(origin.path) if origin and origin.is_unchanged() else None
    if not (origin and file) or file.holds_rules:
        raise option_error(
            "positive",
            "only a policy whose file is unchanged can take another. For other rules, learn again.",
        )
    importing = {**origin.options, "positive": positive}
    with holding_notes():  # they were given when it was first imported
        imported = load(file, raw, **importing, **reading.given)
    imported._origin = origin._replace(options=importing)
    return imported


def edited_step(step: Step, tables: Tables, edits: Options) -> Step:
    """Apply these keywords of `Model.edit` to a step, whose rows are in `tables`."""
    if unknown := edits.keys() - table(EditOptions).keys():
        raise RulegenError(f"{quoted(min(unknown))} is not an edit.")
    options = EditOptions.of(edits)
    if not options.given:
        raise RulegenError(f"Give an edit, such as {option_name('split')}.")
    with holding_notes() as held:
        rule_set = edit(step.rule_set, options, tables.training, step.division.reading)
        rule_set = step.division.after_change(step.rule_set, rule_set)
        on_holdout, unseen = tables.on_holdout(rule_set)
    notes = list(dict.fromkeys(line.message for line in held))
    return Step(
        rule_set,
        on_holdout,
        unseen,
        step.options,
        edits,
        notes,
        step.division,
        step.column_statuses,
    )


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
