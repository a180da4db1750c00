"""Run the whole query that rules were imported from, and say what that leaves unproved."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rulegen.check.execution import Case, Verdict, table_forms
from rulegen.db import inline
from rulegen.db.connection import Connection, QueryFailed
from rulegen.errors import plural
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.scoring.witnesses import Row

if TYPE_CHECKING:
    from rulegen.sql.whole import WholeQuery


def check_whole(
    query: "WholeQuery",
    alone: Verdict,
    db: Connection,
    rule_set: RuleSet,
    cases: Sequence[Case],
    names: dict[str, str],
    has_tables: bool,
) -> Verdict:
    """Return the verdict on the whole query, given that on its CASE `alone`."""
    verdict = Verdict(alone.what, notes=["The whole query was run."])
    obstacle = query.obstacle
    try:
        if not obstacle:
            expected = _on_probes(query, verdict, db, rule_set, cases, names)
            if verdict.rows != expected:
                obstacle = f"it returns {plural(verdict.rows, 'row')} for {expected:,} probe rows"
    except QueryFailed as error:
        obstacle = f"it does not run on probe rows: {error.reason.rstrip('.')}"
    # What a query returns under a name that it redefines is not the rules' input.
    if obstacle and has_tables and not verdict.wrong and not query.redefines(names.values()):
        verdict = Verdict(alone.what, notes=["The whole query was run on the database's tables."])
        try:
            _on_its_tables(query, verdict, db, rule_set, names)
            obstacle = None if verdict.rows else "it returns no rows"
        except QueryFailed as error:
            obstacle = f"it must run and return the rules' inputs: {error.reason.rstrip('.')}"
    if obstacle and not verdict.wrong:
        alone.unproved = f"The whole query was not checked, as {obstacle}."
        return alone
    return verdict


def _on_probes(
    query: "WholeQuery",
    verdict: Verdict,
    db: Connection,
    rule_set: RuleSet,
    cases: Sequence[Case],
    names: dict[str, str],
) -> int:
    """Judge the query on the probe rows, and return how many it was given.

    A query need not return a key, so it is run once for the rows of each answer.
    """
    text = query.text(db.dialect, on_probes=True)
    inputs = {column.name: names[column.name] for column in rule_set.inputs}
    rows, kinds = table_forms(cases, rule_set, names, untyped=False)[0]

    def answers(batch: list[tuple[Row, Rule]]) -> list[Any]:
        return [
            cells[query.answer_place]
            for source in inline.sources(db, kinds, [list(row.values()) for row, _ in batch])
            for cells in db.rows(query.over(text, source, inputs, db.dialect))
        ]

    by_answer: dict[Any, list[tuple[Row, Rule]]] = {}
    for row, rule in rows:
        by_answer.setdefault(rule.then, []).append((row, rule))
    for wanted, batch in by_answer.items():
        labels = answers(batch)
        # Halving finds a row to show for a wrong answer.
        while len(batch) > 1 and any(label != wanted for label in labels) and not verdict.wrong:
            half = batch[: len(batch) // 2]
            is_in_half = any(label != wanted for label in answers(half))
            batch = half if is_in_half else batch[len(half) :]
        for label in labels:
            verdict.judge(*batch[0], (None, label))
    return len(rows)


def _on_its_tables(
    query: "WholeQuery", verdict: Verdict, db: Connection, rule_set: RuleSet, names: dict[str, str]
) -> None:
    """Judge each row that the query returns by the inputs that it returns with it."""
    inputs = [column.name for column in rule_set.inputs]
    selected = [f"whole_query.{db.dialect.identifier(names[name])}" for name in inputs]
    text = query.selecting(query.text(db.dialect, on_probes=False), db.dialect, selected)
    for cells in db.stream(text):
        width = len(cells) - len(inputs)
        row = dict(zip(inputs, cells[width:]))
        verdict.judge(row, rule_set.match(row), (None, cells[:width][query.answer_place]))
