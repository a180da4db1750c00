"""Count what saved rules do on a table's rows."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rulegen.check.timeline import Calendar, Timeline, count_in_database, count_in_memory
from rulegen.db.urls import is_database
from rulegen.emit import captions
from rulegen.errors import RulegenError, note, note_score, plural, quoted
from rulegen.formats.raw import Array, RawTable
from rulegen.interface import option_name
from rulegen.learner.counting import also_read, audit_list
from rulegen.learner.data.dataset import Dataset, MemoryDataset
from rulegen.model.columns.column import Value, matching
from rulegen.model.counts import RuleAudit
from rulegen.model.outcomes.base import Outcome, Sample, Statistics, total
from rulegen.model.predicates.conditions import Condition
from rulegen.model.ruleset import RuleSet
from rulegen.options import DatabaseOptions, EmitOptions, ReadOptions
from rulegen.options.checks import held_share
from rulegen.scoring.inputs import read_for, saved_features, saved_response
from rulegen.scoring.matches import fired, passing
from rulegen.table.features import Feature, Table
from rulegen.table.outcomes import no_values
from rulegen.table.response import Response
from rulegen.table.selection import position_or_name
from rulegen.table.sums import Amounts

Causes = Counter[tuple[str, Value | None]]  # rows, by the column and value that fit no branch
# Unusual rows are those that pass any of these tests or, for None, those that fit no rule.
UnusualTests = Sequence[Condition] | None
MOST_ROWS_FETCHED = 10_000


class Cause(NamedTuple):
    column: str
    value: Value | None
    rows: int


class UnusualRows(NamedTuple):
    """A count of unusual rows, and the values that made them so."""

    rows: int
    causes: Causes

    @classmethod
    def among(
        cls, rule_set: RuleSet, features: Mapping[str, Feature], rules: Array
    ) -> "UnusualRows":
        """Count the rows that fell to a fallback or, in a list, had something new."""
        tests = _fallen_tests(rule_set)
        rows = _unusual_rows(rule_set, tests, features, rules)
        return cls(len(rows), _causes(rule_set, tests, features, rows[:MOST_ROWS_FETCHED]))

    @property
    def commonest(self) -> list[Cause]:
        ranked = sorted(self.causes.items(), key=lambda item: (-item[1], repr(item[0])))
        return [Cause(column, value, rows) for (column, value), rows in ranked]

    def note(self, rule_set: RuleSet, of_rows: int) -> None:
        """Tell the user of these rows, so that a fallback never answers silently."""
        if not self.rows:
            return
        message = f"{self.rows:,} of {plural(of_rows, 'row')} "
        if rule_set.body.ends_in_default:
            message += "had a new value or an unexpected blank"
        else:
            message += "fell to a fallback"
        if self.causes:
            message += ", as where " + ", ".join(
                f"{quoted(column)} is {'missing' if value is None else quoted(value)}"
                for column, value, _ in self.commonest[:3]
            )
        note(f"{message}.")


@dataclass(frozen=True)
class Tally:
    """The rows that each rule answers, which is all that scores need."""

    rule_set: RuleSet
    outcome: Outcome  # with any classes that only these rows have
    statistics: list[Statistics]  # for each of `rule_set.all_rules`
    losses: Sequence[float]  # the totals of `_row_losses`, for a quantity

    @property
    def sample(self) -> Sample:
        answers = (rule.then for rule in self.rule_set.all_rules)
        return Sample(self.outcome, list(zip(answers, self.statistics)))


@dataclass(frozen=True, kw_only=True)
class Observed(Tally):
    """A tally, and all else that a review needs from the rows."""

    source: str  # the name of the file or table
    labelled: bool  # whether any row has an outcome
    audit: Mapping[str, RuleAudit]  # by id, for a list
    novel: UnusualRows  # the rows with a new value or an unexpected blank, wherever they go
    fallen: UnusualRows  # the rows that fell to a fallback or, in a list, had something new
    lacking_weight: str | None  # the rules' weight column, if these rows do not have it
    timeline: Timeline | None = None  # if the rows have dates


def observe_source(
    rule_set: RuleSet,
    data: Any,
    target: Any,
    reading: ReadOptions,
    database: DatabaseOptions,
    calendar: Calendar | None = None,
) -> Observed:
    """Apply rules to a file, frame or database table. Its target may be renamed or absent."""
    if is_database(data, database):
        return _observe_database(rule_set, data, target, database, calendar)
    raw = read_for(rule_set, data, reading)
    name = _target_in(raw.names, rule_set, target, raw.name)
    rule_set, lacking = _weighted_as(rule_set, [*raw.names, *raw.roles.values()], raw.name)
    raw, response = saved_response(raw, rule_set, name, reading)
    columns = dict.fromkeys([*rule_set.used, *also_read(rule_set, raw.names)])
    features = saved_features(raw, rule_set, reading, list(columns))
    rules = fired(rule_set, features, len(response))

    def count_unusual(tests: UnusualTests) -> UnusualRows:
        rows = _unusual_rows(rule_set, tests, features, rules)
        causes = _causes(rule_set, tests, features, rows, response.amounts.count)
        return UnusualRows(response.take(rows).rows, causes)

    dataset = MemoryDataset(Table(list(features.values()), response).labelled())
    tally = tally_rows(rule_set, rules, response)
    observed = _observed(tally, dataset, count_unusual, raw.name, lacking)
    timeline = count_in_memory(calendar, rule_set, raw, reading, rules, response)
    return replace(observed, timeline=timeline)


def _observed(
    tally: Tally,
    dataset: Dataset,
    count_unusual: Callable[[UnusualTests], UnusualRows],
    source: str,
    lacking_weight: str | None,
) -> Observed:
    """Add the audit and the unusual rows to a tally, in memory or in a database."""
    rule_set, tests = tally.rule_set, _fallen_tests(tally.rule_set)
    novel = count_unusual(rule_set.novelties)
    # With the outcome of these rows, which may have further classes.
    audits = (
        [] if rule_set.tree else audit_list(replace(rule_set, outcome=dataset.outcome), dataset)
    )
    return Observed(
        **vars(tally),
        source=source,
        labelled=any(part.rows for part in tally.statistics),
        audit={rule.id: audit for rule, audit in zip(rule_set.rules, audits)},
        novel=novel,
        fallen=novel if tests == rule_set.novelties else count_unusual(tests),
        lacking_weight=lacking_weight,
    )


def _weighted_as(rule_set: RuleSet, names: list[str], source: str) -> tuple[RuleSet, str | None]:
    """Drop the rules' weights if the rows lack that column, and then also return its name."""
    if (weight := rule_set.outcome.weight) is None or matching(weight, names):
        return rule_set, None
    note(f"{source} has no column {quoted(weight)}, so each row has a weight of 1.")
    return rule_set.unweighted(), weight


