"""Prove that code gives the answers of its rules: choose the rows, and where to run it."""

from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from itertools import repeat
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from rulegen.check.execution import Case, Sql, Verdict, check_python, check_sql, check_table
from rulegen.check.original import check_whole
from rulegen.check.toolchains import TOOLCHAINS, check_program
from rulegen.cores import across_cores
from rulegen.db.connection import connect
from rulegen.db.engines import ENGINES, Engine
from rulegen.emit.code import python
from rulegen.emit.sql import sql, stored_names
from rulegen.errors import RulegenError, holding_notes, note, plural, progress
from rulegen.formats import sources
from rulegen.formats.frames import in_zone
from rulegen.formats.output import as_texts
from rulegen.formats.raw import RawTable
from rulegen.interface import option_name
from rulegen.model.columns.column import Column
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions, ReadOptions
from rulegen.scoring.inputs import read_for, saved_features
from rulegen.scoring.matches import fired
from rulegen.scoring.probes import answered_probes
from rulegen.scoring.witnesses import stored
from rulegen.sql.dialects import find_dialect
from rulegen.sql.syntax import Dialect
from rulegen.table.features import Feature

if TYPE_CHECKING:
    from rulegen.sql.whole import WholeQuery


def check_code(
    rule_set: RuleSet,
    code: str | None,
    data: Any,
    url: str | None,
    table: str | None,
    options: EmitOptions,
    reading: ReadOptions,
) -> list[Verdict]:
    """Run a file of code, or else fresh Python and SQL, on probe rows and on any `data`."""
    db, db_url = option_name("db"), option_name("db", placeholder="URL")
    if table and not url:
        raise RulegenError(f"{option_name('table')} names a table in a database. Add {db_url}.")
    suffix = PurePath(code or "").suffix.lower()
    is_python = suffix == ".py"
    if code and sources.is_url(code):
        raise RulegenError(
            "The code to verify must be a file, such as a .py or .sql file, not a URL. A database"
            f" goes after {db}."
        )
    if code and suffix not in (known := (".py", ".sql", *TOOLCHAINS)):
        raise RulegenError(
            f"{code}: verify runs {', '.join(known)}. Test other code with the rows that"
            f" {option_name('to', 'cases')} writes."
        )
    if code and suffix != ".sql" and url:
        raise RulegenError(f"{db} runs SQL, but {code} is not a .sql file. Leave one of them out.")
    text = sources.decode(sources.open_file(code).read(), code) if code else None
    progress("deriving probe rows")
    cases = [Case(*pair) for pair in answered_probes(rule_set)]
    if data is not None:
        cases += _real_cases(rule_set, read_for(rule_set, data, reading), reading)
    if code and text is not None and suffix in TOOLCHAINS:
        return [check_program(text, code, rule_set, cases)]
    verdicts = []
    if is_python or not (code or url):
        source = python(rule_set, EmitOptions(), formatted=False) if text is None else text
        verdicts.append(check_python(source, code or "Fresh Python", rule_set, cases))
    if not is_python:
        verdicts += _sql_verdicts(text, code or "Fresh SQL", url, table, rule_set, cases, options)
    return verdicts


def _real_cases(rule_set: RuleSet, raw: RawTable, reading: ReadOptions) -> Iterator[Case]:
    """Yield each distinct row with its original cells, and the rule that `predict` gives it."""
    features = saved_features(raw, rule_set, reading)
    rules = fired(rule_set, features, len(raw)).tolist()
    features = {column.name: features[column.name] for column in rule_set.inputs}
    for column in rule_set.inputs:
        raw = in_zone(raw, raw.find(column.name), column.spelling.zone)
    columns = [_cells(raw, name) for name in features]
    values = list(zip(*(_stored(column, features[column.name]) for column in rule_set.inputs)))
    distinct = {cells: j for j, cells in enumerate(zip(*columns))}
    if 0 < len(distinct) < len(raw):
        note(
            f"{raw.name} has {len(raw):,} rows, but only {plural(len(distinct), 'distinct row')} in"
            " the columns that the rules use. Each distinct row is checked once, and the counts"
            " include the probe rows."
        )
    for cells, j in distinct.items():
        row = dict(zip(features, values[j]))
        yield Case(row, rule_set.all_rules[rules[j]], dict(zip(features, cells)))


