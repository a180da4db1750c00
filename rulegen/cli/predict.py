"""rulegen predict"""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import IO, Any, NamedTuple

import pyarrow as pa

from rulegen.check.audit import open_rules
from rulegen.check.observation import Causes, Fallen
from rulegen.cli import terminal
from rulegen.emit import captions
from rulegen.emit.sql import output_figure, output_names
from rulegen.errors import RulegenError, note, plural, progress, quoted, some
from rulegen.formats import output, sources, typed_output
from rulegen.formats.batches import NeedsWhole, in_batches
from rulegen.formats.raw import Array, Raw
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
    raw: Raw
    spellings: object
    rules: Array  # for each row, a position among all rules
    fallen: Fallen


def run(rules: str, data: str, outputs: Sequence[str | None], given: dict[str, Any]) -> None:
    terminal.protect(outputs, rules, data)
    suffixes = {output: PurePath(output or "").suffix.lower() for output in outputs}
    for suffix in set(suffixes.values()) & {*NOT_TEXT, ".json", ".arff"} - TYPED.keys():
        raise RulegenError(
            f"predict cannot write {suffix}. Name a .csv, .tsv, .xlsx or .parquet file."
        )
    typed = {path: suffixes.pop(path) for path in outputs if suffixes.get(path) in TYPED}
    rule_set, reading = (
        open_rules(sources.open_file(rules)),
        replace(ReadOptions.of(given), every_row=True),
    )
    answers = _answers(rule_set, given["as_name"], given["reasons"])
    progress("reading")
    file, score = sources.open_file(data), partial(_score, rule_set, reading, list(answers))
    with ExitStack() as stack:
        # Nothing is given out until the last row is answered, so an error leaves no part behind.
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
                table = _typed_table(whole, rule_set, given["as_name"], given["reasons"])
                results = {path: TYPED[suffix](*table) for path, suffix in typed.items()}
        fallen.note(rule_set, rows)
        terminal.write(results | {path: _chunks(spools[own]) for path, own in suffixes.items()})
    note(f"Predicted {quoted(rule_set.outcome.target)} for {plural(rows, 'row')}.")


def _label(then: Label) -> str:
    return spreadsheet_text(then) if isinstance(then, str) else show(then)


def _answers(rule_set: RuleSet, as_name: str | None, reasons: bool) -> dict[str, Any]:
    """Each added column, with a cell for each rule."""

    def cell(rule: Rule, role: str) -> str:
        if role in ("prediction", "rule_id"):
            return rule.id if role == "rule_id" else _label(rule.then)
        if role == "reason":
            return spreadsheet_text(captions.reason(rule, rule_set))
        return output_figure(rule_set, rule, role)

    return {
        name: pa.array([cell(rule, role) for rule in rule_set.all_rules])
        for role, name in output_names(rule_set, as_name, reasons).items()
    }


def _typed_table(
    scored: Scored, rule_set: RuleSet, as_name: str | None, reasons: bool
) -> tuple[list[str], list[Any]]:
    def cell(rule: Rule, role: str) -> Label | None:
        if role in ("prediction", "rule_id"):
            return rule.id if role == "rule_id" else rule.then
        if role == "reason":
            return captions.reason(rule, rule_set)
        return float(text) if (text := output_figure(rule_set, rule, role)) else None

    raw, names = scored.raw, output_names(rule_set, as_name, reasons)
    columns = [cells if raw.typed else typed_output.typed(cells) for _, cells in raw.originals]
    for role in names:
        columns.append(
            pa.array([cell(rule, role) for rule in rule_set.all_rules]).take(scored.rules)
        )
    return [*raw.names, *names.values()], columns


def _score(rule_set: RuleSet, reading: ReadOptions, added: list[str], file: sources.File) -> Scored:
    raw = read_for(rule_set, file, reading)
    if taken := [name for name in added if name in raw.names]:
        raise RulegenError(
            f"{raw.name} has a column {some(taken)} already. Name the answer with --as NAME."
        )
    features = saved_features(raw, rule_set, reading)
    rules = fired(rule_set, features, len(raw))
    spellings = [feature.column.spelt(unclean=(), guards=()) for feature in features.values()]
    return Scored(raw, spellings, rules, Fallen.among(rule_set, features, rules))


def _spool(
    batches: Iterable[Scored], answers: Mapping[str, Any], spools: Mapping[str, IO[bytes]]
) -> tuple[int, Fallen]:
    """Write each file's text afresh, by its extension. Gives the number of rows."""
    rows, fallen = 0, Fallen(0, Causes())
    for raw, _, rules, own in batches:
        names, columns = raw.names, [cells for _, cells in raw.originals]
        if not raw.quoting:  # so it was no delimited text, whose cells are passed on as they came
            names, columns = list(map(spreadsheet_text, names)), list(map(output.guarded, columns))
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
        rows, fallen = rows + len(raw), Fallen(fallen.rows + own.rows, fallen.causes + own.causes)
        progress(f"predicting: {rows:,} rows")
    return rows, fallen


def _chunks(spool: IO[bytes]) -> Iterator[bytes]:
    spool.seek(0)
    yield from iter(partial(spool.read, CHUNK), b"")
