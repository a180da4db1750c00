"""From a source to rules to text: the steps that the command and the Python API share."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, TypeVar

from rulegen.check.audit import audit
from rulegen.check.observe import observe_file
from rulegen.data import sources
from rulegen.data.raw import Reading
from rulegen.data.training import Selection, training_table
from rulegen.db.urls import is_database
from rulegen.emit.settings import Settings
from rulegen.emit.targets import Target
from rulegen.errors import RulegenError, note, progress
from rulegen.learner.learn import learn as learn_from
from rulegen.learner.memory import MemoryDataset
from rulegen.learner.options import Options
from rulegen.model import loading
from rulegen.model.rules import RuleSet

T = TypeVar("T")


def gather(kind: type[T], given: Mapping[str, Any]) -> T:
    """A dataclass, from those of a function's arguments that are its fields."""
    names = (field.name for field in fields(kind))  # type: ignore[arg-type]
    return kind(**{name: given[name] for name in names if given.get(name) is not None})


def refuse_table(table: str | None, query: str | None) -> None:
    if table or query:
        raise RulegenError(
            "--table and --query need a database URL as the source, such as duckdb:///sales.duckdb."
        )


def learn(
    source: Any,
    selection: Selection,
    reading: Reading,
    options: Options,
    table: str | None = None,
    query: str | None = None,
) -> RuleSet:
    if is_database(source):
        from rulegen.db.connection import open_table
        from rulegen.db.dataset import survey
        from rulegen.db.stored import Source

        with open_table(source, table, query) as opened:
            dataset = survey(Source(*opened), selection, reading, options.bucketed)
            rule_set = learn_from(dataset, options)
            dataset.confirm(rule_set)
    else:
        refuse_table(table, query)
        progress("reading")
        rule_set = learn_from(
            MemoryDataset(training_table(sources.read(source, reading), selection, reading)),
            options,
        )
    return replace(rule_set, options={**rule_set.options, **selection.given})


def load(file: sources.File, will_recount: bool = False) -> RuleSet:
    if not file.holds_rules:
        raise RulegenError(
            f"{file.name} is not a rule file. Make one with: rulegen compile DATA -o rules.json"
        )
    rule_set = loading.parse(file.data, file.name)
    if rule_set.totals is None:
        advice = f" Recount them with: rulegen compile {file.name} --data DATA"
        note(
            f"{file.name} was edited, so the first match wins."
            + f" Its figures are unknown.{advice}" * (not will_recount)
        )
        audit(rule_set)
    return rule_set


def emit(rule_set: RuleSet, target: Target, settings: Settings, reading: Reading) -> str:
    """`settings.holdout` arrives as a table, and is counted here."""
    if settings.holdout is not None:
        raw = sources.read(settings.holdout, reading)
        seen = observe_file(rule_set, raw, reading, raw.find(rule_set.target))
        settings = replace(settings, holdout=seen.by_id)
    return target.write(rule_set, settings)
