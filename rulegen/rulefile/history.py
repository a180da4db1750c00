"""What a rule file remembers of edits and refreshes, apart from the marks on each rule."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, get_args, get_type_hints

from rulegen.errors import RulegenError
from rulegen.model.history.edits import Settings
from rulegen.model.history.events import Event, FileEdited, RemovedByHand, RowsDecided, RuleDropped
from rulegen.model.history.log import Changes, Reason, Snapshot
from rulegen.model.outcomes.base import Outcome, Statistics
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.regions import Region
from rulegen.model.rules.rule import Role
from rulegen.model.ruleset import RuleSet
from rulegen.model.tasks import Breach
from rulegen.rulefile.items import Item
from rulegen.rulefile.rules import read_rule, snapshot_of, write_rule
from rulegen.rulefile.statistics import read_statistics, write_statistics
from rulegen.rulefile.values import read_any_answer, read_when, write_answer, write_when


def write_history(rule_set: RuleSet) -> dict[str, Any]:
    outcome, columns, history = rule_set.outcome, rule_set.column, rule_set.history

    def rules_of(snapshot: Snapshot) -> list[dict[str, Any]]:
        return [write_rule(rule, snapshot, rule_set) for rule in snapshot.rules]

    result: dict[str, Any] = {
        "removed": [
            {"when": write_when(rule.when, columns), "then": write_answer(rule.then, outcome)}
            for rule in history.find(RemovedByHand)
        ],
        "dropped": [event.rule_id for event in history.find(RuleDropped)],
        "decided": [
            {"when": write_when(when, columns), "unless": [write_when(w, columns) for w in unless]}
            for when, unless in history.decided_regions
        ],
    }
    if (baseline := history.baseline) and baseline != rule_set.as_baseline:
        whole = write_statistics(baseline.counts.whole, outcome)
        result["baseline"] = {"whole": whole, "rules": rules_of(baseline)}
    if changes := history.changes:
        result["changes"] = {
            "parent": changes.parent,
            "news": changes.drifted,
            **changes.settings._asdict(),
            "reasons": {key: reason.value for key, reason in changes.reasons.items()},
            "before": rules_of(changes.before),
            "flows": [
                {"from": old, "to": new, **write_statistics(rows, outcome)}
                for (old, new), rows in changes.flows.items()
            ],
        }
        if changes.successors:
            successors = changes.successors.items()
            result["changes"]["successors"] = {key: list(ids) for key, ids in successors}
        if changes.breaches:
            result["changes"]["breaches"] = [breach._asdict() for breach in changes.breaches]
    return {key: value for key, value in result.items() if value}


def read_events(top: Item, rule_set: RuleSet) -> Iterator[Event]:
    """The events that are about no single rule or node."""
    if top.get("edited_by_hand", False).of(bool):
        yield FileEdited()
    for item in top.get("dropped", []).each():
        yield RuleDropped(item.of(str))
    for item in top.get("decided", []).each():
        whens = [item.get("when"), *item.get("unless", []).each()]
        try:
            when, *unless = (read_when(part, rule_set.column) for part in whens)
        except RulegenError as error:
            raise RulegenError(
                f"{error} If a refresh may change the answer for these rows, remove the item."
            ) from None
        yield RowsDecided(Region(when, tuple(unless)))
    with suppress(RulegenError):  # a later edit may have removed a column that they name
        for item in top.get("removed", []).each():
            when = read_when(item.get("when"), rule_set.column)
            yield RemovedByHand(when, read_any_answer(item.get("then"), rule_set.outcome))


def with_earlier_states(top: Item, rule_set: RuleSet) -> RuleSet:
    """Add the baseline and the last change. They hold only for the rules that were saved."""
    history = rule_set.history
    if (item := top.get("baseline", {})).value:
        whole = _required_statistics(item.get("whole"), rule_set.outcome)
        history = replace(history, baseline=_snapshot(item.get("rules"), rule_set, whole))
    if (item := top.get("changes", {})).value:
        history = replace(history, changes=_changes(item, rule_set))
    return replace(rule_set, history=history)


def _required_statistics(item: Item, outcome: Outcome) -> Statistics:
    return read_statistics(item, outcome) or item.fail(
        "these figures do not fit the rules. Remove the key."
    )


def _snapshot(listed: Item, rule_set: RuleSet, whole: Statistics | None = None) -> Snapshot:
    saved = []
    conditions: dict[str, Condition] = {}
    for item in listed.each():
        role = item.get("role", Role.LEARNED).among(list(Role))
        then = read_any_answer(item.get("then"), rule_set.outcome)
        saved.append(read_rule(item, item.get("id").of(str), role, then, rule_set, conditions))
    if not saved or saved[-1].rule.when:
        listed.fail(
            'the last rule needs "when": []. Add it, or remove the key that holds these rules.'
        )
    return snapshot_of(saved, whole)


def _changes(item: Item, rule_set: RuleSet) -> Changes:
    outcome, before = rule_set.outcome, _snapshot(item.get("before"), rule_set)
    old_ids, new_ids = ({rule.id for rule in rules} for rules in (before.rules, rule_set.all_rules))
    flows = {
        (flow.get("from").of(str), flow.get("to").of(str)): _required_statistics(flow, outcome)
        for flow in item.get("flows").each()
    }
    if not all(old in old_ids and new in new_ids for old, new in flows):
        flows = {}  # a person has given the rules other ids
    unknown = item.get("on_unknown", None)
    label = None if unknown.value is None else read_any_answer(unknown, outcome)
    return Changes(
        item.get("parent").of(str),
        before,
        Settings(item.optional_number("cutoff"), label),
        item.get("news", None).among((None, False, True)),
        {key: reason.among(list(Reason)) for key, reason in item.get("reasons").items()},
        flows,
        {
            key: tuple(successor.of(str) for successor in ids.each())
            for key, ids in item.get("successors", {}).items()
        },
        tuple(map(_breach, item.get("breaches", []).each())),
    )


def _breach(item: Item) -> Breach:
    limit, allowed = (
        item.get("limit").among(get_args(get_type_hints(Breach)["limit"])),
        item.get("allowed"),
    )
    is_as_typed = limit == "budget" and type(allowed.value) in (str, int)
    band = item.get("band", None)
    return Breach(
        limit,
        allowed.value if is_as_typed else allowed.number(),
        item.get("actual").number(),
        item.get("rows").of(int),
        None if band.value is None else band.of(str),
    )
