"""rulegen gains"""

import json
from typing import Any

from rulegen import api
from rulegen.cli import flags, terminal
from rulegen.errors import RulegenError, option_error
from rulegen.formats import sources
from rulegen.learner.algorithms import ALGORITHMS
from rulegen.options import HOLDOUT, ColumnOptions, LearnOptions, ReadOptions
from rulegen.options.rows import table
from rulegen.report.gains import candidates_text, gains


def of_table(data: str, steps: bool, given: dict[str, Any]) -> None:
    if given["holdout"] is not None:
        raise option_error("holdout", "this goes with gains RULES DATA --at ID. Leave it out.")
    columns, reading = ColumnOptions.of(given), ReadOptions.of(given)
    options, raw = LearnOptions.of(given), sources.read(data, reading)
    if "weight" in raw.roles:
        raise RulegenError(
            f"gains counts rows, but {raw.name} has fractional weights. Remove them."
        )
    rows = ALGORITHMS["id3"].table(raw, columns, reading, options)
    terminal.show(gains(rows, options, steps, columns.target is None))


def at_rule(
    rules: str, data: str | None, at: str | None, steps: bool, as_json: bool, given: dict[str, Any]
) -> None:
    if data is None or at is None or steps:
        raise RulegenError("Write gains DATA [--steps], or gains RULES DATA --at ID [--json].")
    flags.refuse_learning(given, rules, table(ColumnOptions), table(LearnOptions))
    candidates = api.load(rules).gains(data, at, **flags.among(given, table(ReadOptions), HOLDOUT))
    if as_json:
        terminal.show(
            json.dumps({"at": at, "candidates": candidates}, ensure_ascii=False, indent=2) + "\n"
        )
    else:
        terminal.show(candidates_text(at, candidates))
