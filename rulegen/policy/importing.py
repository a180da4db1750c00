"""Import a policy as an ordered list of rules, and count a table's rows against it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count, product
from string import ascii_lowercase
from typing import Any

from rulegen.errors import RulegenError, note, option_error, quoted, some
from rulegen.formats import rule_engines, sources
from rulegen.interface import option_name
from rulegen.learner.counting import counted
from rulegen.learner.data.dataset import MemoryDataset
from rulegen.learner.seen import with_seen
from rulegen.model import limits
from rulegen.model.columns.column import BOOLEANS, NUMBER, Label, show
from rulegen.model.counts import Counts
from rulegen.model.history.events import Imported
from rulegen.model.history.log import History
from rulegen.model.outcomes.base import Outcome
from rulegen.model.predicates.regions import Space
from rulegen.model.rules.rule import DecisionList, Role, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.options import ColumnOptions, LearnOptions, PolicyOptions, ReadOptions, recipe_of
from rulegen.policy.cases import SqlPolicy
from rulegen.policy.clause import Clause
from rulegen.policy.files import POLICY_OPTIONS, read_sheet
from rulegen.policy.sheets import SheetPolicy
from rulegen.table.selection import choose
from rulegen.table.training import training_table

SQL_START = re.compile(rb"(?i)\W*(--|/\*|(case\s+(\S+\s+)?when|select|with|create)\s)")


def is_sql(file: sources.File) -> bool:
    name = file.name.lower()
    return name.endswith(".sql") or (not name.endswith("sv") and bool(SQL_START.match(file.start)))


def options_of_reading(
    file: sources.File, given: Mapping[str, Any]
) -> tuple[PolicyOptions, ReadOptions]:
    """Return the options for reading the policy in `file`, and those for reading its table."""
    policy_options, reading = PolicyOptions.of(given), ReadOptions.of(given)
    is_workbook = file.start.startswith((b"PK", b"\xd0\xcf"))
    if is_workbook and policy_options.policy_sheet is None:  # so the sheet is the policy's
        return replace(policy_options, policy_sheet=reading.sheet), replace(reading, sheet=None)
    return policy_options, reading


def import_policy(file: sources.File, data: Any, given: Mapping[str, Any]) -> RuleSet:
    """Read the policy in `file`, with the columns of `data`. `given` has the keywords of `load`."""
    with file.opened() as stream:
        if stream.seek(0, 2) > limits.POLICY_BYTES:
            option = option_name("data")
            raise RulegenError(
                f"With {option}, {file.name} is read as a policy, but it is over the limit of"
                f" {limits.POLICY_BYTES >> 20} MB. To learn from it, leave out {option}."
            )
    columns, options = ColumnOptions.of(given), LearnOptions.of(given)
    policy_options, reading = options_of_reading(file, given)
    rule_engines.refuse_if_recognised(file.name, file.start)
    for name in POLICY_OPTIONS.values():
        if name in policy_options.given and is_sql(file):
            raise option_error(
                name, f"{file.name} is SQL, not a decision table. Leave this option out."
            )
    raw = sources.read(data, reading)
    target = choose(columns, options, raw.names, raw.name).target
    try:
        policy: SqlPolicy | SheetPolicy
        if is_sql(file):
            text, names = sources.decode(file.read(), file.name), raw.names
            policy = SqlPolicy(
                text,
                file.name,
                given.get("dialect"),
                given.get("as_name"),
                names,
                default=given.get("default"),
            )
        else:
            sheet = read_sheet(file, policy_options)
            policy = SheetPolicy(sheet, target, raw, policy_options.default)
        if target in policy.inputs:
            advice = f"Name the outcome column with {option_name('target')}."
            raise RulegenError(f"{file.name} tests {quoted(target)}, the target. {advice}")
        wanted = replace(columns, target=target, only=policy.inputs)
        dataset = MemoryDataset(training_table(raw, wanted, reading, options))
        del raw
        space = Space(feature.column for feature in dataset.table.features)
        clauses = policy.clauses(MemoryDataset(dataset.table.all_rows), space)
    except RecursionError:
        raise RulegenError(f"{file.name} nests too deeply to be read. Flatten it.") from None
    clauses = _with_typed_default(clauses, given.get("default"))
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
    kept = (c for c in rule_set.columns if not c.formula or c.name in rule_set.tests)
    rule_set = replace(rule_set, columns=tuple(kept))
    dataset = dataset.with_columns([column for column in rule_set.used if column.formula])
    rule_set = with_seen(rule_set, dataset, rule_set.used)
    return counted(rule_set, dataset, audit=True)


def _with_typed_default(clauses: list[Clause], default: Label | None) -> list[Clause]:
    """Give the default the type of the policy's other answers, as a command line has only text."""
    others = [clause.then for clause in clauses if clause.then != default]
    if default is None or not others:
        return clauses
    text = show(default)
    answer: Label = text
    if all(isinstance(other, bool) for other in others):
        answer = BOOLEANS.get(text.lower(), default)
    elif not any(isinstance(other, str) for other in others) and NUMBER.fullmatch(text):
        answer = float(text)
    return [
        clause._replace(then=answer) if clause.then == default else clause for clause in clauses
    ]


