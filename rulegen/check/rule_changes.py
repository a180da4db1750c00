"""What became of each rule. Every report of a change takes its verdicts from here."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from rulegen.check.flows import same_answer
from rulegen.model.history.events import Imported, PartEvent, SplitChosen
from rulegen.model.history.log import Changes, Reason, Snapshot
from rulegen.model.rules.rule import Role, Rule
from rulegen.model.ruleset import RuleSet

# Rules that were learned apart may number the same rule differently, so these keys pair them.
PAIRING_KEYS: list[Callable[[Rule], object]] = [
    lambda rule: (rule.id, frozenset(rule.when)),
    lambda rule: (rule.is_fallback, frozenset(rule.when)),
    lambda rule: (rule.id, frozenset(test.column for test in rule.when)),
]


class Verdict(StrEnum):
    CHANGED = "changed"
    ADDED = "added"
    DROPPED = "dropped"
    KEPT = "kept"


@dataclass(frozen=True)
class RuleChange:
    """One rule before and after a change. An added rule has no `old`, a dropped one no `new`."""

    old: Rule | None
    new: Rule | None
    is_tree_fallback: bool  # listings leave these out, so reports count them apart
    reason: Reason | None  # as the edit or refresh recorded it
    edits: tuple[PartEvent, ...]  # the events that only the new rule has
    undone: tuple[PartEvent, ...]  # the events that only the old rule had
    successors: tuple[str, ...]  # of a dropped rule: the ids of those that took over from it
    predecessors: tuple[str, ...]  # of an added rule: the dropped ones that it took over from

    @property
    def verdict(self) -> Verdict:
        old, new = self.old, self.new
        if not (old and new):
            return Verdict.ADDED if new else Verdict.DROPPED
        # Where a rule came from is no edit of the rule itself.
        is_edited = not all(isinstance(e, Imported | SplitChosen) for e in self.edits + self.undone)
        is_relabelled = (old.id, old.name, old.note) != (new.id, new.name, new.note)
        is_changed = self.new_answer or self.new_conditions or is_edited or is_relabelled
        return Verdict.CHANGED if is_changed else Verdict.KEPT

    @property
    def new_answer(self) -> bool:
        return bool(self.old and self.new and not same_answer(self.old.then, self.new.then))

    @property
    def new_conditions(self) -> bool:
        return bool(self.old and self.new and set(self.old.when) != set(self.new.when))


def step_between(old: RuleSet, new: RuleSet) -> Changes | None:
    """Return the one edit or refresh that leads from `old` to `new`, if there is one."""
    step = new.history.changes
    starts_at_old = step and step.parent == old.fingerprint and step.settings == old.settings
    return step if starts_at_old and step != old.history.changes else None


def rule_changes(before: Snapshot, after: RuleSet, step: Changes | None) -> list[RuleChange]:
    """List the new rules in their order, and then the dropped ones.

    `step` is the edit or refresh that made the change, if one did. It never gives an id to a
    different rule, so the ids then pair the rules.
    """
    unpaired = {rule.id: rule for rule in before.rules}
    earlier: dict[str, Rule] = {}  # by the id of the new rule
    for key in [lambda rule: rule.id] if step else PAIRING_KEYS:
        candidates = {key(rule): rule for rule in unpaired.values()}
        for rule in after.all_rules:
            if rule.id not in earlier and (match := candidates.pop(key(rule), None)):
                earlier[rule.id] = unpaired.pop(match.id)

    successors = {rule_id: step.successors_of(rule_id) for rule_id in unpaired} if step else {}
    predecessors = defaultdict(list)
    for rule_id, ids in successors.items():
        for successor in ids:
            predecessors[successor].append(rule_id)

    def change(old: Rule | None, new: Rule | None) -> RuleChange:
        old_events = before.history.about(old.id) if old else []
        new_events = after.history.about(new.id) if new else []
        rule = new or old
        assert rule
        return RuleChange(
            old,
            new,
            is_tree_fallback=bool(after.tree) and rule.role is Role.FALLBACK,
            reason=step.reasons.get(rule.id) if step else None,
            edits=_without(new_events, old_events),
            undone=_without(old_events, new_events),
            successors=() if new else successors.get(rule.id, ()),
            predecessors=() if old else tuple(predecessors[rule.id]),
        )

    present = [change(earlier.get(rule.id), rule) for rule in after.all_rules]
    return present + [change(rule, None) for rule in unpaired.values()]


def _without(events: list[PartEvent], others: list[PartEvent]) -> tuple[PartEvent, ...]:
    """Return the events that are not among the others, whichever id the rule had."""
    known = [replace(event, id="") for event in others]
    return tuple(event for event in events if replace(event, id="") not in known)


def is_reordered(changes: Sequence[RuleChange], old: RuleSet, new: RuleSet) -> bool:
    """Tell whether rules that may overlap are now tried in another order."""
    old_places = {rule.id: place for place, rule in enumerate(old.all_rules)}
    ordered_ids = {rule.id for rule in (new.body.added if new.tree else new.rules)}
    places = [old_places[c.old.id] for c in changes if c.old and c.new and c.new.id in ordered_ids]
    return places != sorted(places)
