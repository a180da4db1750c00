"""rulegen predict"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePath
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rulegen.check.audit import open_rules
from rulegen.check.observe import answer
from rulegen.cli import terminal
from rulegen.cores import across_cores
from rulegen.data import sources
from rulegen.emit.sql import output_figure, output_names
from rulegen.errors import RulegenError, note, plural, progress, quoted, some
from rulegen.model.columns import show
from rulegen.model.rules import Rule
from rulegen.options import ReadOptions
from rulegen.scoring.columns import read_for
from rulegen.targets import NOT_TEXT


def run(rules: str, data: str, outputs: Sequence[str | None], given: dict[str, Any]) -> None:
    terminal.protect(outputs, rules, data)
    suffixes = {output: PurePath(output or "").suffix.lower() for output in outputs}
    for suffix in set(suffixes.values()) & {*NOT_TEXT, ".json", ".arff"}:
        raise RulegenError(
            f"predict writes delimited text, not {suffix}. Name a .csv or .tsv file."
        )
    rule_set, reading = open_rules(sources.open_file(rules)), ReadOptions.of(given)
    progress("reading")
    raw = read_for(rule_set, data, reading)
    names = output_names(rule_set, given["as_name"])
    if taken := [name for name in names.values() if name in raw.names]:
        raise RulegenError(
            f"{raw.name} has a column {some(taken)} already. Name the answer with --as NAME."
        )
    fired = answer(rule_set, raw, reading)

    def cell(rule: Rule, role: str) -> str:
        if role in ("prediction", "rule_id"):
            return rule.id if role == "rule_id" else show(rule.then)
        return output_figure(rule_set, rule, role)

    answers = {
        name: pa.array([cell(rule, role) for rule in rule_set.all_rules]).take(fired)
        for role, name in names.items()
    }
    by_extension = {".csv": ";" if raw.delimiter == ";" else ",", ".tsv": "\t"}
    usual = raw.delimiter.replace(" ", "\t")
    copies = [_as_text(cells) for _, cells in raw.originals]
    scored = pa.table([*copies, *answers.values()], [*raw.names, *answers])
    terminal.write({p: _delimited(scored, by_extension.get(s, usual)) for p, s in suffixes.items()})
    note(f"Predicted {quoted(rule_set.outcome.target)} for {plural(len(raw), 'row')}.")


def _as_text(cells: Any) -> Any:
    """With every digit of a decimal, and a timestamp's time and zone."""
    if pa.types.is_timestamp(cells.type):
        return pc.replace_substring_regex(cells.cast(pa.string()), r"\.0+([Z+-]|$)", r"\1")
    if not pa.types.is_decimal(cells.type):  # Arrow writes a small one with an exponent
        with suppress(pa.ArrowException):
            return cells.cast(pa.string())
    form = "{:f}" if pa.types.is_decimal(cells.type) else "{}"
    return pa.array([c if c is None else form.format(c) for c in cells.to_pylist()], pa.string())


def _delimited(table: Any, delimiter: str) -> list[bytes]:
    """PyArrow's own writer quotes every text cell, or none."""

    def lines(batch: Any) -> bytes:
        return _lines([cells.fill_null("") for cells in batch.columns], delimiter)

    header = _lines([pa.array([name]) for name in table.column_names], delimiter)
    return [header, *across_cores(lines, filter(len, table.to_batches(20_000)), len(table))]


def _lines(columns: list[Any], delimiter: str) -> bytes:
    def joined(columns: list[Any]) -> bytes:
        lines = pc.binary_join_element_wise(*columns, delimiter)
        whole = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
        return bytes(whole[0].as_buffer()) + b"\n"

    def quoted_where_needed(column: Any) -> Any:
        needed = pc.match_substring_regex(column, f'["\r\n\\x{ord(delimiter):02x}]')
        inside = pc.replace_substring(column, '"', '""')
        return pc.if_else(needed, pc.binary_join_element_wise('"', inside, '"', ""), column)

    text = joined(columns)
    special = len(text) - len(text.translate(None, b'"\r\n' + delimiter.encode()))
    plain = special == len(columns) * len(columns[0])
    return text if plain else joined([quoted_where_needed(column) for column in columns])
