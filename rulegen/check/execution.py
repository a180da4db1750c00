"""Run generated code on probe rows and real ones, and compare it with the reference evaluator."""

import inspect
import re
import sys
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple

from rulegen.db import inline
from rulegen.db.connection import Connection, QueryFailed
from rulegen.db.saved import boolean_respeller
from rulegen.emit.sql import stored_names
from rulegen.errors import RulegenError, plural, progress, quoted
from rulegen.interface import option_name
from rulegen.model.columns.column import Column, Kind
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions
from rulegen.scoring.probes import as_written
from rulegen.scoring.witnesses import Row
from rulegen.sql.dialects import find_dialect
from rulegen.sql.header import header_dialect, is_untyped
from rulegen.sql.syntax import Dialect

Reply = tuple[str | None, Any]  # a rule id where the code gives one, and a label
STORED_AS = {str: "text", bool: "booleans", int: "numbers", float: "numbers", Decimal: "numbers"}
WANTED = {"nominal": "text", "boolean": "booleans", "numeric": "numbers", "date": "dates"}


class Case(NamedTuple):
    values: Row
    rule: Rule  # which must answer it
    cells: Row | None = None  # as a real file has them

    @property
    def texts(self) -> dict[str, str]:
        return {name: cell for name, cell in (self.cells or {}).items() if isinstance(cell, str)}


@dataclass
class Verdict:
    """The result of checking one piece of code on one engine or table."""

    what: str
    rows: int = 0
    wrong: int = 0
    example: str = ""
    faults: list[str] = field(default_factory=list)  # which fail the check, as a wrong row does
    notes: list[str] = field(default_factory=list)
    unproved: str = ""  # what could not be run, where only a part of the code was

    @property
    def passed(self) -> bool:
        return not (self.wrong or self.faults or self.unproved)

    def __str__(self) -> str:
        rows = plural(self.rows, "row")
        result = f"agrees with the rules on {rows}." if self.passed else "FAILS."
        if self.unproved and not self.faults:
            result = f"is NOT PROVED. Only its CASE was run, on {rows}.\n  {self.unproved}"
        if self.wrong:
            result = f"DIFFERS from the rules on {self.wrong:,} of {rows}, such as:\n{self.example}"
        return "\n  ".join([f"{self.what} {result}", *self.faults, *self.notes]) + "\n"

    def judge(self, row: Row, rule: Rule | str, reply: Reply | str) -> None:
        """Count a row, and keep the first wrong one. Text in place of an answer is an error."""
        self.rows += 1
        if isinstance(rule, Rule) and not isinstance(reply, str) and _agrees(reply, rule):
            return
        self.wrong += 1
        if not self.example:
            wanted = rule if isinstance(rule, str) else _describe((rule.id, rule.then))
            got = reply if isinstance(reply, str) else _describe(reply)
            cells = ", ".join(f"{quoted(name)}: {quoted(cell)}" for name, cell in row.items())
            self.example = f"  row:   {{{cells}}}\n  rules: {wanted}\n  code:  {got}"


def _describe(reply: Reply) -> str:
    return quoted(reply[1]) + (f" by {reply[0]}" if reply[0] else "")


def _agrees(reply: Reply, rule: Rule) -> bool:
    """Compare by value, as engines give 1 for TRUE, and decimals for doubles."""
    rule_id, label = reply
    label = float(label) if isinstance(label, Decimal) else label
    return rule_id in (None, rule.id) and label == rule.then


def as_text(cases: Sequence[Case], rule_set: RuleSet) -> list[tuple[Row, Rule]]:
    """Return the rows as a file holds them, each with the rule that must answer."""
    written = as_written([case.values for case in cases], rule_set.inputs)
    return [(row | case.texts, case.rule) for row, case in zip(written, cases)]


def _as_stored(case: Case, rule_set: RuleSet) -> Row:
    """Return a row as a typed table holds it: only text is as the file had it, though trimmed."""
    names = (c.name for c in rule_set.inputs if c.kind == "nominal" and case.values[c.name])
    texts = case.texts
    return case.values | {name: texts[name].strip(" ") for name in names if name in texts}


def _stored_as(column: Column, rule_set: RuleSet) -> str:
    if column.spelling.epoch:
        return "numeric"
    has_time = column.kind == "date" and (column.name, "clock") in rule_set.reads
    return "timestamp" if has_time else column.kind


def _is_whole(number: float | None) -> bool:
    return number is None or (abs(number) < 2**31 and number == int(number))


def stale(source: str, rule_set: RuleSet) -> list[str]:
    """Return a note if the code was generated from other rules."""
    if rule_set.fingerprint in source:
        return []
    return [
        (
            f"The code does not carry the fingerprint of these rules, {rule_set.fingerprint}, so it"
            " may have been generated from other rules."
        )
    ]


