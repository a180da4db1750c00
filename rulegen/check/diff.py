"""Where two rule sets answer differently, whatever their wording."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import compress, islice, product

import numpy as np

from rulegen.check.alignment import Aligned
from rulegen.errors import RulegenError, quietly, quoted, some
from rulegen.formats.raw import Array, Raw
from rulegen.model import words
from rulegen.model.columns import Label
from rulegen.model.outcomes.base import Sample
from rulegen.model.pieces import Piece
from rulegen.model.regions import Space
from rulegen.model.rules import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.options import ReadOptions
from rulegen.report.difference import Difference, Disagreement, Side, swap_table
from rulegen.scoring import matches
from rulegen.scoring.inputs import saved_features, saved_response
from rulegen.table.response import Response

# A region that would take more plain rules than this is written with exceptions instead.
MOST_PARTS = 4
# Two large trees that were learned apart differ in millions.
MOST_REGIONS = 10_000
SPELLINGS = {
    "date_format": "date format",
    "decimal": "decimal mark",
    "thousands": "thousands separator",
    "symbols": "sign",
    "date_gap": "other date separator",
    "accounting": "accounting format",
    "epoch": "unit of time",
}


class Diff(Difference):
    """Prints as its report."""

    def html(self) -> str:
        """The page for approving the change."""
        from rulegen.report.page import change

        return change.html(self, *self.sides)


def _same(old: Label, new: Label) -> bool:
    return old == new and isinstance(old, bool) == isinstance(new, bool)


def _falls(before: Rule, after: Rule, new: RuleSet) -> bool:
    """A list's default is an ordinary rule."""
    return (
        after.is_fallback
        and not before.is_fallback
        and bool(after.when or not new.body.ends_in_default)
    )


class Comparison:
    """Goes through pairs of pieces that overlap, and collects what differs."""

    def __init__(self, old: RuleSet, new: RuleSet) -> None:
        self.old, self.new = old, new
        self.olds, self.news = Aligned(old, new), Aligned(new, old)
        self.space = Space([*self.olds.columns, *self.news.columns])
        self.renamed: set[str] = set()
        self.reweighted: set[str] = set()
        self.fallen: dict[tuple[str, str], None] = {}

    def everywhere(self) -> Iterator[Disagreement]:
        for before in self.olds.pieces:
            for after in self.news.near(before.box, self.space):
                yield from self._regions(before, after)

    def between(self, before: Rule, after: Rule) -> Iterator[Disagreement]:
        for pair in product(self.olds.of_rule[before.id], self.news.of_rule[after.id]):
            yield from self._regions(*pair)

    def _regions(self, first: Piece, second: Piece) -> list[Disagreement]:
        space, before, after = self.space, first.rule, second.rule
        box = space.meet(first.box, second.box.values())
        if box is None:
            return []
        avoid = [
            when for when in (*first.avoid, *second.avoid) if space.meet(box, when) is not None
        ]
        same = _same(before.then, after.then)
        if not (parts := list(islice(space.outside(box, avoid), 1 if same else MOST_PARTS + 1))):
            return []
        if _falls(before, after, self.new):
            self.fallen[before.id, after.id] = None
        if same:
            self._note_figures(before, after)
            return []
        if len(parts) > MOST_PARTS:
            unless = list(dict.fromkeys(map(tuple, avoid)))
            return [Disagreement(before, after, list(box.values()), list(unless))]
        return [Disagreement(before, after, list(part.values()), []) for part in parts]

    def _note_figures(self, before: Rule, after: Rule) -> None:
        if before.id != after.id:
            self.renamed.add(before.id)
        unsettled = before.evidence and after.evidence and before.id not in self.reweighted
        if unsettled and _shares(before, self.old) != _shares(after, self.new):
            self.reweighted.add(before.id)


def compare(old: RuleSet, new: RuleSet) -> Diff:
    found = Comparison(old, new)
    regions = list(islice(found.everywhere(), MOST_REGIONS + 1))
    complete, answer = len(regions) <= MOST_REGIONS, "label" if old.outcome.classes else "answer"
    notes = []
    for ids, what in (
        (found.renamed, "another rule id"),
        (found.reweighted, "other probabilities"),
    ):
        if complete and (listed := [rule.id for rule in old.all_rules if rule.id in ids]):
            which = ", ".join(listed[:8]) + (f" and {len(listed) - 8:,} more" if listed[8:] else "")
            notes.append(f"Some rows keep their {answer} but get {what}: those of {which}.")
    if old.outcome.target != new.outcome.target:
        notes.append(
            f"The target was {quoted(old.outcome.target)} and is now {quoted(new.outcome.target)}."
        )
    return Diff(
        regions[:MOST_REGIONS],
        _read_differently(old, new),
        notes,
        (Side(old), Side(new)),
        {name: replace(own, seen=None) for name, own in found.space.column.items()},
        answer,
        list(found.fallen),
        complete=complete,
    )


def _shares(rule: Rule, rule_set: RuleSet) -> dict[Label, float]:
    if not (rule.evidence and rule.evidence.rows):
        return {}
    return {
        label: share for label, share in rule_set.outcome.shares(rule.evidence).items() if share
    }


