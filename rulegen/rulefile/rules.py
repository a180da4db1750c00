"""One rule of a rule file, with its counts and what people did to it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from rulegen.model.columns.column import Label
from rulegen.model.counts import Counts, RuleAudit
from rulegen.model.history.edits import Move
from rulegen.model.history.events import (
    AnswerGiven,
    ChangedByHand,
    EditUpheld,
    Event,
    Imported,
    ThresholdMoved,
)
from rulegen.model.history.log import History, Snapshot
from rulegen.model.outcomes.base import Outcome, Statistics
from rulegen.model.predicates.conditions import Condition
from rulegen.model.rules.rule import Role, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.rulefile import keys
from rulegen.rulefile.items import Item
from rulegen.rulefile.statistics import read_statistics, write_statistics
from rulegen.rulefile.values import (
    plain,
    read_any_answer,
    read_bound,
    read_column_name,
    read_when,
    write_answer,
    write_when,
)

# The roles that each list may hold. The file leaves out the first.
ROLES = {
    "rules": (Role.LEARNED, Role.ADDED, Role.GUARD),
    "fallbacks": (Role.FALLBACK, Role.DEFAULT),
}


class SavedRule(NamedTuple):
    """The file keeps these together, so that a person who moves a rule moves them all."""

    rule: Rule
    statistics: Statistics | None
    audit: RuleAudit | None
    events: list[Event]


def write_rule(
    rule: Rule, state: RuleSet | Snapshot, rule_set: RuleSet, usual: Role = Role.LEARNED
) -> dict[str, Any]:
    """`state` has the rule's counts and history, and `rule_set` the columns and the outcome."""
    outcome, history, audit = rule_set.outcome, state.history, state.counts.audit.get(rule.id)
    optional = {
        "id": rule.id,
        "name": rule.name,
        "note": rule.note,
        "edited": history.edited(rule),
        "role": rule.role is not usual and rule.role.value,
        "moved": [
            {"column": move.column, "from": plain(move.old), "to": plain(move.new)}
            for move in history.moves(rule)
        ],
        "by_hand": bool(history.find(ChangedByHand, rule.id)),
        "upholds": history.upholds_edit(rule),
        "origin": history.origin(rule),
        "spare": audit and audit.spare,
    }
    result: dict[str, Any] = {key: value for key, value in optional.items() if value}
    if (overruled := history.overruled(rule)) is not None:
        result["overruled"] = write_answer(overruled, outcome)
    result["when"] = write_when(rule.when, rule_set.column)
    result["then"] = write_answer(rule.then, outcome)
    result |= write_statistics(state.statistics(rule), outcome)
    if audit:
        result["matches"] = write_statistics(audit.matches, outcome)
        result["changed_if_dropped"] = write_statistics(audit.changed, outcome)
        if audit.value_alone is not None:
            result["matches"]["value"] = audit.value_alone
        if audit.value is not None:
            result["value"] = audit.value
    return result


def read_rule(
    item: Item,
    rule_id: str,
    role: Role,
    then: Label,
    rule_set: RuleSet,
    known: dict[str, Condition],
) -> SavedRule:
    """`rule_set` gives the columns and the outcome. "edited" is for people, and is not read.

    `known` collects the conditions that were read, for the next rules of the same file.
    """
    item.allow(keys.RULE)
    outcome, when = rule_set.outcome, read_when(item.get("when"), rule_set.column, known)
    name, note = (item.get(key, "").of(str) for key in ("name", "note"))
    statistics = read_statistics(item, outcome)
    # Counts follow the order of the classes, which an edit may have changed.
    if statistics and item.value.get("correct") is not None:
        correct = dict(zip(outcome.classes, outcome.counts(statistics))).get(then, 0)
        statistics = statistics if item.value["correct"] == correct else None
    audit = _audit(item, outcome) if statistics else None
    rule = Rule(rule_id, when, then, role, name, note)
    return SavedRule(rule, statistics, audit, _events(item, rule_id, rule_set))


def snapshot_of(saved: Sequence[SavedRule], whole: Statistics | None = None) -> Snapshot:
    counts = Counts(
        whole=whole,
        statistics={each.rule.id: each.statistics for each in saved if each.statistics},
        audit={each.rule.id: each.audit for each in saved if each.audit},
    )
    events = tuple(event for each in saved for event in each.events)
    return Snapshot(tuple(each.rule for each in saved), counts, History(events))


def _audit(item: Item, outcome: Outcome) -> RuleAudit | None:
    matches, changed = (read_statistics(item.get(key, {}), outcome) for key in keys.AUDIT)
    if not (matches and changed):
        return None
    value, value_alone = (part.optional_number("value") for part in (item, item.get("matches")))
    return RuleAudit(matches, changed, item.get("spare", False).of(bool), value, value_alone)


def _events(item: Item, rule_id: str, rule_set: RuleSet) -> list[Event]:
    events: list[Event] = []
    if origin := item.get("origin", "").of(str):
        events.append(Imported(rule_id, origin))
    if item.get("upholds", False).of(bool):
        events.append(EditUpheld(rule_id))
    if item.get("by_hand", False).of(bool):
        events.append(ChangedByHand(rule_id))
    for moved in item.get("moved", []).each():
        column = read_column_name(moved, rule_set.column)
        old, new = (read_bound(moved.get(end), column) for end in ("from", "to"))
        events.append(ThresholdMoved(rule_id, Move(column.name, old, new)))
    if (overruled := item.get("overruled", None)).value is not None:
        events.append(AnswerGiven(rule_id, read_any_answer(overruled, rule_set.outcome)))
    return events
