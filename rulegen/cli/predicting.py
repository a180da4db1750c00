"""rulegen predict"""

from pathlib import PurePath
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rulegen.check.audit import open_rules
from rulegen.check.observe import answer
from rulegen.cli import terminal
from rulegen.data import sources
from rulegen.data.table import across_cores
from rulegen.emit.sql import output_figure, output_names
from rulegen.errors import RulegenError, note, plural, progress, quoted, some
from rulegen.model.columns import show
from rulegen.model.rules import Rule
from rulegen.options import ReadOptions
from rulegen.targets import NOT_TEXT


def run(rules: str, data: str, output: str | None, given: dict[str, Any]) -> None:
    terminal.protect(output, rules, data)
    suffix = PurePath(output or "").suffix.lower()
    if suffix in (*NOT_TEXT, ".json", ".arff"):
        raise RulegenError(
            f"predict writes delimited text, not {suffix}. Name a .csv or .tsv file."
        )
    rule_set, reading = open_rules(sources.open_file(rules)), ReadOptions.of(given)
    progress("reading")
    raw = sources.read(data, reading)
    names = output_names(rule_set, given["as_name"])
    if taken := [name for name in names.values() if name in raw.cells]:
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
    delimiter = by_extension.get(suffix, raw.delimiter.replace(" ", "\t"))
    terminal.write(_delimited(pa.table(raw.cells | answers), delimiter), output)
    note(f"Predicted {quoted(rule_set.outcome.target)} for {plural(len(raw), 'row')}.")


def _delimited(table: Any, delimiter: str) -> list[bytes]:
    """PyArrow's own writer quotes every text cell, or none."""

    def lines(batch: Any) -> bytes:
        return _lines([cells.cast(pa.string()).fill_null("") for cells in batch.columns], delimiter)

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
