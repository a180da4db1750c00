"""Count what saved rules do on a table's rows."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rulegen.db.urls import is_database
from rulegen.emit import captions
from rulegen.errors import RulegenError, note, plural, quoted
from rulegen.formats.raw import Array, Raw
from rulegen.learner.counting import also_read, audit_list
from rulegen.learner.data.dataset import Dataset, MemoryDataset
from rulegen.model.columns.column import Value, matching
from rulegen.model.outcomes.base import Answered, Outcome, Sample, Statistics, total
from rulegen.model.predicates.conditions import Condition
from rulegen.model.rules.rule import RuleAudit
from rulegen.model.ruleset import RuleSet
from rulegen.options import DatabaseOptions, EmitOptions, ReadOptions
from rulegen.options.checks import held_share
from rulegen.scoring.inputs import read_for, saved_features, saved_response
from rulegen.scoring.matches import fired, passing
from rulegen.table.features import Feature, Table
from rulegen.table.response import Response
from rulegen.table.selection import position_or_name
from rulegen.table.sums import Amounts

Causes = Counter[tuple[str, Value | None]]  # rows, by the column and value that fit no branch
MOST_ROWS_FETCHED = 10_000


@dataclass(frozen=True)
class Observed:
    rule_set: RuleSet
    outcome: Outcome  # with any new classes
    evidence: list[Statistics]  # for each of `rule_set.all_rules`
    fallen: int  # rows that fell to a fallback or, in a list, had something new
    causes: Causes
    labelled: bool = True  # otherwise the evidence is only of how many rows there are
    # For a quantity: the summed absolute errors of the rules and of the baseline.
    # With an exposure: the sum of y log(y / exposure).
    losses: Sequence[float] = ()
    source: str = ""  # the name of the file or table
    reaches: Sequence[RuleAudit] = ()  # of a list's rules
    novel: "Fallen | None" = None  # rows with a new value or an unexpected blank, wherever they go
    lacking: str | None = None  # the weight column, where the rows have none

    @property
    def answered(self) -> Answered:
        return [(rule.then, own) for rule, own in zip(self.rule_set.all_rules, self.evidence)]


def observe_source(
    rule_set: RuleSet, data: Any, target: Any, reading: ReadOptions, database: DatabaseOptions
) -> Observed:
    """On a file, a frame or a database table, whose target may have another name or be absent."""
    if is_database(data, database):
        return _observe_database(rule_set, data, target, database)
    raw = read_for(rule_set, data, reading)
    name = _target_in(raw.names, rule_set, target, raw.name)
    rule_set, lacking = _like_with_like(rule_set, [*raw.names, *raw.roles.values()], raw.name)
    raw, response = saved_response(raw, rule_set, name, reading)
    columns = dict.fromkeys([*rule_set.used, *also_read(rule_set, raw.names)])
    features = saved_features(raw, rule_set, reading, list(columns))
    found = _reaches(rule_set, MemoryDataset(Table(list(features.values()), response)))
    rows = _passing_any(rule_set.novelties, features)
    causes = _causes(rule_set, features, rows, response.amounts.count, rule_set.novelties)
    return replace(
        observe(rule_set, features, response),
        labelled=bool(name),
        source=raw.name,
        reaches=found,
        novel=Fallen(response.take(rows).rows, causes),
        lacking=lacking,
    )


def _like_with_like(rule_set: RuleSet, names: list[str], source: str) -> tuple[RuleSet, str | None]:
    if (weight := rule_set.outcome.weight) is None or matching(weight, names):
        return rule_set, None
    note(f"{source} has no column {quoted(weight)}, so each row has a weight of 1.")
    return rule_set.unweighted(), weight


def _reaches(rule_set: RuleSet, dataset: Dataset) -> list[RuleAudit]:
    """Of rows without an outcome, the value of the cases is unknown too."""
    return [] if rule_set.tree else audit_list(replace(rule_set, outcome=dataset.outcome), dataset)


def _target_in(names: list[str], rule_set: RuleSet, given: Any, source: str) -> str | None:
    if given is not None:
        return position_or_name(given, names, source)
    if matching(rule_set.outcome.target, names):
        return position_or_name(rule_set.outcome.target, names, source)
    note(f"{source} has no column {quoted(rule_set.outcome.target)}, so only coverage is checked.")
    return None


def observe(
    rule_set: RuleSet,
    features: Mapping[str, Feature],
    response: Response,
    mean: float | None = None,
) -> Observed:
    """`mean` is the baseline's answer for a quantity, where that is not these rows' own."""
    rules, amounts = fired(rule_set, features, len(response)), response.amounts
    fallen = _fallen(rule_set, features, rules)
    causes = _causes(rule_set, features, fallen, amounts.count)
    evidence = response.tally(rules, len(rule_set.all_rules))
    seen = Observed(rule_set, response.outcome, evidence, response.take(fallen).rows, causes)
    if amounts.value is None:
        return seen
    answers = np.array([rule.then for rule in rule_set.all_rules])[rules]
    outcome = response.outcome
    mean = outcome.level(total(seen.evidence)) if mean is None else mean
    terms = _row_losses(outcome, mean, amounts, answers)
    return replace(seen, losses=[math.fsum(term) for term in terms])


def _row_losses(outcome: Outcome, mean: float, amounts: Amounts, answer: Any) -> list[Any]:
    """What a rule's evidence cannot tell. See `Observed.losses`."""
    value, size = amounts.value, amounts.size
    if outcome.exposure:
        rate = (value / size).clip(1e-300, 1e300)
        terms = [value * (np.log(rate) if isinstance(rate, np.ndarray) else rate.log())]
    else:
        terms = [abs(value - answer), abs(value - mean)]
        terms = terms if size is None else [term * size for term in terms]
    return terms if amounts.count is None else [term * amounts.count for term in terms]


