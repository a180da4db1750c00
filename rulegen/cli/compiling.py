"""rulegen compile"""

from dataclasses import replace
from typing import Any

from rulegen import api, targets
from rulegen.check.audit import open_rules
from rulegen.check.observe import with_holdout
from rulegen.cli import flags, terminal
from rulegen.data import sources
from rulegen.emit.captions import summary
from rulegen.errors import RulegenError, note
from rulegen.options import (
    ColumnOptions,
    DatabaseOptions,
    EmitOptions,
    LearnOptions,
    ReadOptions,
    table,
)

LEARNING = table(ColumnOptions), table(LearnOptions), table(DatabaseOptions)


def run(
    source: str, to: str | None, output: str | None, data: str | None, given: dict[str, Any]
) -> None:
    options, reading = EmitOptions.of(given), ReadOptions.of(given)
    if not output:
        options = replace(options, width=terminal.width(), colour=terminal.colour())
    target = targets.choose(to, output, options)
    terminal.protect(output, data, options.holdout, options.template)
    file = None if sources.is_url(source) else sources.open_file(source)
    saved = file is not None and file.holds_rules
    terminal.protect(output, None if saved and target is targets.TARGETS["json"] else source)
    if file and saved:
        flags.refuse_learning(given, file.name, *LEARNING)
        model = api.Model(open_rules(file, will_recount=bool(data)))
        if data:
            model = model.recount(data, **reading.given)
    elif data:
        raise RulegenError(
            "--data recounts a rule file. To score new rules on other rows, use --holdout."
        )
    else:
        model = api.learn(file or source, **flags.among(given, *LEARNING), **reading.given)
    rule_set = model._rule_set
    terminal.write(target.write(rule_set, with_holdout(rule_set, options, reading)), output)
    note(summary(rule_set) + (f". Wrote {output}." if output else "."))