def check_python(source: str, name: str, rule_set: RuleSet, cases: Sequence[Case]) -> Verdict:
    verdict = Verdict(name, notes=stale(source, rule_set))
    module = sys.modules["rulegen_verified"] = types.ModuleType("rulegen_verified")
    try:
        exec(compile(source, name, "exec"), module.__dict__)
        explain, predict = module.explain, module.predict
        takes_frames = "frame" in inspect.signature(predict).parameters
    except (Exception, SystemExit) as error:  # the user's code can fail in any way
        verdict.faults.append(f"It does not load: {type(error).__name__}: {error}")
        return verdict
    finally:
        del sys.modules["rulegen_verified"]
    typed = [(case.values, case.rule) for case in cases if not case.cells]
    if takes_frames:
        for rows in (typed, as_text(cases, rule_set)):
            _judge_frame(verdict, module, rows)
        return verdict
    for row, rule in typed + as_text(cases, rule_set):
        try:
            verdict.judge(row, rule, (explain(row).id, predict(row)))
        except Exception as error:
            verdict.judge(row, rule, f"raises {type(error).__name__}: {error}")
    return verdict


def _judge_frame(verdict: Verdict, module: Any, rows: Sequence[tuple[Row, Rule]]) -> None:
    """Give all the rows to a pandas module at once. rulegen itself does not need pandas."""
    try:
        frame = module.pd.DataFrame([row for row, _ in rows], index=range(len(rows)))
        ids, labels = module.explain(frame)["rule_id"].tolist(), module.predict(frame).tolist()
        for (row, rule), rule_id, label in zip(rows, ids, labels, strict=True):
            verdict.judge(row, rule, (rule_id, label))
    except Exception as error:  # the user's code can fail in any way
        verdict.faults.append(f"It does not run: {type(error).__name__}: {error}")


@dataclass(frozen=True)
class Sql:
    """A generated file, taken apart so that it can read other rows than its table's."""

    text: str
    dialect: Dialect
    untyped: bool
    # Given rows, a query that gives a label and a rule id, then those rows' columns.
    over: Callable[[str], str]
    has_ids: bool
    is_original: bool = False  # people wrote it, so it has no fingerprint

    @classmethod
    def parse(cls, text: str, name: str, dialect: str | None = None) -> "Sql":
        chosen, untyped = find_dialect(dialect or header_dialect(text)), is_untyped(text)
        drop = r"DROP\s+VIEW\s[\s\S]*?;\s*"
        view = rf"({drop})?CREATE\s+(OR\s+\w+\s+)?VIEW\s[\s\S]*?\sAS\s+(?=SELECT|WITH)"
        body = re.sub(rf"(?i)\A(\s*--.*\n)*\s*({view})?", "", text)
        body = body.rstrip().removesuffix(";")
        if not re.match(r"(?i)(SELECT|WITH)\b", body):
            query = f"SELECT\n{body}\nAS rulegen_label, input_rows.* FROM "
            return cls(text, chosen, untyped, lambda rows: f"{query}{rows} AS input_rows", False)
        parts = re.fullmatch(r"(?is)(.*input_rows\.\*\s+FROM\s+).*?(\s+AS\s+input_rows\b.*)", body)
        if not parts:
            raise RulegenError(
                f"{name}: cannot tell which table it reads. Keep 'FROM ... AS input_rows' as "
                "rulegen wrote it, or verify the CASE expression alone."
            )
        return cls(text, chosen, untyped, lambda rows: parts[1] + rows + parts[2], True)

    def replies(
        self, db: Connection, rows: str, width: int
    ) -> Iterator[tuple[Reply, Sequence[Any]]]:
        """Yield the answer for each row of a source, with that row's `width` cells."""
        for cells in db.stream(self.over(rows)):
            yield (cells[-width - 1] if self.has_ids else None, cells[0]), cells[-width:]


def table_forms(
    cases: Sequence[Case], rule_set: RuleSet, names: Mapping[str, str], untyped: bool
) -> list[tuple[list[tuple[Row, Rule]], dict[str, str]]]:
    """Return each way in which a table may hold the cases: its rows, and its columns' types."""
    forms = []
    kinds = {names[column.name]: _stored_as(column, rule_set) for column in rule_set.inputs}
    # Untyped SQL reads a column that has a number format as text only.
    if not untyped or all(column.spelling.is_plain for column in rule_set.inputs):
        rows = [(_as_stored(case, rule_set), case.rule) for case in cases]
        forms.append((rows, kinds))
        # Arithmetic is also tried on integer columns, which some engines divide differently.
        if numbers := {name for name, view in rule_set.reads if view == "number"}:
            whole = [(row, rule) for row, rule in rows if all(_is_whole(row[n]) for n in numbers)]
            forms.append((whole, kinds | {names[name]: "whole" for name in numbers}))
    if untyped:
        forms.append((as_text(cases, rule_set), dict.fromkeys(kinds, "nominal")))
    return forms