def _observe_database(
    rule_set: RuleSet, data: Any, target: Any, database: DatabaseOptions
) -> Observed:
    from rulegen.db.saved import SavedRules
    from rulegen.db.table import open_table

    with open_table(data, database) as table:
        name = _target_in(list(table.types), rule_set, target, table.name)
        rule_set, lacking = _like_with_like(rule_set, list(table.types), table.name)
        saved = SavedRules(table, rule_set, name)
        outcome = saved.response.outcome
        evidence, losses = saved.response.tally(rule_set, saved.columns), []
        if saved.response.amounts.value is not None:
            terms = partial(_row_losses, outcome, outcome.level(total(evidence)))
            losses = saved.response.totals_of(terms, rule_set, saved.columns)

        def explained(tests: Sequence[Condition] | None, rows: int) -> Fallen:
            if not rows:
                return Fallen(0, Causes())
            features, counts = saved.fetch(tests, MOST_ROWS_FETCHED)
            if (fetched := int(counts.sum())) < rows:
                note(f"The causes of fallbacks are counted on {fetched:,} of those rows.")
            return Fallen(rows, _causes(rule_set, features, np.arange(len(counts)), counts, tests))

        novel = explained(rule_set.novelties, saved.count(rule_set.novelties))
        if not rule_set.body.ends_in_default:
            fallen = explained(None, sum(own.rows for own in evidence[len(rule_set.rules) :]))
        elif rule_set.surprises != rule_set.novelties:
            fallen = explained(rule_set.surprises, saved.count(rule_set.surprises))
        else:
            fallen = novel
        seen = Observed(rule_set, outcome, evidence, *fallen, bool(name), losses, table.name)
        return replace(
            seen, reaches=_reaches(rule_set, saved.dataset), novel=novel, lacking=lacking
        )


def commonest(causes: Causes) -> list[tuple[tuple[str, Value | None], int]]:
    return sorted(causes.items(), key=lambda item: (-item[1], repr(item[0])))