def _target_in(names: list[str], rule_set: RuleSet, given: Any, source: str) -> str | None:
    if given is not None:
        return position_or_name(given, names, source)
    if matching(rule_set.outcome.target, names):
        return position_or_name(rule_set.outcome.target, names, source)
    note(f"{source} has no column {quoted(rule_set.outcome.target)}, so only coverage is checked.")
    return None


def tally_rows(
    rule_set: RuleSet, rules: Array, response: Response, mean: float | None = None
) -> Tally:
    """Sum the rows of each rule. `rules` has the position of the rule that answers each row.

    `mean` is the baseline's answer for a quantity. By default it is the mean of these rows.
    """
    outcome, losses = response.outcome, []
    statistics = response.tally(rules, len(rule_set.all_rules))
    if response.amounts.value is not None:
        answers = np.array([rule.then for rule in rule_set.all_rules])[
            rules[response.labelled_rows]
        ]
        mean = outcome.level(total(statistics)) if mean is None else mean
        losses = list(
            map(math.fsum, _row_losses(outcome, mean, response.labelled.amounts, answers))
        )
    return Tally(rule_set, outcome, statistics, losses)


def _row_losses(outcome: Outcome, mean: float, amounts: Amounts, answer: Any) -> list[Any]:
    """Return the terms of the scores that statistics cannot give, as arrays or as SQL.

    They are the absolute errors of the rules and of the baseline or, with an exposure,
    y log(y / exposure).
    """
    value, size = amounts.value, amounts.size
    if outcome.exposure:
        rate = (value / size).clip(1e-300, 1e300)
        terms = [value * (np.log(rate) if isinstance(rate, np.ndarray) else rate.log())]
    else:
        terms = [abs(value - answer), abs(value - mean)]
        terms = terms if size is None else [term * size for term in terms]
    return terms if amounts.count is None else [term * amounts.count for term in terms]


