"""Record what training had in the tested columns, so that a new value can be recognised."""

from collections.abc import Iterable
from dataclasses import replace

from rulegen.learner.data.dataset import Dataset
from rulegen.model.columns.column import Column, Seen
from rulegen.model.ruleset import RuleSet


def with_seen(rule_set: RuleSet, dataset: Dataset, columns: Iterable[Column]) -> RuleSet:
    """Add the categories and blanks in these rows to those that the columns have seen."""
    by_name = dict(rule_set.column)
    for column in columns:
        before, now = column.seen or Seen((), False), dataset.seen(column.name)
        values = () if column.formula else tuple(sorted({*before.values, *now.values}))
        by_name[column.name] = replace(column, seen=Seen(values, before.blanks or now.blanks))
    return replace(rule_set, columns=tuple(by_name.values()))
