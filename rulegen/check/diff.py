"""Find where two rule sets answer differently, whatever their wording."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Any, NamedTuple

from rulegen.check.alignment import Aligned
from rulegen.check.flows import Impact, same_answer
from rulegen.model.analysis.pieces import Piece
from rulegen.model.columns.column import Column, Label
from rulegen.model.outcomes.base import Sample
from rulegen.model.predicates.regions import Space, When
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet

# A region that would take more plain rules than this is written with exceptions instead.
MOST_PARTS = 4
# Two large trees that were learned apart differ in millions of regions.
MOST_REGIONS = 10_000
# The fields of `Spelling` that decide which value a cell holds.
SPELLINGS = ("date_format", "decimal", "thousands", "symbols", "date_gap", "accounting", "epoch")


@dataclass(frozen=True)
class Disagreement:
    """A region where two rules answer differently: the rows that pass `when` and no `unless`."""

    old: Rule
    new: Rule
    when: When
    unless: list[When]
    rows: int | None = None


class ReadingChange(NamedTuple):
    """A column that is read in another way, so that a cell may hold another value."""

    column: str
    field: str  # "kind", or a field of `Spelling`
    old: Any
    new: Any


@dataclass(frozen=True)
class Difference:
    old: RuleSet
    new: RuleSet
    regions: list[Disagreement]
    complete: bool  # otherwise there are too many regions to list
    columns: Mapping[str, Column]  # that the regions test
    read_differently: list[ReadingChange]
    to_fallback: list[tuple[str, str]]  # the ids of a rule, and of a fallback that takes its rows
    # The ids of the old rules whose rows keep their answer, but get another id or probabilities.
    renumbered: list[str]
    reweighted: list[str]
    # The rest is known only where the change was counted on a table.
    impact: Impact | None = None
    source: str = ""  # the table's name
    samples: Sequence[Sample | None] = (None, None)  # how the old and the new rules did on it
    changed_weight: tuple[str, float] | None = None  # its weight column, and the share that changes

    @property
    def equivalent(self) -> bool:
        return self.complete and not self.regions and not self.read_differently


def falls_back(old: Rule, new: Rule, new_rules: RuleSet) -> bool:
    """Tell whether rows go from a rule to a fallback. A list's default counts as a rule."""
    is_default = new_rules.body.ends_in_default and not new.when
    return new.is_fallback and not is_default and not old.is_fallback


class Comparison:
    """Intersects the old pieces with the new ones, and notes the lesser changes on the way."""

    def __init__(self, old: RuleSet, new: RuleSet) -> None:
        self.old, self.new = Aligned(old, new), Aligned(new, old)
        self.space = Space([*self.old.columns, *self.new.columns])
        # Overlapping rules that give the same answer, but differ in some other way.
        self.agreeing: dict[tuple[str, str], tuple[Rule, Rule]] = {}
        self.to_fallback: dict[tuple[str, str], None] = {}  # an ordered set

    def everywhere(self) -> Iterator[Disagreement]:
        old_places, new_places = self.old.places_in(self.new), self.new.places_in(self.old)
        for old_piece in self.old.pieces:
            old_id = old_piece.rule.id
            for new_piece in self.new.near(old_piece.box, self.space):
                # Two versions of a list share most rules. Two rules have no row in common if either
                # one's conditions are also tried above the other, in the other's own list.
                new_id = new_piece.rule.id
                if (
                    old_places[old_id] >= self.new.position[new_id]
                    and new_places[new_id] >= self.old.position[old_id]
                ):
                    yield from self._regions(old_piece, new_piece)

    def between(self, old: Rule, new: Rule) -> Iterator[Disagreement]:
        for pair in product(self.old.pieces_by_rule[old.id], self.new.pieces_by_rule[new.id]):
            yield from self._regions(*pair)

    def _is_unchanged(self, old: Rule, new: Rule) -> bool:
        """Whether the rules have the same id and probabilities, and no row newly falls back."""
        return (
            old.id == new.id
            and not falls_back(old, new, self.new.rule_set)
            and _probabilities(old, self.old.rule_set) == _probabilities(new, self.new.rule_set)
        )

    def _regions(self, old_piece: Piece, new_piece: Piece) -> list[Disagreement]:
        space, old, new = self.space, old_piece.rule, new_piece.rule
        agree = same_answer(old.then, new.then)
        if agree and self._is_unchanged(old, new):
            return []
        box = space.meet(old_piece.box, new_piece.box.values())
        if box is None:
            return []
        earlier_rules = dict.fromkeys((*old_piece.avoid, *new_piece.avoid))
        avoid = [when for when in earlier_rules if space.meet(box, when) is not None]
        # Where the answers agree, one part is enough to show that the two rules share rows.
        if not (parts := list(islice(space.outside(box, avoid), 1 if agree else MOST_PARTS + 1))):
            return []
        if falls_back(old, new, self.new.rule_set):
            self.to_fallback[old.id, new.id] = None
        if agree:
            self.agreeing[old.id, new.id] = old, new
            return []
        if len(parts) > MOST_PARTS:
            return [Disagreement(old, new, list(box.values()), avoid)]
        return [Disagreement(old, new, list(part.values()), []) for part in parts]


def compare_rules(old: RuleSet, new: RuleSet) -> Difference:
    comparison = Comparison(old, new)
    regions = list(islice(comparison.everywhere(), MOST_REGIONS + 1))
    complete = len(regions) <= MOST_REGIONS
    renumbered, reweighted = set(), set()
    for was, now in comparison.agreeing.values() if complete else ():
        if was.id != now.id:
            renumbered.add(was.id)
        is_comparable = was.id not in reweighted and old.statistics(was) and new.statistics(now)
        if is_comparable and _probabilities(was, old) != _probabilities(now, new):
            reweighted.add(was.id)
    return Difference(
        old,
        new,
        regions[:MOST_REGIONS],
        complete,
        {name: replace(column, seen=None) for name, column in comparison.space.column.items()},
        list(_reading_changes(old, new)),
        list(comparison.to_fallback),
        [rule.id for rule in old.all_rules if rule.id in renumbered],
        [rule.id for rule in old.all_rules if rule.id in reweighted],
    )


def _probabilities(rule: Rule, rule_set: RuleSet) -> dict[Label, float]:
    if not ((statistics := rule_set.statistics(rule)) and statistics.rows):
        return {}
    return {label: share for label, share in rule_set.outcome.shares(statistics).items() if share}


def _reading_changes(old: RuleSet, new: RuleSet) -> Iterator[ReadingChange]:
    """Yield the changes of meaning that no region can state."""
    new_inputs = {column.name: column for column in new.inputs}
    in_formulas = {name for rule_set in (old, new) for name, _ in rule_set.reads}
    for before in old.inputs:
        after = new_inputs.get(before.name, before)
        if before.kind != after.kind:
            yield ReadingChange(before.name, "kind", before.kind, after.kind)
            continue
        # `Aligned` turns the missing markers of a plain nominal column into values of regions.
        markers_are_in_regions = before.kind == "nominal" and before.name not in in_formulas
        for field in SPELLINGS if markers_are_in_regions else (*SPELLINGS, "missing"):
            was, now = getattr(before.spelling, field), getattr(after.spelling, field)
            if was != now:
                yield ReadingChange(before.name, field, was, now)
