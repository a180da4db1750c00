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


def run(
    source: str,
    to: str | None,
    outputs: Sequence[str | None],
    data: str | None,
    given: dict[str, Any],
) -> None:
    # A share is kept back by learning, whatever is written.
    share = {"holdout": given.pop("holdout")} if held_share(given["holdout"]) else {}
    options, reading = EmitOptions.of(given), ReadOptions.of(given)
    chosen = dict(zip(outputs, targets.choose(to, outputs, options)))
    if None in chosen:
        options = replace(options, width=terminal.width(), colour=terminal.colour())
    terminal.protect(outputs, data, options.holdout, options.template, given["table"])
    file = None if sources.is_url(source) else sources.open_file(source)
    saved = file is not None and file.holds_rules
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
    elif data:
        raise RulegenError(
            "--data recounts a rule file. To score new rules on other rows, use --holdout."
        )
    else:
        model = api.learn(
            file or source, **flags.among(given, *LEARNING, ON_UNKNOWN), **reading.given, **share
        )
    rule_set = model._rule_set
    options = with_holdout(rule_set, replace(options, unseen=model._unseen), reading)
    terminal.write({path: target.write(rule_set, options) for path, target in chosen.items()})
    if None not in chosen:
        note(f"{summary(rule_set)}. Wrote {', '.join(map(str, chosen))}.")
    elif not terminal.on_screen() or not chosen[None].starts_with_summary:
        note(f"{summary(rule_set)}.")
