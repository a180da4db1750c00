"""The Code tab: the Python and the SQL of the current rules, and the proof that they agree."""

import math
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from flask import Blueprint, current_app

from rulegen.check.execution import Verdict
from rulegen.check.verify import check_code
from rulegen.db.engines import ENGINES
from rulegen.errors import RulegenError, holding_notes
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions
from rulegen.sql.dialects import find_dialect
from rulegen.targets import TARGETS
from rulegen.workbench.highlighting import highlighted
from rulegen.workbench.views.dialects import DIALECT_TITLES, chosen_dialect
from rulegen.workbench.views.support import body, render, unlocked, workspace

blueprint = Blueprint("code", __name__)

MOST_VERIFIED_ROWS = 1000  # of the table. The probe rows reach every rule and threshold anyway.
# These dialects escape a quote with a backslash, which PostgreSQL's lexer takes for the end.
LEXERS = dict.fromkeys(("mysql", "spark", "bigquery", "snowflake"), "mysql") | {"sqlserver": "tsql"}

_verifying = Lock()  # verified Python is loaded under one module name, so one runs at a time


class Source(NamedTuple):
    """The code of one target, or the reason why there is none."""

    text: str = ""
    notes: tuple[str, ...] = ()
    refusal: str = ""


def _source(rule_set: RuleSet, target: str, dialect: str | None = None) -> Source:
    try:
        with holding_notes() as notes:
            text = TARGETS[target].write(rule_set, EmitOptions(dialect=dialect))
    except RulegenError as error:
        return Source(refusal=str(error))
    return Source(str(text), tuple(note.message for note in notes))


@blueprint.post("/code/dialect")
def choose_dialect() -> dict[str, Any]:
    current_app.config["DIALECT"] = find_dialect(body(dialect=str)["dialect"]).name
    return {}


@blueprint.get("/code")
@unlocked
def code() -> str:
    rule_set, dialect = workspace().current.rule_set, chosen_dialect()
    python, sql = _source(rule_set, "python"), _source(rule_set, "sql", dialect)
    return render(
        "code",
        fingerprint=rule_set.fingerprint,
        python=python,
        python_html=highlighted(python.text, "python"),
        sql=sql,
        sql_html=highlighted(sql.text, LEXERS.get(dialect, "postgresql")),
        dialect=dialect,
        dialects=DIALECT_TITLES,
    )


@blueprint.get("/code/verify")
@unlocked
def verify() -> str:
    """Run the code that the tab shows. SQL that needs a server is not run, and that is said."""
    rule_set, dialect = workspace().current.rule_set, chosen_dialect()
    verdicts = _verdicts(rule_set, _source(rule_set, "python"), "Python", ".py")
    runs_here = dialect == "portable" or any(
        engine.in_process and engine.dialect.name == dialect for engine in ENGINES
    )
    not_run = ""
    if runs_here:
        try:
            verdicts += _verdicts(rule_set, _source(rule_set, "sql", dialect), "SQL", ".sql")
        except RulegenError as error:  # as when the engine is not installed
            not_run = f"The SQL was not run. {error}"
    else:
        not_run = (
            f"The SQL was not run, as it needs a {DIALECT_TITLES[dialect]} server. Choose Portable"
            " to verify SQL here."
        )
    return render("code_verdicts", verdicts=verdicts, not_run=not_run)


def _verdicts(rule_set: RuleSet, source: Source, title: str, suffix: str) -> list[Verdict]:
    """Verify this very text as a file, on the probe rows and on rows from all over the table."""
    if source.refusal:
        return [Verdict(title, faults=[source.refusal])]
    table, reading = workspace().raw, workspace().current.division.reading
    every_nth = math.ceil(len(table) / MOST_VERIFIED_ROWS)
    rows = table.keep(np.arange(len(table)) % every_nth == 0)
    with TemporaryDirectory() as folder, _verifying:
        path = Path(folder, "rules" + suffix)
        path.write_bytes(source.text.encode())
        verdicts = check_code(rule_set, str(path), rows, None, None, EmitOptions(), reading)
    return [replace(each, what=each.what.replace(str(path), title)) for each in verdicts]