class Fallen(NamedTuple):
    """Of some rows, those that fell to a fallback or, in a list, had something new."""

    rows: int
    causes: Causes

    @classmethod
    def among(cls, rule_set: RuleSet, features: Mapping[str, Feature], rules: Array) -> "Fallen":
        rows = _fallen(rule_set, features, rules)
        return cls(len(rows), _causes(rule_set, features, rows[:MOST_ROWS_FETCHED]))

    def note(self, rule_set: RuleSet, of_rows: int) -> None:
        """Fallbacks do not answer silently."""
        if not self.rows:
            return
        what = (
            "had a new value or an unexpected blank"
            if rule_set.body.ends_in_default
            else "fell to a fallback"
        )
        said = f"{self.rows:,} of {plural(of_rows, 'row')} {what}"
        if causes := commonest(self.causes)[:3]:
            said += ", as where " + ", ".join(
                f"{quoted(c)} is {'missing' if v is None else quoted(v)}" for (c, v), _ in causes
            )
        note(f"{said}.")


def answer(rule_set: RuleSet, raw: Raw, reading: ReadOptions) -> Array:
    """The position of the rule that answers each row."""
    features = saved_features(raw, rule_set, reading)
    rules = fired(rule_set, features, len(raw))
    Fallen.among(rule_set, features, rules).note(rule_set, len(raw))
    return rules


def _fallen(rule_set: RuleSet, features: Mapping[str, Feature], rules: Array) -> Array:
    if not rule_set.body.ends_in_default:
        return np.flatnonzero(rules >= len(rule_set.rules))
    return _passing_any(rule_set.surprises, features)


def _passing_any(tests: Sequence[Condition], features: Mapping[str, Feature]) -> Array:
    return np.flatnonzero(np.any([features[test.column].passes(test) for test in tests], axis=0))


def _causes(
    rule_set: RuleSet,
    features: Mapping[str, Feature],
    rows: Array,
    counts: Array | None = None,
    tests: Sequence[Condition] | None = None,
) -> Causes:
    """Of the rows that pass any of these tests, or else of those that fell."""
    causes = Causes()

    def blame(column: str, rows: Array) -> None:
        own = features[column].take(rows)
        sizes = np.bincount(own.codes, None if counts is None else counts[rows])
        for value, size in zip([*own.values.tolist(), None], sizes.tolist()):
            causes.update({(column, value): int(size)} if size else {})

    if not len(rows):
        return causes
    if tests is not None or rule_set.body.ends_in_default:
        for test in rule_set.surprises if tests is None else tests:
            blame(test.column, passing(features, [test], rows))
        return causes
    if rule_set.tree:
        for node in rule_set.tree.nodes:
            if node.escape and len(own := passing(features, [*node.when, node.escape], rows)):
                blame(node.column, own)
        return causes
    for column in rule_set.used:
        feature = features[column.name]
        own_tests = {t for rule in rule_set.rules for t in rule.when if t.column == column.name}
        if own_tests:
            strange = rows[~np.any([feature.passes(test, rows) for test in own_tests], axis=0)]
            blank = strange[feature.codes[strange] == len(feature.values)]
            blame(
                column.name, strange if column.kind == "nominal" and not column.formula else blank
            )
    return causes


def held_out(rule_set: RuleSet, raw: Raw, reading: ReadOptions) -> Sample | None:
    """Of the rows that were kept back from learning. They may share no class with the others."""
    try:
        seen = observe_source(rule_set, raw, rule_set.outcome.target, reading, DatabaseOptions())
    except RulegenError as error:
        note(f"The holdout cannot be scored. {error}")
        return None
    note(captions.holdout(unseen := Sample(seen.outcome, seen.answered)))
    return unseen


def with_holdout(rule_set: RuleSet, options: EmitOptions, reading: ReadOptions) -> EmitOptions:
    if options.holdout is None:
        return options
    if held_share(options.holdout):
        raise RulegenError(
            "These rules have seen their whole table, so --holdout needs other rows, not a share."
        )
    target = rule_set.outcome.target
    seen = observe_source(
        rule_set, options.holdout, target, replace(reading, rows=None), DatabaseOptions()
    )
    if seen.lacking:
        raise RulegenError(f"--holdout needs the column {quoted(seen.lacking)} to be comparable.")
    return replace(options, unseen=Sample(seen.outcome, seen.answered))
