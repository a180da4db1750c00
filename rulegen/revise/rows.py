"""New rows as a dataset with the columns, kinds and outcome of saved rules."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from rulegen.db.saved import SavedRules
from rulegen.db.survey import survey_for
from rulegen.db.table import DatabaseTable, open_table
from rulegen.db.urls import is_database
from rulegen.errors import RulegenError, note, some
from rulegen.formats.raw import find_column, matching
from rulegen.learner.dataset import Dataset, MemoryDataset
from rulegen.model.columns import Column
from rulegen.model.outcomes.base import Outcome
from rulegen.model.outcomes.rate import Rate
from rulegen.model.ruleset import RuleSet
from rulegen.options import DatabaseOptions, ReadOptions
from rulegen.scoring.inputs import read_for, saved_features, saved_response
from rulegen.table.constraints import with_order
from rulegen.table.features import Table
from rulegen.table.selection import ROLES


@contextmanager
def new_rows(
    rule_set: RuleSet, data: Any, reading: ReadOptions, database: DatabaseOptions
) -> Iterator[tuple[RuleSet, Dataset]]:
    """With the rule set as it reads them, which may have a further class."""
    target = rule_set.outcome.target
    if not is_database(data, database):
        raw = read_for(rule_set, data, reading)
        columns = _present(rule_set, raw.names, raw.name)
        raw, response = saved_response(raw, rule_set, raw.find(target), reading)
        found = saved_features(raw, rule_set, reading, columns)
        orders = {column.name: column.order for column in columns if column.order}
        features = [with_order(feature, orders) for feature in found.values()]
        table = Table(features, response, frozenset(), rule_set.constraints)
        yield _with_outcome(rule_set, response.outcome, raw.name), MemoryDataset(table)
        return
    with open_table(data, database) as stored:
        names = list(stored.types)
        columns = _present(rule_set, names, stored.name)
        roles = (getattr(rule_set.outcome, role) for role in ROLES)
        wanted = [
            *(c.name for c in columns),
            target,
            *(n for n in roles if n and matching(n, names)),
        ]
        quote = stored.db.dialect.identifier
        renamed = ", ".join(
            f"{quote(find_column(n, names, stored.name))} AS {quote(n)}" for n in wanted
        )
        stored = DatabaseTable(stored.db, f"(SELECT {renamed} FROM {stored.rows})", stored.name)
        stored_response = SavedRules(stored, rule_set, target).response
        yield (
            _with_outcome(rule_set, stored_response.outcome, stored.name),
            survey_for(stored_response, rule_set, columns),
        )


def _present(rule_set: RuleSet, names: Sequence[str], source: str) -> list[Column]:
    """The columns that the rules use or constrain are needed. The others may be absent."""
    needed = {*rule_set.tests, *rule_set.constraints.directions, rule_set.constraints.first}
    for name in rule_set.column.keys() & needed:
        find_column(name, names, source)
    if absent := [name for name in rule_set.column if not matching(name, names)]:
        note(f"{source} has no column {some(absent)}, so no new rule can use it.")
    return [column for column in rule_set.columns if column.name not in absent]


def _with_outcome(rule_set: RuleSet, outcome: Outcome, source: str) -> RuleSet:
    if outcome.classes == rule_set.outcome.classes:
        return rule_set
    new = some(outcome.classes[len(rule_set.outcome.classes) :])
    if isinstance(outcome, Rate):
        raise RulegenError(f"{source} has the new class {new}. Learn the rules again.")
    note(f"{source} has the new class {new}.")
    return replace(_without_figures(rule_set), outcome=outcome)


def _without_figures(rule_set: RuleSet) -> RuleSet:
    if not (tree := rule_set.tree):
        return rule_set.without_evidence()
    specs = [node.spec._replace(evidence=None) for node in tree.nodes]
    added = [replace(rule, evidence=None) for rule in tree.added]
    return replace(rule_set, known_whole=None).with_tree(specs, added)
