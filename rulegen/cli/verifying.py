"""rulegen verify"""

from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from rulegen import pipeline
from rulegen.check.probes import probe_rows
from rulegen.check.verify import Case, Outcome, Sql, check_python, check_sql, check_table
from rulegen.cli import flags, terminal
from rulegen.data import scoring, sources
from rulegen.data.raw import Reading
from rulegen.db.connection import connect
from rulegen.emit import code as languages
from rulegen.emit.dialects import find_dialect
from rulegen.emit.settings import Settings
from rulegen.emit.sql import sql
from rulegen.errors import RulegenError, plural, progress
from rulegen.model.rules import RuleSet

# Where SQL can run without a server.
IN_PROCESS = {
    "portable": ["sqlite", "duckdb"],
    "sqlite": ["sqlite"],
    "duckdb": ["duckdb"],
    "spark": ["spark"],
}
PORTABLE_ON = ("sqlite", "duckdb", "postgres")


def run(
    rules: str,
    code: str | None,
    data: str | None,
    url: str | None,
    table: str | None,
    given: dict[str, Any],
) -> int:
    if table and not url:
        raise RulegenError("--table names a table in a database. Add --db URL.")
    python = code is not None and code.lower().endswith(".py")
    if code and not python and not code.lower().endswith(".sql"):
        raise RulegenError(f"{code}: verify runs a .py or a .sql file. Name one of those.")
    if python and url:
        raise RulegenError(f"--db runs SQL, but {code} is Python. Leave one of them out.")
    rule_set, reading = pipeline.load(sources.open_file(rules)), pipeline.gather(Reading, given)
    settings = pipeline.gather(Settings, flags.renames(given))
    text = sources.decode(sources.open_file(code).data, code) if code else None
    progress("deriving probe rows")
    rows = probe_rows(rule_set)
    if data:
        features = scoring.saved_features(sources.read(data, reading), rule_set, reading)
        real = dict.fromkeys(zip(*(feature.cells() for feature in features.values())))
        rows += [dict(zip(features, cells)) for cells in real]
    cases = [(row, rule_set.match(row)) for row in rows]
    outcomes = []
    if python or not (code or url):
        source = (
            text if text is not None else languages.python(rule_set, Settings(), formatted=False)
        )
        outcomes.append(check_python(source, code or "Fresh Python", rule_set, cases))
    if not python:
        outcomes += _sql_outcomes(text, code or "Fresh SQL", url, table, rule_set, cases, settings)
    terminal.write("".join(map(_report, outcomes)))
    return int(not all(outcome.passed for outcome in outcomes))


def _sql_outcomes(
    text: str | None,
    name: str,
    url: str | None,
    table: str | None,
    rule_set: RuleSet,
    cases: list[Case],
    settings: Settings,
) -> Iterator[Outcome]:
    saved = None if text is None else Sql.parse(text, name, settings.dialect)
    dialect = saved.dialect if saved else find_dialect(settings.dialect)
    engines = IN_PROCESS.get(dialect.name, [])
    urls = [url] if url else [f"{e}://" for e in engines if e == engines[0] or find_spec(e)]
    if not urls:
        advice = (
            "Add --db URL."
            if dialect.name in ("postgres", "mysql")
            else "rulegen has no driver for it."
        )
        raise RulegenError(f"SQL for {dialect.name} needs its own database to run in. {advice}")
    for each in urls:
        with connect(each) as db:
            own = settings.dialect or (db.dialect.name if url else None)
            fresh = replace(settings, dialect=own, select="probes", as_name="rulegen_answer")
            query = saved or Sql.parse(sql(rule_set, fresh), name)
            if query.dialect is not db.dialect and not (
                query.dialect.name == "portable" and db.dialect.name in PORTABLE_ON
            ):
                raise RulegenError(
                    f"{name} is {query.dialect.name} SQL, but --db is {db.engine}. Compile it with"
                    f" --dialect {db.dialect.name}."
                )
            yield check_sql(query, name, db, rule_set, cases, settings)
            if table:
                yield check_table(query, name, db, table, rule_set, settings)


def _report(outcome: Outcome) -> str:
    rows = plural(outcome.rows, "row")
    verdict = f"agrees with the rules on {rows}." if outcome.passed else "FAILS."
    if outcome.wrong:
        verdict = (
            f"DIFFERS from the rules on {outcome.wrong:,} of {rows}, such as:\n{outcome.example}"
        )
    return "".join(
        [f"{outcome.what} {verdict}\n", *(f"  {line}\n" for line in outcome.faults + outcome.notes)]
    )
