"""The log of what people did to a rule set, with its baseline and its last change."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import TypeVar

from rulegen.model.columns.column import Label, show
from rulegen.model.counts import Counts
from rulegen.model.history.edits import Move, Settings
from rulegen.model.history.events import (
    AnswerGiven,
    ChangedByHand,
    EditUpheld,
    Event,
    FileEdited,
    Imported,
    PartEvent,
    RowsDecided,
    ThresholdMoved,
)
from rulegen.model.language.words import word
from rulegen.model.outcomes.base import Statistics
from rulegen.model.predicates.regions import Region
from rulegen.model.rules.rule import DecisionList, Role, Rule
from rulegen.model.tasks import Breach

E = TypeVar("E", bound=Event)


@dataclass(frozen=True)
class History:
    events: tuple[Event, ...] = ()
    # What a refresh compares new rows with. It is kept only where an edit or a recount has come
    # since the rules were learned or last refreshed. Otherwise the present counts serve.
    baseline: "Snapshot | None" = None
    changes: "Changes | None" = None  # what the last edit or refresh did

    def adding(self, *events: Event) -> "History":
        return replace(self, events=(*self.events, *events))

    def without(self, is_void: Callable[[Event], bool]) -> "History":
        return replace(self, events=tuple(event for event in self.events if not is_void(event)))

    @cached_property
    def _by_id(self) -> dict[str, list[PartEvent]]:
        by_id = defaultdict(list)
        for event in self.events:
            if isinstance(event, PartEvent):
                by_id[event.id].append(event)
        return dict(by_id)

    def about(self, part_id: str) -> list[PartEvent]:
        """All that was done to one rule or node, oldest first."""
        return self._by_id.get(part_id, [])

    def find(self, kind: type[E], part_id: str | None = None) -> list[E]:
        """The events of one kind: all of them, or those about one rule or node."""
        events = self.events if part_id is None else self.about(part_id)
        return [event for event in events if isinstance(event, kind)]

    @property
    def edited_by_hand(self) -> bool:
        return bool(self.find(FileEdited))

    @property
    def decided_regions(self) -> list[Region]:
        return list(dict.fromkeys(event.region for event in self.find(RowsDecided)))

    def locks_answer(self, rule: Rule) -> bool:
        """Whether a person decided this rule's answer, so that a refresh must keep it."""
        return rule.role is Role.ADDED or any(event.locks_answer for event in self.about(rule.id))

    def moves(self, rule: Rule) -> list[Move]:
        return [event.move for event in self.find(ThresholdMoved, rule.id)]

    def overruled(self, rule: Rule) -> Label | None:
        """The answer that the rule had before a person gave it its present one, if one did."""
        return next((event.before for event in reversed(self.find(AnswerGiven, rule.id))), None)

    def origin(self, rule: Rule) -> str:
        """Where an imported rule stood in its policy. Empty for any other rule."""
        return next((event.origin for event in self.find(Imported, rule.id)), "")

    def upholds_edit(self, rule: Rule) -> bool:
        return bool(self.find(EditUpheld, rule.id))

    def edit_phrases(self, rule: Rule) -> list[str]:
        """What people did to this rule, a phrase for each edit."""
        phrases = []
        if self.upholds_edit(rule):
            phrases.append("keeps the answer of an edit")
        elif rule.role is Role.ADDED and not self.origin(rule):
            phrases.append("added")
        if self.find(ChangedByHand, rule.id):
            phrases.append("changed by hand")
        for move in self.moves(rule):
            phrases.append(f"{word(move.column)} moved from {show(move.old)} to {show(move.new)}")
        if (before := self.overruled(rule)) == rule.then:
            phrases.append("answer confirmed")
        elif before is not None:
            phrases.append(f"answered {word(before)} before")
        return phrases

    def edited(self, rule: Rule) -> str:
        return "; ".join(self.edit_phrases(rule))


@dataclass(frozen=True)
class Snapshot:
    """The rules and fallbacks of an earlier state, in order, with their counts and edits."""

    rules: tuple[Rule, ...]
    counts: Counts
    history: History = field(default_factory=History)

    @property
    def body(self) -> DecisionList:
        return DecisionList(self.rules[:-1], self.rules[-1:])

    def statistics(self, rule: Rule) -> Statistics | None:
        return self.counts.statistics.get(rule.id)


class Reason(StrEnum):
    """Why a rule was changed, added or dropped, or what a refresh found out about a kept one."""

    REFUTED = "refuted"  # the rows go against its answer
    OUTDONE = "outdone"  # rules that were learned from the new rows do better
    DRIFTED = "drifted"  # its rows differ, but nothing does better
    LIMIT = "limit"  # the old rules broke a limit
    UNUSED_BUDGET = "unused_budget"
    # The rest are a person's edits.
    SPLIT = "split"
    GROWN = "grown"
    MERGED = "merged"
    ADDED = "added"
    DROPPED = "dropped"
    LABELLED = "labelled"  # with a name or a note
    CUTOFF = "cutoff"
    UNKNOWN = "unknown"  # the answer for unknown values was set
    EDITED = "edited"  # a threshold or an answer, of which the log has the details


@dataclass(frozen=True)
class Changes:
    """What one edit or refresh did to give the present rules."""

    parent: str  # the fingerprint that it started from
    before: Snapshot
    settings: Settings  # as they were before
    # For a refresh: whether the rows had drifted or broke a limit. None for an edit.
    drifted: bool | None = None
    reasons: Mapping[str, Reason] = field(default_factory=dict)  # by rule id
    # With data: the rows that went from each old rule to each new one, by their ids.
    flows: Mapping[tuple[str, str], Statistics] = field(default_factory=dict)
    # For each rule that was split or merged, the ids of the rules that stand in its place.
    successors: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    breaches: tuple[Breach, ...] = ()  # the limits that the old rules broke on a refresh's rows

    def successors_of(self, rule_id: str) -> tuple[str, ...]:
        """Return the ids of the rules that took over from a rule that is gone."""
        taking_rows = (new for old, new in self.flows if old == rule_id)
        return self.successors.get(rule_id) or tuple(taking_rows)
