"""The columns that the rules were not learned on, but that a person may still split on."""

from contextlib import suppress
from dataclasses import replace
from weakref import WeakKeyDictionary

from rulegen.errors import RulegenError
from rulegen.learner.data.dataset import MemoryDataset
from rulegen.learner.screening.identifiers import id_reasons
from rulegen.learner.screening.personal import personal_content
from rulegen.model.columns.column import Column, matching
from rulegen.model.ruleset import RuleSet
from rulegen.options import ColumnOptions
from rulegen.revise.rows import NewRows
from rulegen.table.features import Table
from rulegen.table.selection import ROLES, columns_named_by

# The columns of each table that are not inputs, and that name neither rows nor people.
_screened: WeakKeyDictionary[Table, list[Column]] = WeakKeyDictionary()


def further_columns(rule_set: RuleSet, rows: NewRows) -> list[Column]:
    """Return the columns that were set aside, without identifiers and those that are barred."""
    dataset = rows.dataset
    assert isinstance(dataset, MemoryDataset)
    if dataset.table not in _screened:
        _screened[dataset.table] = _screen(dataset)
    outcome, recipe = rule_set.outcome, rule_set.recipe
    roles = [outcome.target, outcome.group, recipe.group, recipe.time]
    roles += (getattr(outcome, role) for role in ROLES)
    barred = [*(name for name in roles if isinstance(name, str)), *_ignored(rule_set)]
    return [
        column
        for column in _screened[dataset.table]
        if not any(matching(name, barred) for name in (column.name, *column.sources))
    ]


def _ignored(rule_set: RuleSet) -> set[str]:
    """Return the columns that the owner kept out of learning, by name or by wildcard."""
    names, ignored = list(rule_set.column), set[str]()
    for text in map(str, rule_set.recipe.ignore):
        for part in (text, *text.split(",")):
            with suppress(RulegenError):  # the rules need not have every column of the table
                ignored |= columns_named_by("ignore", ColumnOptions(ignore=[part.strip()]), names)
    return ignored


def _screen(dataset: MemoryDataset) -> list[Column]:
    features = [feature for feature in dataset.table.features if len(feature.values)]
    aside = [feature.column for feature in features if feature.column.use == "aside"]
    if not aside:
        return []
    as_inputs = dataset.with_columns([replace(column, use="input") for column in aside])
    identifiers = id_reasons(as_inputs.only([column.name for column in aside]))
    return [
        column
        for column in aside
        if column.name not in identifiers
        and not (
            column.kind == "nominal"
            and personal_content(column.name, dataset.seen(column.name).values)
        )
    ]
