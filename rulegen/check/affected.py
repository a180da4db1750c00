"""The rows that a change of rules affects."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import compress, islice

import numpy as np

from rulegen.check.diff import MOST_REGIONS, Comparison, Diff, compare, falls, is_same
from rulegen.errors import RulegenError, holding_notes, quoted
from rulegen.formats.raw import Array, Raw
from rulegen.model.language import words
from rulegen.model.outcomes.base import Sample
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.options import ReadOptions
from rulegen.report.difference import Disagreement, Side, swap_table
from rulegen.scoring import matches
from rulegen.scoring.inputs import saved_features, saved_response
from rulegen.table.response import Response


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
    changed = np.array([not is_same(before.then, after.then) for before, after in met])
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
    counted = [own.rows for own in response.tally(pair, len(met))]
    fell = np.array([falls(before, after, new) for before, after in met])
    return replace(
        difference,
        regions=regions,
        to_fallback=difference.to_fallback if difference.complete else list(compress(place, fell)),
        notes=notes,
        rows=response.rows,
        changed_rows=move.rows,
        fallen_rows=response.take(np.flatnonzero(fell[pair])).rows,
        swaps=_swaps(met, pair, counted, raw, actual[sized is new]),
        source=raw.name,
        shifts=_shifts(new, met, counted),
        sides=(
            _side(old, fired[0], raw, actual[0])._replace(rows=_rows_of(met, counted, 0)),
            _side(new, fired[1], raw, actual[1])._replace(rows=_rows_of(met, counted, 1)),
        ),
    )


def of_last_change(old: RuleSet, new: RuleSet, source: str) -> Diff:
    """With the rows that the edit or refresh itself counted, wherever they are."""
    difference = compare(old, new)
    if not (new.history.changes and (flows := new.history.changes.flows)):
        return difference
    before, after = ({rule.id: rule for rule in own.all_rules} for own in (old, new))
    met, evidence = [(before[was], after[now]) for was, now in flows], list(flows.values())
    rows = [own.rows for own in evidence]
    regions = Counter((own.old.id, own.new.id) for own in difference.regions)

    def count(region: Disagreement) -> Disagreement:
        """Unknown where two rules differ in several regions."""
        if (ids := (region.old.id, region.new.id)) not in flows:
            return replace(region, rows=0)
        return replace(region, rows=flows[ids].rows if regions[ids] == 1 else None)

    def side(rule_set: RuleSet, j: int) -> Side:
        answered = [(pair[j].then, own) for pair, own in zip(met, evidence)]
        outcome = replace(rule_set.outcome, classes=new.outcome.classes)
        return Side(rule_set, Sample(outcome, answered), _rows_of(met, rows, j))

    return replace(
        difference,
        regions=sorted(map(count, difference.regions), key=lambda own: -(own.rows or 0)),
        rows=sum(rows),
        changed_rows=sum(n for n, (was, now) in zip(rows, met) if not is_same(was.then, now.then)),
        fallen_rows=sum(n for n, pair in zip(rows, met) if falls(*pair, new)),
        swaps=swap_table(met, rows, new.outcome, evidence),
        sides=(side(old, 0), side(new, 1)),
        source=source,
        shifts=_shifts(new, met, rows),
    )


def _rows_of(pairs: list[tuple[Rule, Rule]], rows: list[int], side: int) -> Counter[str]:
    found = Counter[str]()
    for pair, own in zip(pairs, rows):
        found[pair[side].id] += own
    return found


def _shifts(
    new: RuleSet, pairs: list[tuple[Rule, Rule]], rows: list[int]
) -> list[tuple[float, int]]:
    if new.outcome.classes or any(isinstance(was.then, str) for was, _ in pairs):
        return []
    return [(float(now.then) - float(was.then), own) for (was, now), own in zip(pairs, rows)]


def _actual(raw: Raw, rule_set: RuleSet, reading: ReadOptions) -> tuple[Raw, Response] | None:
    """The rows' true outcomes, where the table has them in a form that the rules know."""
    with holding_notes(), suppress(RulegenError):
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
    rows: list[int],
    raw: Raw,
    actual: tuple[Raw, Response] | None,
) -> list[list[str]]:
    outcome, real = None, []
    if actual:
        known = np.isin(raw.lines, actual[0].lines)
        outcome, real = actual[1].outcome, actual[1].tally(pair[known], len(pairs))
    return swap_table(pairs, rows, outcome, real)
