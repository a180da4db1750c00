"""rulegen compile"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rulegen import api, targets
from rulegen.check.audit import open_rules
from rulegen.check.observation import with_holdout
from rulegen.cli import flags, terminal
from rulegen.emit.captions import summary
from rulegen.errors import RulegenError, note
from rulegen.formats import sources
from rulegen.options import (
    HOLDOUT,
    IMPORTING,
    ON_UNKNOWN,
    ColumnOptions,
    DatabaseOptions,
    EmitOptions,
    LearnOptions,
    ReadOptions,
)
from rulegen.options.checks import held_share
from rulegen.options.rows import table

LEARNING = table(ColumnOptions), table(LearnOptions), table(DatabaseOptions)


def _writes_sql(to: str | None, outputs: Sequence[str | None]) -> bool:
    return to in ("sql", "dbt") or any(str(path).lower().endswith(".sql") for path in outputs)


def run(
    source: str,
    to: str | None,
    outputs: Sequence[str | None],
    data: str | None,
    given: dict[str, Any],
) -> None:
    # A share is kept back by learning, whatever is written.
    share = {"holdout": given.pop("holdout")} if held_share(given["holdout"]) else {}
    file = None if sources.is_url(source) else sources.open_file(source)
    saved = file is not None and file.holds_rules
    is_policy = file is not None and not saved and bool(data)
    importing = flags.among(given, IMPORTING) if is_policy else {}
    if is_policy and not _writes_sql(to, outputs):
        given |= {"dialect": None}
    if is_policy and not given["select"]:
        given |= {"as_name": None}
    options, reading = EmitOptions.of(given), ReadOptions.of(given)
    chosen = dict(zip(outputs, targets.choose(to, outputs, options)))
    if terminal.on_screen() and any(chosen[p].is_binary for p in (None, "-") if p in chosen):
        raise RulegenError("A workbook is no text. Name its file: -o rules.xlsx")
    if None in chosen:
        options = replace(options, width=terminal.width(), colour=terminal.colour())
    terminal.protect(
        outputs, data, options.holdout, options.template, given["table"], given["start_from"]
    )
    # A rule file may be saved over itself.
    as_json = [path for path, target in chosen.items() if target is targets.TARGETS["json"]]
    terminal.protect((path for path in outputs if not (saved and path in as_json)), source)
    if file and saved:
        flags.refuse_learning(given | share, file.name, *LEARNING, HOLDOUT if share else {})
        model = api.Model(open_rules(file, will_recount=bool(data)))
        if data:
            model = model.recount(data, **reading.given)
        if given["on_unknown"] is not None:
            model = model.edit(data, on_unknown=given["on_unknown"], **reading.given)
    elif file and is_policy:
        others = {name: own for name, own in (given | share).items() if name not in IMPORTING}
        flags.refuse_learning(others, file.name, *LEARNING, ON_UNKNOWN, HOLDOUT if share else {})
        model = api.load(file, data, **importing, **reading.given)  # type: ignore[arg-type]
    elif data:
        raise RulegenError("--data goes with a rule file or a policy, not with a database.")
    elif source.lower().endswith(".sql"):
        raise RulegenError(f"To import {source}, name the table that it is for: --data TABLE")
    else:
        model = api.learn(
            file or source, **flags.among(given, *LEARNING, ON_UNKNOWN), **reading.given, **share
        )
    rule_set = model._rule_set
    options = with_holdout(rule_set, replace(options, unseen=model._unseen), reading)
    terminal.write({path: target.write(rule_set, options, path) for path, target in chosen.items()})
    if None not in chosen:
        note(f"{summary(rule_set)}. Wrote {', '.join(map(str, chosen))}.")
    elif not terminal.on_screen() or not chosen[None].starts_with_summary:
        note(f"{summary(rule_set)}.")