def _cells(raw: RawTable, name: str) -> list[Any]:
    """Return a column's cells. Those of a timestamp are days, so its original is used."""
    cells, original = raw.cells[raw.find(name)], dict(raw.originals).get(raw.find(name))
    has_time = original is not None and pa.types.is_timestamp(original.type)
    return list((as_texts(original) if has_time else cells).to_pylist())


def _stored(column: Column, feature: Feature) -> list[Any]:
    if column.kind != "date":
        return feature.cells()
    hours = feature.hours.cells() if feature.hours else repeat(None)
    return [stored(column, day, hour) for day, hour in zip(feature.cells(), hours)]


def _can_run(engine: Engine, dialect: Dialect) -> bool:
    return dialect is engine.dialect or (dialect is find_dialect(None) and engine.runs_portable)


def _without_a_server(dialect: Dialect) -> list[str]:
    """Return the URLs of the first in-process engine for a dialect, and of other installed ones."""
    able = [engine for engine in ENGINES if _can_run(engine, dialect)]
    if not (schemes := [engine.schemes[0] for engine in able if engine.in_process]):
        db_url = option_name("db", placeholder="URL")
        advice = f"Add {db_url}." if able else "rulegen has no driver for it."
        raise RulegenError(f"SQL for {dialect.name} needs its own database to run in. {advice}")
    return [f"{scheme}://" for scheme in [schemes[0], *filter(find_spec, schemes[1:])]]


def _original(
    text: str, name: str, url: str | None, rule_set: RuleSet, options: EmitOptions
) -> tuple[Sql, "WholeQuery | None"]:
    """Return the imported CASE, and any query around it. Without a server, DuckDB runs them."""
    from rulegen.sql.statement import CASELESS, Statement
    from rulegen.sql.whole import WholeQuery

    names, written_in = stored_names(rule_set, options), options.dialect or rule_set.recipe.dialect
    statement = Statement(text, name, written_in, options.as_name, list(names))
    dialect = statement.dialect
    if not url and dialect.name not in ("sqlite", "duckdb", *CASELESS):
        dialect = find_dialect("duckdb")
        if written_in:
            db = option_name("db")
            note(
                f"{name} is translated from {written_in} for DuckDB. To run it unchanged on its"
                f" own engine, add {db}."
            )
    query = Sql.parse(statement.alone(names, dialect), name)
    whole = WholeQuery(statement, statement.query) if statement.query else None
    return replace(query, dialect=dialect, is_original=True), whole


def _sql_verdicts(
    text: str | None,
    name: str,
    url: str | None,
    table: str | None,
    rule_set: RuleSet,
    cases: list[Case],
    options: EmitOptions,
) -> list[Verdict]:
    """Run the given SQL, or else fresh SQL, in `url` or in each engine that needs no server."""
    saved: Sql | None
    whole = None
    if text is not None and rule_set.is_imported and "-- Generated by rulegen" not in text:
        saved, whole = _original(text, name, url, rule_set, options)
    else:
        saved = None if text is None else Sql.parse(text, name, options.dialect)
    dialect = saved.dialect if saved else find_dialect(options.dialect)

    def in_database(engine_url: str) -> list[Verdict]:
        with connect(engine_url) as db:
            fresh_dialect = options.dialect or (db.dialect.name if url else None)
            fresh = replace(
                options, dialect=fresh_dialect, select="probes", as_name="rulegen_answer"
            )
            if any(column.has_zones for column in rule_set.inputs) and not table:
                fresh = replace(fresh, untyped=True)  # only text keeps a zone in every dialect
            with holding_notes():  # its notes are for those who deploy it
                query = saved or Sql.parse(sql(rule_set, fresh), name)
            if not _can_run(db.engine, query.dialect):
                raise RulegenError(
                    f"{name} is {query.dialect.name} SQL, but {option_name('db')} is"
                    f" {db.engine.name}. Compile it with {option_name('dialect', db.dialect.name)}."
                )
            verdicts = [check_sql(query, name, db, rule_set, cases, options)]
            if whole and verdicts[0].passed:
                names = stored_names(rule_set, options)
                verdicts = [check_whole(whole, verdicts[0], db, rule_set, cases, names, bool(url))]
            if table:
                verdicts.append(check_table(query, name, db, table, rule_set, options))
            return verdicts

    urls = [url] if url else _without_a_server(dialect)
    cells = len(cases) * len(rule_set.inputs)
    return [verdict for batch in across_cores(in_database, urls, cells) for verdict in batch]