def _read_differently(old: RuleSet, new: RuleSet) -> list[str]:
    found, theirs = [], {column.name: column for column in new.inputs}
    derived = {name for own in (old, new) for name, _ in own.reads}
    for before in old.inputs:
        after, name = theirs.get(before.name, before), quoted(before.name)
        if before.kind != after.kind:
            found.append(f"{name} was {before.kind} and is now {after.kind}.")
            continue
        for field, what in SPELLINGS.items():
            was, now = (getattr(column.spelling, field) for column in (before, after))
            if was != now:
                was, now = (quoted(text) if text else "none" for text in (was, now))
                found.append(f"The {what} of {name} was {was}, and is now {now}.")
        in_regions = before.kind == "nominal" and before.name not in derived
        if not in_regions and before.spelling.missing != after.spelling.missing:
            found.append(
                f"{name} had the missing markers [{some(before.spelling.missing)}], and now"
                f" [{some(after.spelling.missing)}]."
            )
    return found


def with_rows(difference: Diff, old: RuleSet, new: RuleSet, raw: Raw, reading: ReadOptions) -> Diff:
    sized = new if new.outcome.count or new.outcome.weight else old
    raw, response = saved_response(every_row := raw, sized, None, reading)
    features = [saved_features(raw, rule_set, reading) for rule_set in (old, new)]
    fired = [matches.fired(rules, found, len(raw)) for rules, found in zip((old, new), features)]
    # Each pair of rules that some row gets, as one number.
    pairs, pair = np.unique(fired[0] * len(new.all_rules) + fired[1], return_inverse=True)
    met = [
        (old.all_rules[i], new.all_rules[j]) for i, j in zip(*np.divmod(pairs, len(new.all_rules)))
    ]
    place = {(before.id, after.id): k for k, (before, after) in enumerate(met)}
    changed = np.array([not _same(before.then, after.then) for before, after in met])
    stay, move = response.tally(changed[pair].astype(np.intp), 2)
    # Where the two read a column alike either will do; a marker is a value to the one without it.
    found = Comparison(old, new)
    sides = zip((found.olds, found.news), features)
    features = [{side.name(name): f for name, f in own.items()} for side, own in sides]
    either = features[0] | features[1]
    either |= {
        n: f
        for n, f in features[0].items()
        if set(f.column.spelling.missing) < set(either[n].column.spelling.missing)
    }
    rows_of = np.split(np.argsort(pair, kind="stable"), np.cumsum(np.bincount(pair))[:-1])

    def count(region: Disagreement) -> Disagreement:
        if (region.old.id, region.new.id) not in place:
            return replace(region, rows=0)
        rows = rows_of[place[region.old.id, region.new.id]]
        return replace(region, rows=response.take(matches.passing(either, region.when, rows)).rows)

    regions = difference.regions
    if not difference.complete:  # then list those that hold the most rows
        sizes = np.bincount(pair, response.amounts.count)
        largest = [met[k] for k in np.argsort(-sizes, kind="stable").tolist() if changed[k]]
        regions = list(islice((r for own in largest for r in found.between(*own)), MOST_REGIONS))
    regions = sorted(map(count, regions), key=lambda region: -(region.rows or 0))
    notes, outcome = difference.notes, response.outcome
    if outcome.weight and move.rows:
        share = words.percent(outcome.coverage(move, stay + move))
        notes = [
            f"The rows that change hold {share} of the weight, {quoted(outcome.weight)}.",
            *notes,
        ]
    actual = [_actual(every_row, rule_set, reading) for rule_set in (old, new)]
    falls = np.array([_falls(before, after, new) for before, after in met])
    return replace(
        difference,
        regions=regions,
        to_fallback=difference.to_fallback if difference.complete else list(compress(place, falls)),
        notes=notes,
        rows=response.rows,
        changed_rows=move.rows,
        fallen_rows=response.take(np.flatnonzero(falls[pair])).rows,
        swaps=_swaps(met, pair, response, raw, actual[sized is new]),
        sides=(_side(old, fired[0], raw, actual[0]), _side(new, fired[1], raw, actual[1])),
        source=raw.name,
    )


def _actual(raw: Raw, rule_set: RuleSet, reading: ReadOptions) -> tuple[Raw, Response] | None:
    """The rows' true outcomes, where the table has them in a form that the rules know."""
    with quietly(), suppress(RulegenError):
        return saved_response(raw, rule_set, raw.find(rule_set.outcome.target), reading)
    return None


def _side(rule_set: RuleSet, fired: Array, raw: Raw, actual: tuple[Raw, Response] | None) -> Side:
    if not actual or not (known := np.isin(raw.lines, actual[0].lines)).any():
        return Side(rule_set)
    response = actual[1].take(np.flatnonzero(np.isin(actual[0].lines, raw.lines)))
    evidence = response.tally(fired[known], len(rule_set.all_rules))
    answered = [(rule.then, own) for rule, own in zip(rule_set.all_rules, evidence)]
    return Side(rule_set, Sample(response.outcome, answered))


def _swaps(
    pairs: list[tuple[Rule, Rule]],
    pair: Array,
    response: Response,
    raw: Raw,
    actual: tuple[Raw, Response] | None,
) -> list[list[str]]:
    rows, outcome, real = response.tally(pair, len(pairs)), None, []
    if actual:
        known = np.isin(raw.lines, actual[0].lines)
        outcome, real = actual[1].outcome, actual[1].tally(pair[known], len(pairs))
    return swap_table(pairs, [own.rows for own in rows], outcome, real)