def _observe_database(
    rule_set: RuleSet, data: Any, target: Any, database: DatabaseOptions, calendar: Calendar | None
) -> Observed:
    from rulegen.db.saved import SavedRules
    from rulegen.db.table import open_table

    with open_table(data, database) as table:
        name = _target_in(list(table.types), rule_set, target, table.name)
        rule_set, lacking = _weighted_as(rule_set, list(table.types), table.name)
        saved = SavedRules(table, rule_set, name)
        outcome = saved.response.outcome
        statistics, losses = saved.response.tally(rule_set, saved.columns), []
        if saved.response.amounts.value is not None:
            terms = partial(_row_losses, outcome, outcome.level(total(statistics)))
            losses = saved.response.totals_of(terms, rule_set, saved.columns)
        in_fallbacks = sum(part.volume for part in statistics[len(rule_set.rules) :])

        def count_unusual(tests: UnusualTests) -> UnusualRows:
            if not (rows := in_fallbacks if tests is None else saved.count(tests)):
                return UnusualRows(0, Causes())
            features, counts = saved.fetch(tests, MOST_ROWS_FETCHED)
            if (fetched := int(counts.sum())) < rows:
                note(f"The causes of fallbacks are counted on {fetched:,} of those rows.")
            return UnusualRows(
                rows, _causes(rule_set, tests, features, np.arange(len(counts)), counts)
            )

        tally = Tally(rule_set, outcome, statistics, losses)
        observed = _observed(tally, saved.dataset, count_unusual, table.name, lacking)
        return replace(observed, timeline=count_in_database(calendar, saved))


def answer(rule_set: RuleSet, raw: RawTable, reading: ReadOptions) -> Array:
    """Return the position of the rule that answers each row, and note any unusual rows."""
    features = saved_features(raw, rule_set, reading)
    rules = fired(rule_set, features, len(raw))
    UnusualRows.among(rule_set, features, rules).note(rule_set, len(raw))
    return rules


def _fallen_tests(rule_set: RuleSet) -> UnusualTests:
    """Reaching a list's default is ordinary, so there the rows with something new count instead."""
    return rule_set.surprises if rule_set.body.ends_in_default else None


def _unusual_rows(
    rule_set: RuleSet, tests: UnusualTests, features: Mapping[str, Feature], rules: Array
) -> Array:
    if tests is None:
        return np.flatnonzero(rules >= len(rule_set.rules))
    return np.flatnonzero(np.any([features[test.column].passes(test) for test in tests], axis=0))


def _causes(
    rule_set: RuleSet,
    tests: UnusualTests,
    features: Mapping[str, Feature],
    rows: Array,
    counts: Array | None = None,
) -> Causes:
    """Count the values that make these rows unusual. `counts` says how many each row stands for."""
    causes = Causes()

    def blame(column: str, rows: Array) -> None:
        feature = features[column].take(rows)
        sizes = np.bincount(feature.codes, None if counts is None else counts[rows])
        for value, size in zip([*feature.values.tolist(), None], sizes.tolist()):
            if size:
                causes[column, value] += int(size)

    if not len(rows):
        return causes
    if tests is not None:
        for test in tests:
            blame(test.column, passing(features, [test], rows))
    elif rule_set.tree:
        for node in rule_set.tree.nodes:
            if node.escape and len(stopped := passing(features, [*node.when, node.escape], rows)):
                blame(node.column, stopped)
    else:  # a tree that was edited into a list: blame the values that pass no test of their column
        for column in rule_set.used:
            feature = features[column.name]
            asked = {t for rule in rule_set.rules for t in rule.when if t.column == column.name}
            if asked:
                unmatched = rows[~np.any([feature.passes(test, rows) for test in asked], axis=0)]
                blank = unmatched[feature.codes[unmatched] == len(feature.values)]
                is_category = column.kind == "nominal" and not column.formula
                blame(column.name, unmatched if is_category else blank)
    return causes


def held_out(
    rule_set: RuleSet, raw: RawTable, reading: ReadOptions, may_be_seen: bool
) -> Sample | None:
    """Score the rows that were kept back from learning, or note why that cannot be done."""
    target = rule_set.outcome.target
    try:
        sample = observe_source(rule_set, raw, target, reading, DatabaseOptions()).sample
    except RulegenError as error:  # as when they share no class with the other rows
        note(f"The holdout cannot be scored. {error}")
        return None
    sample = sample._replace(may_be_seen=may_be_seen)
    note_score(captions.holdout(sample))
    return sample


def with_holdout(rule_set: RuleSet, options: EmitOptions, reading: ReadOptions) -> EmitOptions:
    """Score the table that `holdout` names, and return options that carry the result."""
    if options.holdout is None:
        return options
    option = option_name("holdout")
    if held_share(options.holdout):
        problem = f"These rules were learned from their whole table, so {option} needs other rows"
        raise RulegenError(f"{problem}, not a share.", "holdout")
    target, reading = rule_set.outcome.target, replace(reading, rows=None)
    observed = observe_source(rule_set, options.holdout, target, reading, DatabaseOptions())
    if not observed.labelled:
        raise no_values(observed.source, target)
    if weight := observed.lacking_weight:
        raise RulegenError(
            f"{option} needs the column {quoted(weight)}, so that its rows are weighted as in"
            " training.",
            "holdout",
        )
    return replace(options, unseen=observed.sample)
