"""Where two rule sets answer differently, whatever their wording."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product

from rulegen.check.alignment import Aligned
from rulegen.errors import quoted, some
from rulegen.model.analysis.pieces import Piece
from rulegen.model.columns.column import Label
from rulegen.model.predicates.regions import Space
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.report.difference import Difference, Disagreement, Side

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


def is_same(old: Label, new: Label) -> bool:
    return old == new and isinstance(old, bool) == isinstance(new, bool)


def falls(before: Rule, after: Rule, new: RuleSet) -> bool:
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
        same = is_same(before.then, after.then)
        if not (parts := list(islice(space.outside(box, avoid), 1 if same else MOST_PARTS + 1))):
            return []
        if falls(before, after, self.new):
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
        unsettled = (
            self.old.statistics(before)
            and self.new.statistics(after)
            and before.id not in self.reweighted
        )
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
    was, now = (own.fallbacks[-1].then for own in (old, new))
    if isinstance(was, str) != isinstance(now, str):
        notes.append(
            f"The answers were like {quoted(was)} and are now like {quoted(now)}: one is text."
        )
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
    if not ((statistics := rule_set.statistics(rule)) and statistics.rows):
        return {}
    return {label: share for label, share in rule_set.outcome.shares(statistics).items() if share}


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