def check_sql(
    code: Sql,
    name: str,
    db: Connection,
    rule_set: RuleSet,
    cases: Sequence[Case],
    options: EmitOptions,
) -> Verdict:
    notes = [] if code.is_original else stale(code.text, rule_set)
    verdict = Verdict(f"{name} on {db.engine.name}", notes=notes)
    if not code.has_ids:
        verdict.notes.append("A bare expression has no rule ids, so only the labels were compared.")
    forms = table_forms(cases, rule_set, stored_names(rule_set, options), code.untyped)
    try:
        for rows, columns in forms:
            for source in inline.sources(db, columns, [list(row.values()) for row, _ in rows]):
                progress(f"verifying on {db.engine.name}: {verdict.rows:,} rows")
                for reply, cells in code.replies(db, source, len(columns) + 1):
                    verdict.judge(*rows[int(cells[0])], reply)
        if verdict.rows != (expected := sum(len(rows) for rows, _ in forms)):
            verdict.faults.append(f"It answers {plural(verdict.rows, 'row')} of {expected:,}.")
    except QueryFailed as error:
        verdict.faults.append(f"It does not run: {error.reason}")
    return verdict


def check_table(
    code: Sql, name: str, db: Connection, table: str, rule_set: RuleSet, options: EmitOptions
) -> Verdict:
    """Check the code on every row of a real table, as the engine stores and compares it."""
    verdict = Verdict(f"{name} on the table {table}")
    source, names = db.source(table, None), stored_names(rule_set, options)
    stored = {db.dialect.fold(name): kind for name, kind in db.columns(source)}
    for column in rule_set.inputs:
        if db.dialect.fold(names[column.name]) not in stored:
            verdict.faults.append(
                f"It has no column {quoted(names[column.name])}. Use {option_name('rename')} or"
                f" {option_name('lowercase_names')}."
            )
    if verdict.faults or not rule_set.inputs:
        return verdict
    selected: list[str] = []
    places: dict[str, int] = {}  # each column's position among the cells of a row
    for column in rule_set.inputs:
        identifier = db.dialect.identifier(names[column.name])
        selected.append(identifier)
        if re.fullmatch("float4?|real", stored[db.dialect.fold(names[column.name])]):
            # Drivers round a single-precision value on the way, so it is fetched as a double too.
            selected.append(f"{db.dialect.as_double(identifier)} AS rulegen_exact{len(selected)}")
        places[column.name] = len(selected) - 1
    rows, width = f"(SELECT {', '.join(selected)} FROM {source} AS stored_rows)", len(selected)
    if any(names[column.name].lower() in db.engine.lost_names for column in rule_set.inputs):
        rows, width = source, len(stored)
        places = {n: list(stored).index(db.dialect.fold(names[n])) for n in places}
    kinds: dict[str, set[str]] = {column.name: set() for column in rule_set.inputs}
    readers = {column.name: boolean_respeller(column, rule_set) for column in rule_set.inputs}

    def as_row(cells: Sequence[Any]) -> Row:
        row = {column: cells[place] for column, place in places.items()}
        for column, cell in row.items():
            if cell is not None:
                other = "dates" if hasattr(cell, "year") else type(cell).__name__
                kinds[column].add(STORED_AS.get(type(cell), other))
        return row

    try:
        for reply, cells in code.replies(db, rows, width):
            row = as_row(cells)
            if not verdict.rows % 10_000:
                progress(f"verifying {table}: {verdict.rows:,} rows")
            try:
                rule = rule_set.match({name: readers[name](cell) for name, cell in row.items()})
                verdict.judge(row, rule, reply)
            except RulegenError as error:
                verdict.judge(row, str(error), reply)
    except QueryFailed as error:
        verdict.faults.append(f"It does not run: {error.reason}")
        for cells in db.rows(f"SELECT * FROM {rows} AS first_rows LIMIT 1000"):
            as_row(cells)
    return _with_types(verdict, kinds, rule_set, code, db)


def _with_types(
    verdict: Verdict, kinds: dict[str, set[str]], rule_set: RuleSet, code: Sql, db: Connection
) -> Verdict:
    """Add to the verdict each column that is stored as another type than the rules expect."""
    for column in rule_set.inputs:
        kind: Kind = "numeric" if column.spelling.epoch else column.kind
        natural = {WANTED[kind]}
        if (stand_in := db.engine.stand_ins.get(kind)) and not column.spelling.date_format:
            natural.add(WANTED[stand_in])
        if others := sorted(kinds[column.name] - natural):
            mismatch = (
                f"{quoted(column.name)} is stored as {' and '.join(others)}, where the rules expect"
                f" {WANTED[kind]}."
            )
            # Text compared as it is may agree on today's rows and not on tomorrow's.
            if "text" in others and not code.untyped:
                verdict.faults.append(f"{mismatch} Compile with {option_name('untyped', True)}.")
            else:
                verdict.notes.append(mismatch)
    return verdict
