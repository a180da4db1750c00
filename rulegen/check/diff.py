"""Where two rule sets answer differently, whatever their wording."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice

from rulegen.data import scoring
from rulegen.data.raw import Raw, Reading
from rulegen.errors import quoted, some
from rulegen.model.columns import Column, Label
from rulegen.model.conditions import Condition
from rulegen.model.regions import Box, Space, When, pieces
from rulegen.model.rules import Rule, RuleSet

# A region that would take more plain rules than this is written with exceptions instead.
MOST_PARTS = 4


@dataclass(frozen=True)
class Region:
    """The rows that pass `when` and none of `unless`."""

    old: Rule
    new: Rule
    when: When
    unless: list[When]
    rows: int | None = None


@dataclass(frozen=True)
class Difference:
    regions: list[Region]
    read_differently: list[str]  # changes of meaning that no region can state
    notes: list[str]  # changes that leave every label as it was
    rows: int | None = None
    changed_rows: int | None = None

    @property
    def equivalent(self) -> bool:
        return not self.regions and not self.read_differently


def _same(old: Label, new: Label) -> bool:
    return old == new and isinstance(old, bool) == isinstance(new, bool)


def _aligned(
    rule_set: RuleSet, other: RuleSet
) -> tuple[list[Column], list[tuple[Rule, Box, list[When]]]]:
    """The pieces, in terms that mean the same for both rule sets."""
    theirs = {column.name: column for column in other.used}

    def aligned(test: Condition) -> Condition:
        own = rule_set.column[test.column]
        if own.kind != theirs.get(own.name, own).kind:
            return replace(test, column=f"{own.name} ({own.kind})")
        if own.kind == "nominal" and test.missing == test.only:
            markers = set(own.missing) - set(theirs.get(own.name, own).missing)
            return replace(test, values=tuple(sorted({*test.values, *markers})))
        return test

    return [replace(c, name=aligned(Condition(c.name)).column) for c in rule_set.used], [
        (
            rule,
            {t.column: t for t in map(aligned, box.values())},
            [list(map(aligned, w)) for w in avoid],
        )
        for rule, box, avoid in pieces(rule_set)
    ]


def compare(old: RuleSet, new: RuleSet) -> Difference:
    (old_columns, olds), (new_columns, news) = _aligned(old, new), _aligned(new, old)
    space = Space([*old_columns, *new_columns])
    regions, renamed, reweighted = [], set(), set()
    for before, old_box, old_avoid in olds:
        for after, new_box, new_avoid in news:
            box = space.meet(old_box, new_box.values())
            if box is None:
                continue
            avoid = [when for when in (*old_avoid, *new_avoid) if space.meet(box, when) is not None]
            same = _same(before.then, after.then)
            parts = list(islice(space.outside(box, avoid), 1 if same else MOST_PARTS + 1))
            if same and parts:
                renamed |= {before.id} if before.id != after.id else set()
                known = before.counts and after.counts
                if known and _shares(before, old) != _shares(after, new):
                    reweighted.add(before.id)
            elif len(parts) > MOST_PARTS:
                unless = list(dict.fromkeys(map(tuple, avoid)))
                regions.append(Region(before, after, list(box.values()), list(unless)))
            else:
                regions += [Region(before, after, list(part.values()), []) for part in parts]
    notes = []
    for ids, what in ((renamed, "another rule id"), (reweighted, "other probabilities")):
        if listed := [rule.id for rule in old.everything if rule.id in ids]:
            which = ", ".join(listed[:8]) + ", …" * (len(listed) > 8)
            notes.append(f"Some rows keep their label but get {what}: those of {which}.")
    if old.target != new.target:
        notes.append(f"The target was {quoted(old.target)} and is now {quoted(new.target)}.")
    return Difference(regions, _read_differently(old, new), notes)


def _shares(rule: Rule, rule_set: RuleSet) -> dict[Label, float]:
    counts = rule.counts or ()
    return {label: n / sum(counts) for label, n in zip(rule_set.classes, counts) if n}


def _read_differently(old: RuleSet, new: RuleSet) -> list[str]:
    found, theirs = [], {column.name: column for column in new.used}
    for before in old.used:
        after, name = theirs.get(before.name, before), quoted(before.name)
        if before.kind != after.kind:
            found.append(f"{name} was {before.kind} and is now {after.kind}.")
        elif before.kind != "nominal" and before.missing != after.missing:
            found.append(
                f"{name} had the missing markers [{some(before.missing)}], and now"
                f" [{some(after.missing)}]."
            )
    return found


def with_rows(
    difference: Difference, old: RuleSet, new: RuleSet, raw: Raw, reading: Reading
) -> Difference:
    features = [scoring.saved_features(raw, rule_set, reading) for rule_set in (old, new)]
    fired = [scoring.fired(rules, found, len(raw)) for rules, found in zip((old, new), features)]
    pairs = Counter(zip(fired[0].tolist(), fired[1].tolist()))
    changed = sum(
        n
        for (i, j), n in pairs.items()
        if not _same(old.everything[i].then, new.everything[j].then)
    )
    position = [{rule.id: j for j, rule in enumerate(r.everything)} for r in (old, new)]
    # Where the two read a column alike either will do; a marker is a value to the one without it.
    either = features[0] | features[1]
    either |= {
        n: f
        for n, f in features[0].items()
        if set(f.column.missing) < set(either[n].column.missing)
    }
    either |= {f"{name} ({f.column.kind})": f for found in features for name, f in found.items()}

    def count(region: Region) -> Region:
        i, j = position[0][region.old.id], position[1][region.new.id]
        if not pairs[i, j]:
            return replace(region, rows=0)
        rows = ((fired[0] == i) & (fired[1] == j)).nonzero()[0]
        return replace(region, rows=len(scoring.passing(either, region.when, rows)))

    regions = sorted(map(count, difference.regions), key=lambda region: -(region.rows or 0))
    return replace(difference, regions=regions, rows=len(raw), changed_rows=changed)
