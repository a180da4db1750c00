"""Count what saved rules do on a table's rows."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from rulegen.data import scoring
from rulegen.data.raw import Array, Raw, Reading, matching
from rulegen.data.table import Feature
from rulegen.data.training import position_or_name
from rulegen.db.saved import Saved
from rulegen.errors import RulegenError, note, plural, quoted, some
from rulegen.model.columns import Label, Value
from rulegen.model.conditions import Condition
from rulegen.model.rules import Counts, RuleSet
from rulegen.model.tree import places

Causes = Counter[tuple[str, Value | None]]  # rows, by the column and value that fit no branch
MOST_ROWS_FETCHED = 10_000


@dataclass(frozen=True)
class Observed:
    rule_set: RuleSet
    classes: list[Label]  # the saved ones, then any new; none where the table has no target
    counts: list[Counts]  # for each of `rule_set.everything`; one number without classes
    causes: Causes

    @property
    def by_id(self) -> dict[str, Counts]:
        return {rule.id: counts for rule, counts in zip(self.rule_set.everything, self.counts)}


def target_in(names: list[str], rule_set: RuleSet, given: str | None, source: str) -> str | None:
    if given is not None:
        return position_or_name(given, names, source)
    if len(found := matching(rule_set.target, names)) == 1:
        return found[0]
    note(f"{source} has no column {quoted(rule_set.target)}, so only coverage is checked.")
    return None


def observe_file(rule_set: RuleSet, raw: Raw, reading: Reading, target: str | None) -> Observed:
    classes: list[Label] = []
    labels = np.zeros(len(raw), dtype=np.intp)
    if target is not None:
        raw, classes, labels = scoring.saved_labels(raw, rule_set, target)
    return observe(rule_set, scoring.saved_features(raw, rule_set, reading), classes, labels)


def observe(
    rule_set: RuleSet, features: Mapping[str, Feature], classes: list[Label], labels: Array
) -> Observed:
    fired = scoring.fired(rule_set, features, len(labels))
    counts = scoring.cross(fired, len(rule_set.everything), labels, len(classes) or 1)
    fallen = np.flatnonzero(fired >= len(rule_set.rules))
    return Observed(rule_set, classes, counts, _causes(rule_set, features, fallen))


def answer(rule_set: RuleSet, raw: Raw, reading: Reading) -> Array:
    """The position of the rule that answers each row. Fallbacks do not answer silently."""
    features = scoring.saved_features(raw, rule_set, reading)
    fired = scoring.fired(rule_set, features, len(raw))
    fallen = np.flatnonzero(fired >= len(rule_set.rules))
    if len(fallen) and has_fallbacks(rule_set):
        causes = _causes(rule_set, features, fallen[:MOST_ROWS_FETCHED]).most_common(3)
        named = ", ".join(
            f"{quoted(c)} is {'missing' if v is None else quoted(v)}" for (c, v), _ in causes
        )
        note(
            f"{len(fallen):,} of {plural(len(raw), 'row')} fell to a fallback"
            + f", as where {named}" * bool(named)
            + "."
        )
    return fired


def observe_database(rule_set: RuleSet, table: Saved) -> Observed:
    counts, causes = table.tally(), Causes()
    fallen = sum(map(sum, counts[len(rule_set.rules) :]))
    if fallen and has_fallbacks(rule_set):
        if fallen > MOST_ROWS_FETCHED:
            note(f"The causes of fallbacks are counted on {MOST_ROWS_FETCHED:,} of those rows.")
        features, rows = table.fallen(MOST_ROWS_FETCHED)
        causes = _causes(rule_set, features, np.arange(rows))
    return Observed(rule_set, table.classes, counts, causes)


def has_fallbacks(rule_set: RuleSet) -> bool:
    """A simplified list has a default instead, which is no sign of anything new."""
    return not rule_set.options.get("simplify")


def _causes(rule_set: RuleSet, features: Mapping[str, Feature], rows: Array) -> Causes:
    causes = Causes()

    def blame(column: str, rows: Array) -> None:
        if len(rows):
            causes.update((column, value) for value in features[column].take(rows).cells())

    if rule_set.tree:
        for place in places(rule_set) if len(rows) else ():
            if place.escape:
                blame(
                    place.escape.column,
                    scoring.passing(features, [*place.when, place.escape], rows),
                )
    elif has_fallbacks(rule_set):
        for column in rule_set.used:
            tests = {t for rule in rule_set.rules for t in rule.when if t.column == column.name}
            known = np.any([features[column.name].passes(test, rows) for test in tests], axis=0)
            strange = rows[~known] if tests else rows[:0]
            blank = features[column.name].codes[strange] == len(features[column.name].values)
            blame(column.name, strange if column.kind == "nominal" else strange[blank])
    return causes


def recount(rule_set: RuleSet, raw: Raw, reading: Reading) -> RuleSet:
    """The same rules and ids, with the figures of these rows."""
    raw, classes, labels = scoring.saved_labels(raw, rule_set, raw.find(rule_set.target))
    if rule_set.positive is not None and len(classes) > 2:
        raise RulegenError(
            f"{raw.name} has the new class {some(classes[2:])}. Learn the rules again."
        )
    features = scoring.saved_features(raw, rule_set, reading)

    def within(when: Iterable[Condition]) -> Counts:
        rows = scoring.passing(features, when, np.arange(len(labels)))
        return tuple(np.bincount(labels[rows], minlength=len(classes)).tolist())

    counts = observe(rule_set, features, classes, labels).counts
    for rule in (rule for rule, own in zip(rule_set.rules, counts) if not any(own)):
        absent = [v for t in rule.when for v in t.values if v not in features[t.column].values]
        note(
            f"{rule.id} answers no row of {raw.name}"
            + f", which never has {some(absent)}" * bool(absent)
            + "."
        )
    if not rule_set.ordered:  # a tree's fallback has the figures of its whole node
        counts[len(rule_set.rules) :] = [within(rule.when) for rule in rule_set.fallbacks]
    nodes = (
        replace(p.node, counts=within(p.when)) for p in (places(rule_set) if rule_set.tree else ())
    )
    return replace(
        rule_set.with_counts(counts), classes=tuple(classes), tree=tuple(nodes), recounted=True
    )
