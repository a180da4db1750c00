"""rulegen compile: get rules from a table, a rule file or a policy, and write them out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from rulegen import api, targets
from rulegen.check.opening import open_rules
from rulegen.cli import flags, terminal
from rulegen.emit.captions import summary
from rulegen.emit.expected import advice
from rulegen.errors import RulegenError, note, option_error, scores_listed
from rulegen.formats import sources
from rulegen.options import (
    ESTIMATE,
    HOLDOUT,
    IMPORTING,
    ON_UNKNOWN,
    ColumnOptions,
    DatabaseOptions,
    EmitOptions,
    LearnOptions,
    PolicyOptions,
    ReadOptions,
)
from rulegen.options.checks import held_share, wants_no_holdout
from rulegen.options.rows import table

LEARNING = table(ColumnOptions) | table(LearnOptions) | table(DatabaseOptions) | ESTIMATE
Given = dict[str, Any]
Outputs = Sequence[str | None]  # None is stdout


def source_kind(
    source: str, file: sources.File | None, data: str | None
) -> Literal["table", "rule file", "policy"]:
    """Tell what a command's source is. It has no `file` if it is a database."""
    if file and file.holds_rules:
        return "rule file"
    return "policy" if file and (data or source.lower().endswith(".sql")) else "table"


def run(source: str, to: str | None, outputs: Outputs, data: str | None, given: Given) -> None:
    file = None if sources.is_url(source) else sources.open_file(source)
    kind = source_kind(source, file, data)
    is_saved, is_policy = kind == "rule file", kind == "policy" and bool(data)
    if not is_policy:
        for name in PolicyOptions.of(given).given:
            raise option_error(name, "this is for importing a policy with --data. Leave it out.")
    # Learning scores its own holdout, and a share is kept back from counting too. For rules that
    # exist already, a file is for the listing.
    no_holdout = given | {"holdout": None}
    given = no_holdout if wants_no_holdout(given["holdout"]) else given
    is_for_rules = held_share(given["holdout"]) or not (is_saved or is_policy)
    for_rules, for_output = (given, no_holdout) if is_for_rules else (no_holdout, given)
    options = EmitOptions.of(_beside_policy(for_output, to, outputs) if is_policy else for_output)
    reading = ReadOptions.of(given)
    chosen = _targets(to, outputs, options)
    terminal.protect(
        outputs, data, given["holdout"], options.template, given["table"], given["start_from"]
    )
    as_json = [path for path, target in chosen.items() if target is targets.TARGETS["json"]]
    # A rule file may be saved over itself.
    terminal.protect((path for path in outputs if not (is_saved and path in as_json)), source)

    is_listed = chosen.get(None) is targets.TARGETS["text"] and terminal.shares_screen_with_notes()
    with scores_listed(is_listed):
        if file and is_saved:
            model = _opened(file, data, for_rules, reading)
        elif file and is_policy:
            model = _imported(file, data, for_rules, reading)
        elif data:
            raise RulegenError("--data goes with a rule file or a policy, not with a database.")
        elif kind == "policy":
            raise RulegenError(f"To import {source}, name the table that it is for: --data TABLE")
        else:
            model = api.learn(
                file or source,
                **flags.among(for_rules, LEARNING, HOLDOUT, ON_UNKNOWN),
                **reading.given,
            )
    _write(model, chosen, options, reading)
    expected = model._rule_set.expected
    if is_listed and kind == "table" and expected and (next_step := advice(expected)):
        note(next_step)  # the listing has the cautions, but not what to do about them


def _opened(file: sources.File, data: str | None, given: Given, reading: ReadOptions) -> api.Model:
    flags.refuse_learning(given, file.name, LEARNING)
    if given["holdout"] and not data:
        raise option_error(
            "holdout",
            f"{file.name} is a rule file, so there are no rows to hold out. Add --data TABLE.",
        )
    counting = reading.given | {"holdout": given["holdout"]}
    model = api.Model(open_rules(file, will_recount=bool(data)))
    if data:
        model = model.recount(data, **counting)
    if given["on_unknown"] is not None:
        model = model.edit(data, on_unknown=given["on_unknown"], **counting)
    return model


def _imported(file: Any, data: str | None, given: Given, reading: ReadOptions) -> api.Model:
    others = {name: value for name, value in given.items() if name not in IMPORTING}
    flags.refuse_learning(others, file.name, LEARNING, ON_UNKNOWN)
    return api.load(file, data, **flags.among(given, IMPORTING, HOLDOUT), **reading.given)


def _beside_policy(given: Given, to: str | None, outputs: Outputs) -> Given:
    """--dialect and --as describe the policy. They reach the output only where it can use them."""
    writes_sql = to in ("sql", "dbt") or any(str(path).lower().endswith(".sql") for path in outputs)
    return given | {
        "dialect": given["dialect"] if writes_sql else None,
        "as_name": given["as_name"] if given["select"] else None,
    }


def _targets(
    to: str | None, outputs: Outputs, options: EmitOptions
) -> dict[str | None, targets.Target]:
    chosen = dict(zip(outputs, targets.choose(to, outputs, options)))
    if terminal.on_screen() and any(
        chosen[path].is_binary for path in (None, "-") if path in chosen
    ):
        raise RulegenError("A workbook cannot be shown on a terminal. Name its file: -o rules.xlsx")
    return chosen


def _write(
    model: api.Model,
    chosen: dict[str | None, targets.Target],
    options: EmitOptions,
    reading: ReadOptions,
) -> None:
    rule_set = model._rule_set
    if None in chosen:
        options = replace(options, width=terminal.width(), colour=terminal.colour())
    options = model._with_holdout(options, reading)
    terminal.write({path: target.write(rule_set, options, path) for path, target in chosen.items()})
    if None not in chosen:
        note(f"{summary(rule_set)}. Wrote {', '.join(map(str, chosen))}.")
    elif not (chosen[None].starts_with_summary and terminal.shares_screen_with_notes()):
        note(f"{summary(rule_set)}.")
