"""From a policy and a table to an ordered list with figures."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count, product
from string import ascii_lowercase
from typing import Any

from rulegen.errors import RulegenError, note, quoted, some
from rulegen.formats import sources
from rulegen.learner.counting import counted
from rulegen.learner.data.dataset import MemoryDataset
from rulegen.learner.induction import with_seen
from rulegen.model import limits
from rulegen.model.columns.column import Label
from rulegen.model.counts import Counts
from rulegen.model.history.events import Imported
from rulegen.model.history.log import History
from rulegen.model.outcomes.base import Outcome
from rulegen.model.rules.rule import DecisionList, Role, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.options import ColumnOptions, LearnOptions, ReadOptions, recipe_of
from rulegen.policy.cases import SqlPolicy
from rulegen.policy.clause import Clause
from rulegen.model.predicates.regions import Space
from rulegen.policy.sheets import SheetPolicy
from rulegen.table.selection import choose
from rulegen.table.training import training_table

SQL_START = re.compile(rb"(?i)\W*(--|/\*|(case\s+(\S+\s+)?when|select|with|create)\s)")


def is_sql(file: sources.File) -> bool:
    name = file.name.lower()
    return name.endswith(".sql") or (not name.endswith("sv") and bool(SQL_START.match(file.start)))


def import_policy(file: sources.File, data: Any, given: Mapping[str, Any]) -> RuleSet:
    """`given` has the keywords of `load`."""
    with file.opened() as stream:
        if stream.seek(0, 2) > limits.POLICY_BYTES:
            raise RulegenError(
                f"With --data, {file.name} is read as a policy, but it is over the limit of"
                f" {limits.POLICY_BYTES >> 20} MB. To learn from it, leave out --data."
            )
    columns, options = ColumnOptions.of(given), LearnOptions.of(given)
    reading = ReadOptions.of(given)
    sheet = reading.sheet if file.start.startswith((b"PK", b"\xd0\xcf")) else None
    reading = replace(reading, sheet=None) if sheet is not None else reading
    raw = sources.read(data, reading)
    target = choose(columns, options, raw.names, raw.name).target
    try:
        policy: SqlPolicy | SheetPolicy
        if is_sql(file):
            text, names = sources.decode(file.read(), file.name), raw.names
            policy = SqlPolicy(text, file.name, given.get("dialect"), given.get("as_name"), names)
        else:
            rows = sources.read(file, ReadOptions(sheet=sheet, every_row=True))
            policy = SheetPolicy(rows, target, raw)
        if target in policy.inputs:
            raise RulegenError(
                f"{file.name} tests {quoted(target)}, the target. Name the --target."
            )
        wanted = replace(columns, target=target, only=policy.inputs)
        dataset = MemoryDataset(training_table(raw, wanted, reading, options))
        del raw
        space = Space(feature.column for feature in dataset.table.features)
        clauses = policy.clauses(dataset, space)
    except RecursionError:
        raise RulegenError(f"{file.name} nests too deeply to be read. Flatten it.") from None
    body, origins = _listed(clauses, _answers(clauses, dataset.outcome, file.name), file.name)
    dialect = given.get("dialect") if is_sql(file) else None
    rule_set = RuleSet(
        columns=tuple(space.column.values()),
        body=body,
        outcome=dataset.outcome,
        recipe=replace(recipe_of(options, columns), dialect=dialect),
        counts=Counts(recounted=True),
        history=History(tuple(origins)),
    ).with_actions()
    kept = (own for own in rule_set.columns if not own.formula or own.name in rule_set.tests)
    rule_set = replace(rule_set, columns=tuple(kept))
    dataset = dataset.with_columns([own for own in rule_set.used if own.formula])
    rule_set = with_seen(rule_set, dataset, rule_set.used)
    return counted(rule_set, dataset, audit=True)


def _answers(clauses: Sequence[Clause], outcome: Outcome, name: str) -> dict[Label, Label]:
    """Each as the rules hold it. They are all of one type, as in any database."""
    given = list(dict.fromkeys(own.then for own in clauses))
    texts = [own for own in given if isinstance(own, str)]
    if texts and len(texts) < len(given):
        raise RulegenError(f"{name} answers both text and numbers: {some(given)}. Use one kind.")
    if not outcome.classes and texts:
        raise RulegenError(
            f"{name} answers {quoted(texts[0])}, but {quoted(outcome.target)} is a quantity. Name"
            " a --target of classes, or answer numbers."
        )
    if not outcome.classes:
        return {own: float(own) for own in given}
    if all(own in outcome.classes for own in given):
        return {own: outcome.classes[outcome.classes.index(own)] for own in given}
    for own, label in product(texts, outcome.classes):
        if own not in outcome.classes and own.casefold() == str(label).casefold():
            note(f"{name} answers {quoted(own)}, which is not the class {quoted(label)}.")
    if texts or all(isinstance(own, bool) for own in given):
        return {own: own for own in given}
    is_whole = all(float(own).is_integer() for own in given) and outcome.answer_type is not float
    return {own: int(own) if is_whole else float(own) for own in given}


def _letters() -> Iterator[str]:
    return ("".join(own) for size in count(1) for own in product(ascii_lowercase, repeat=size))


def _listed(
    clauses: Sequence[Clause], answers: Mapping[Label, Label], name: str
) -> tuple[DecisionList, list[Imported]]:
    last = next(j for j, own in enumerate(clauses) if own.is_default)
    if not all(own.is_default for own in clauses[last:]):
        note(f"{name}, {clauses[last].origin}: every row passes this, so what follows is left out.")
    rules, origins = [], []
    for number, own in enumerate(clauses[:last], 1):
        for when, letter in zip(own.alternatives, _letters() if own.alternatives[1:] else [""]):
            rule_id = f"R{number}{letter}"
            rules.append(Rule(rule_id, when, answers[own.then], Role.ADDED, own.name, own.note))
            origins.append(Imported(rule_id, own.origin))
    if len(rules) > limits.POLICY_RULES:
        raise RulegenError(f"{name} comes to over the limit of {limits.POLICY_RULES:,} rules.")
    own = clauses[last]
    default = Rule("F1", (), answers[own.then], Role.DEFAULT, own.name, own.note)
    return DecisionList(tuple(rules), (default,)), [*origins, Imported(default.id, own.origin)]
