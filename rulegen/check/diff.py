"""Where two rule sets answer differently, whatever their wording."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from rulegen.data.raw import Raw
from rulegen.errors import plural, quoted, some
from rulegen.model import words
from rulegen.model.classes import Classes
from rulegen.model.columns import Column, Label
from rulegen.model.conditions import Condition
from rulegen.model.regions import Box, Space, When, pieces
from rulegen.model.rules import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.options import ReadOptions
from rulegen.report import layout
from rulegen.scoring import apply
from rulegen.scoring.columns import saved_features, saved_targets

# A region that would take more plain rules than this is written with exceptions instead.
MOST_PARTS = 4
SPELLINGS = {
    "date_format": "date format",
    "decimal": "decimal mark",
    "thousands": "thousands separator",
    "symbols": "sign",
}


@dataclass(frozen=True)
class Region:
    """The rows that pass `when` and none of `unless`."""

    old: Rule
    new: Rule
    when: When
    unless: list[When]
    rows: int | None = None


@dataclass(frozen=True, repr=False)
class Difference:
    """Prints as its report."""

    regions: list[Region]
    read_differently: list[str]  # changes of meaning that no region can state
    notes: list[str]  # changes that leave every label as it was
    answer: str = "label"  # what the rules give
    rows: int | None = None
    changed_rows: int | None = None

    @property
    def equivalent(self) -> bool:
        return not self.regions and not self.read_differently

    def text(self, width: int = 100) -> str:
        lines = ["The two differ."]
        if self.equivalent:
            lines = [f"Equivalent: the two give every row the same {self.answer}."]
        elif self.regions:
            lines = [f"The two answer differently in {plural(len(self.regions), 'region')}."]
        if self.rows and self.changed_rows is not None and not self.equivalent:
            changed = f"{self.changed_rows:,} of {plural(self.rows, 'row')}"
            share = words.percent(self.changed_rows / self.rows)
            lines.append(f"The {self.answer} changes for {changed} ({share}).")
        if self.regions:
            rows = [["If", "Was", "Now", "Rows" if self.rows else ""], *map(_cells, self.regions)]
            lines += ["", *layout.table(rows, (0, 1, 2), 0, width)]
        if remarks := self.read_differently + self.notes:
            lines += ["", *remarks]
        return "\n".join(lines) + "\n"

    __repr__ = text


def _cells(region: Region) -> list[str]:
    when = "\n  and ".join(words.phrases(region.when)) or "any row"
    when += "".join(f"\n  unless {words.sentence(other)}" for other in region.unless)
    answers = [f"{words.word(rule.then)} ({rule.id})" for rule in (region.old, region.new)]
    return [when, *answers, "" if region.rows is None else f"{region.rows:,}"]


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
            markers = set(own.spelling.missing) - set(theirs.get(own.name, own).spelling.missing)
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
                known = before.evidence and after.evidence
                if known and _shares(before, old) != _shares(after, new):
                    reweighted.add(before.id)
            elif len(parts) > MOST_PARTS:
                unless = list(dict.fromkeys(map(tuple, avoid)))
                regions.append(Region(before, after, list(box.values()), list(unless)))
            else:
                regions += [Region(before, after, list(part.values()), []) for part in parts]
    notes, answer = [], "label" if old.outcome.classes else "answer"
    for ids, what in ((renamed, "another rule id"), (reweighted, "other probabilities")):
        if listed := [rule.id for rule in old.all_rules if rule.id in ids]:
            which = words.first_few(listed, 8)
            notes.append(f"Some rows keep their {answer} but get {what}: those of {which}.")
    if old.outcome.target != new.outcome.target:
        notes.append(
            f"The target was {quoted(old.outcome.target)} and is now {quoted(new.outcome.target)}."
        )
    return Difference(regions, _read_differently(old, new), notes, answer)


def _shares(rule: Rule, rule_set: RuleSet) -> dict[Label, float]:
    if not (rule.evidence and rule.evidence.rows and isinstance(rule_set.outcome, Classes)):
        return {}
    return {
        label: share for label, share in rule_set.outcome.shares(rule.evidence).items() if share
    }


def _read_differently(old: RuleSet, new: RuleSet) -> list[str]:
    found, theirs = [], {column.name: column for column in new.used}
    for before in old.used:
        after, name = theirs.get(before.name, before), quoted(before.name)
        if before.kind != after.kind:
            found.append(f"{name} was {before.kind} and is now {after.kind}.")
            continue
        for field, what in SPELLINGS.items():
            was, now = (getattr(column.spelling, field) for column in (before, after))
            if was != now:
                was, now = (quoted(text) if text else "none" for text in (was, now))
                found.append(f"The {what} of {name} was {was}, and is now {now}.")
        if before.kind != "nominal" and before.spelling.missing != after.spelling.missing:
            found.append(
                f"{name} had the missing markers [{some(before.spelling.missing)}], and now"
                f" [{some(after.spelling.missing)}]."
            )
    return found


def with_rows(
    difference: Difference, old: RuleSet, new: RuleSet, raw: Raw, reading: ReadOptions
) -> Difference:
    raw, targets = saved_targets(
        raw, new if new.outcome.count or new.outcome.weight else old, None, reading
    )
    features = [saved_features(raw, rule_set, reading) for rule_set in (old, new)]
    fired = [apply.fired(rules, found, len(raw)) for rules, found in zip((old, new), features)]
    # Each pair of rules that some row gets, as one number.
    pairs, pair = np.unique(fired[0] * len(new.all_rules) + fired[1], return_inverse=True)
    place = {
        (old.all_rules[i], new.all_rules[j]): k
        for k, (i, j) in enumerate(zip(*np.divmod(pairs, len(new.all_rules))))
    }
    changed = np.array([not _same(before.then, after.then) for before, after in place])
    stay, move = targets.tally(changed[pair].astype(np.intp), 2)
    # Where the two read a column alike either will do; a marker is a value to the one without it.
    either = features[0] | features[1]
    either |= {
        n: f
        for n, f in features[0].items()
        if set(f.column.spelling.missing) < set(either[n].column.spelling.missing)
    }
    either |= {f"{name} ({f.column.kind})": f for found in features for name, f in found.items()}

    def count(region: Region) -> Region:
        if (region.old, region.new) not in place:
            return replace(region, rows=0)
        rows = np.flatnonzero(pair == place[region.old, region.new])
        return replace(region, rows=targets.take(apply.passing(either, region.when, rows)).rows)

    regions = sorted(map(count, difference.regions), key=lambda region: -(region.rows or 0))
    notes, outcome = difference.notes, targets.outcome
    if outcome.weight and move.rows:
        share = words.percent(outcome.coverage(move, stay + move))
        notes = [f"Weighted by {quoted(outcome.weight)}, the rows that change are {share}.", *notes]
    return replace(
        difference, regions=regions, notes=notes, rows=targets.rows, changed_rows=move.rows
    )