def _answers(clauses: Sequence[Clause], outcome: Outcome, name: str) -> dict[Label, Label]:
    """Map each answer to the label that the rules hold. All have one type, as in a database."""
    given = list(dict.fromkeys(clause.then for clause in clauses))
    texts = [answer for answer in given if isinstance(answer, str)]
    if texts and len(texts) < len(given):
        raise RulegenError(f"{name} answers both text and numbers: {some(given)}. Use one kind.")
    if not outcome.classes and texts:
        raise RulegenError(
            f"{name} answers {quoted(texts[0])}, but {quoted(outcome.target)} is a quantity. Name"
            f" a {option_name('target')} that holds classes, or make the answers numbers."
        )
    if not outcome.classes:
        return {answer: float(answer) for answer in given}
    if all(answer in outcome.classes for answer in given):
        return {answer: outcome.classes[outcome.classes.index(answer)] for answer in given}
    for answer, label in product(texts, outcome.classes):
        if answer not in outcome.classes and answer.casefold() == str(label).casefold():
            note(f"{name} answers {quoted(answer)}, which is not the class {quoted(label)}.")
    if texts or all(isinstance(answer, bool) for answer in given):
        return {answer: answer for answer in given}
    is_whole = (
        all(float(answer).is_integer() for answer in given) and outcome.answer_type is not float
    )
    return {answer: int(answer) if is_whole else float(answer) for answer in given}


def _letters() -> Iterator[str]:
    """Yield a to z, and then aa, ab and so on."""
    for size in count(1):
        yield from map("".join, product(ascii_lowercase, repeat=size))


def _listed(
    clauses: Sequence[Clause], answers: Mapping[Label, Label], name: str
) -> tuple[DecisionList, list[Imported]]:
    """Make a rule of each alternative, up to the default, and record the line that each is from."""
    last = next(j for j, clause in enumerate(clauses) if clause.is_default)
    if not all(clause.is_default for clause in clauses[last:]):
        note(
            f"{name}, {clauses[last].origin}: every row passes this rule, so the rules after it"
            " are left out."
        )
    rules, origins = [], []
    for number, clause in enumerate(clauses[:last], 1):
        letters = _letters() if clause.alternatives[1:] else [""]
        for when, letter in zip(clause.alternatives, letters):
            rule_id = f"R{number}{letter}"
            rules.append(
                Rule(rule_id, when, answers[clause.then], Role.ADDED, clause.name, clause.note)
            )
            origins.append(Imported(rule_id, clause.origin))
    if len(rules) > limits.POLICY_RULES:
        raise RulegenError(
            f"{name} is over the limit of {limits.POLICY_RULES:,} rules, as each alternative of an"
            " OR becomes a rule. Shorten the policy."
        )
    clause = clauses[last]
    default = Rule("F1", (), answers[clause.then], Role.DEFAULT, clause.name, clause.note)
    return DecisionList(tuple(rules), (default,)), [*origins, Imported(default.id, clause.origin)]
