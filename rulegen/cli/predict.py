"""rulegen predict"""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import IO, Any, NamedTuple

import pyarrow as pa

from rulegen.check.observation import Causes, UnusualRows
from rulegen.check.opening import open_rules
from rulegen.cli import terminal
from rulegen.emit import captions
from rulegen.emit.sql import output_figure, output_names
from rulegen.errors import RulegenError, note, plural, progress, quoted, some
from rulegen.formats import output, sources, typed_output
from rulegen.formats.batches import NeedsWhole, in_batches
from rulegen.formats.raw import Array, RawTable
from rulegen.model.columns.column import Label, show
from rulegen.model.language.words import spreadsheet_text
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.options import ReadOptions
from rulegen.scoring.inputs import read_for, saved_features
from rulegen.scoring.matches import fired
from rulegen.targets import NOT_TEXT

CHUNK = 2**20  # bytes
TYPED = {".xlsx": typed_output.as_workbook, ".parquet": typed_output.as_parquet}


class Scored(NamedTuple):
    raw: RawTable
    spellings: object
    rules: Array  # the position of each row's rule in `all_rules`
    fallen: UnusualRows


def run(rules: str, data: str, outputs: Sequence[str | None], given: dict[str, Any]) -> None:
    terminal.protect(outputs, rules, data)
    suffixes = {output: PurePath(output or "").suffix.lower() for output in outputs}
    for suffix in set(suffixes.values()) & {*NOT_TEXT, ".json", ".arff"} - TYPED.keys():
        raise RulegenError(
            f"predict cannot write {suffix}. Name a .csv, .tsv, .xlsx or .parquet file."
        )
    typed = {path: suffixes.pop(path) for path in outputs if suffixes.get(path) in TYPED}
    rule_set = open_rules(sources.open_file(rules))
    reading = replace(ReadOptions.of(given), every_row=True)
    names = output_names(rule_set, given["as_name"], given["reasons"])
    answers = _added_columns(rule_set, names, as_text=True)
    progress("reading")
    file, score = sources.open_file(data), partial(_score, rule_set, reading, list(answers))
    with ExitStack() as stack:
        # Nothing is output until the last row is answered, so an error leaves no part behind.
        spools = {
            suffix: stack.enter_context(tempfile.SpooledTemporaryFile(CHUNK))
            for suffix in suffixes.values()
        }
        results: dict[str | None, Any] = {}
        try:
            if reading.rows or typed:
                raise NeedsWhole
            rows, fallen = _spool(in_batches(file, score), answers, spools)
        except NeedsWhole:
            rows, fallen = _spool([whole := score(file)], answers, spools)
            if typed:
                table = _typed_table(whole, _added_columns(rule_set, names, as_text=False))
                results = {path: TYPED[suffix](*table) for path, suffix in typed.items()}
        fallen.note(rule_set, rows)
        results |= {path: _chunks(spools[suffix]) for path, suffix in suffixes.items()}
        terminal.write(results)
    note(f"Predicted {quoted(rule_set.outcome.target)} for {plural(rows, 'row')}.")


def _added_columns(rule_set: RuleSet, names: Mapping[str, str], as_text: bool) -> dict[str, Any]:
    """Return each column that is added to the output, with a cell for each rule."""

    def cell(rule: Rule, role: str) -> Label | None:
        if role == "rule_id":
            return rule.id
        if role not in ("prediction", "reason"):
            figure = output_figure(rule_set, rule, role)
            if as_text:
                return figure
            return float(figure) if figure else None
        value = rule.then if role == "prediction" else captions.reason(rule, rule_set)
        if not as_text:
            return value
        return spreadsheet_text(value) if isinstance(value, str) else show(value)

    return {
        name: pa.array([cell(rule, role) for rule in rule_set.all_rules])
        for role, name in names.items()
    }


def _typed_table(scored: Scored, added: Mapping[str, Any]) -> tuple[list[str], list[Any]]:
    """Return the names and the columns of the output, for a format that has types."""
    raw = scored.raw
    columns = [cells if raw.typed else typed_output.typed(cells) for _, cells in raw.originals]
    columns += [cells.take(scored.rules) for cells in added.values()]
    return [*raw.names, *added], columns


def _score(rule_set: RuleSet, reading: ReadOptions, added: list[str], file: sources.File) -> Scored:
    raw = read_for(rule_set, file, reading)
    if taken := [name for name in added if name in raw.names]:
        raise RulegenError(
            f"{raw.name} has a column {some(taken)} already. Give the answer's column another name"
            " with --as NAME."
        )
    features = saved_features(raw, rule_set, reading)
    rules = fired(rule_set, features, len(raw))
    spellings = [
        feature.column.with_spelling(unclean=(), guards=()) for feature in features.values()
    ]
    return Scored(raw, spellings, rules, UnusualRows.among(rule_set, features, rules))


def _spool(
    batches: Iterable[Scored], answers: Mapping[str, Any], spools: Mapping[str, IO[bytes]]
) -> tuple[int, UnusualRows]:
    """Write each text output from its start. Return the rows, and those that no rule matched."""
    rows, fallen = 0, UnusualRows(0, Causes())
    for raw, _, rules, in_batch in batches:
        names, columns = raw.names, [cells for _, cells in raw.originals]
        if not raw.quoting:  # only the cells of delimited text are passed on unescaped
            names = list(map(spreadsheet_text, names))
            columns = list(map(output.escape_formulas, columns))
        columns += [cells.take(rules) for cells in answers.values()]
        by_extension = {".csv": ";" if raw.delimiter == ";" else ",", ".tsv": "\t"}
        for suffix, spool in spools.items():
            delimiter = by_extension.get(suffix, raw.delimiter.replace(" ", "\t"))
            try:
                if not rows:
                    spool.seek(0)
                    spool.truncate()
                    spool.write(output.header([*names, *map(spreadsheet_text, answers)], delimiter))
                spool.writelines(output.rows(columns, delimiter))
                spool.flush()
            except OSError as error:
                raise RulegenError(
                    f"Cannot write a temporary file: {error.strerror}. Set TMPDIR to a folder with"
                    " room for the output."
                ) from None
        rows += len(raw)
        fallen = UnusualRows(fallen.rows + in_batch.rows, fallen.causes + in_batch.causes)
        progress(f"predicting: {rows:,} rows")
    return rows, fallen


def _chunks(spool: IO[bytes]) -> Iterator[bytes]:
    spool.seek(0)
    yield from iter(partial(spool.read, CHUNK), b"")
