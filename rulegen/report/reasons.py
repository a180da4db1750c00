"""Put the recorded reason for the change of a rule into words."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rulegen.check.rule_changes import RuleChange, Verdict
from rulegen.emit.task_wording import describe_breach
from rulegen.model.history.events import PartEvent
from rulegen.model.history.log import Changes, History, Reason
from rulegen.model.language.words import first_few
from rulegen.model.rules.rule import Role, Rule

MOST_NAMED = 8


class Sentences(NamedTuple):
    """What one reason says of a rule with each verdict."""

    changed: str = ""
    added: str = ""
    dropped: str = ""
    kept: str = ""


REFUTED = "The new rows go against its answer."
FOLLOWS = "This follows from a change to other rules."
UNKNOWN = "It gives the answer for unknown values."
SENTENCES = {
    Reason.REFUTED: Sentences(changed=REFUTED, kept=REFUTED),
    Reason.DRIFTED: Sentences(kept="Its rows have changed, but no other rule does better."),
    Reason.OUTDONE: Sentences(
        "Its part of the rules was learned again from the new rows.",
        "Learned from the new rows.",
        "Other rules do better on the new rows.",
    ),
    Reason.LIMIT: Sentences(
        "Moved to keep {limits}.",
        "Learned from the new rows to keep {limits}.",
        "Dropped to keep {limits}.",
    ),
    Reason.UNUSED_BUDGET: Sentences(changed="Loosened, as part of the budget was unused."),
    Reason.SPLIT: Sentences(FOLLOWS, "Made by a split.", "A person split it."),
    Reason.GROWN: Sentences(
        FOLLOWS, "Grown from the rows.", "A person had it grown into a subtree."
    ),
    Reason.MERGED: Sentences(FOLLOWS, "Made by a merge.", "A person merged it with others."),
    Reason.ADDED: Sentences(added="It is tried first, before the earlier rules."),
    Reason.DROPPED: Sentences(dropped="A person dropped it."),
    Reason.LABELLED: Sentences(changed="A person changed its name or note."),
    Reason.CUTOFF: Sentences(changed="Its rate is on the other side of the new cutoff."),
    Reason.UNKNOWN: Sentences(UNKNOWN, UNKNOWN, "Its rows now get the answer for unknown values."),
    Reason.EDITED: Sentences(FOLLOWS, FOLLOWS, FOLLOWS),
}
LIMITS = {
    "budget": "the budget",
    "precision": "the precision",
    "share": "the bands' shares",
    "rate": "the bands' rates",
}
RESHAPED = {Reason.SPLIT: "split", Reason.GROWN: "split", Reason.MERGED: "merged"}


def describe_reason(change: RuleChange, step: Changes | None) -> str:
    """Say why a rule changed. `step` is the edit or refresh that changed it, if one did."""
    edits = _describe_edits(change)
    if not (step and change.reason):
        return edits
    limits = " and ".join(dict.fromkeys(LIMITS[breach.limit] for breach in step.breaches))
    reason = getattr(SENTENCES[change.reason], change.verdict).format(limits=limits)
    if edits and change.reason is Reason.EDITED:
        reason = ""  # the edit itself says more
    return " ".join(filter(None, [edits, reason, _describe_replacement(change, step)]))


def _describe_edits(change: RuleChange) -> str:
    old, new = change.old, change.new
    if new and (edits := _edits(change.edits, new, old)):
        return f"Edit: {edits}."
    if old and new and (undone := _edits(change.undone, old, new)):
        return f"Undone: {undone}."
    return ""


def _edits(events: tuple[PartEvent, ...], rule: Rule, counterpart: Rule | None) -> str:
    if counterpart and counterpart.role is Role.ADDED:
        rule = replace(rule, role=Role.LEARNED)  # both were added, so that is not worth saying
    return History(events).edited(rule)


def falls_through(change: RuleChange, step: Changes) -> bool:
    """Whether all the rows of a dropped rule go to the default, so that nothing replaces it."""
    defaults = {rule.id for rule in step.before.rules if rule.role is Role.DEFAULT}
    return bool(change.successors) and defaults.issuperset(change.successors)


def _describe_replacement(change: RuleChange, step: Changes) -> str:
    if ids := change.successors:
        is_outdone = change.reason is Reason.OUTDONE and not falls_through(change, step)
        is_replaced = is_outdone or change.reason in RESHAPED
        return f"{'Replaced by' if is_replaced else 'Its rows go to'} {_named(ids)}."
    if ids := change.predecessors:
        return f"It takes the place of {_named(ids)}."
    return ""


def verdict_word(change: RuleChange) -> str:
    """Name what became of a rule. One that was split or merged is not merely dropped."""
    if change.verdict is Verdict.DROPPED and not change.is_tree_fallback:
        return RESHAPED.get(change.reason or Reason.DROPPED, change.verdict.value)
    return change.verdict.value


def describe_reshaping(step: Changes) -> Iterator[str]:
    """Yield a sentence for each split and each merge of an edit."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for rule_id, successors in step.successors.items():
        groups.setdefault(successors, []).append(rule_id)
    for successors, ids in groups.items():
        if len(ids) == 1:
            yield f"{ids[0]} is split into {_named(successors)}."
        else:
            yield f"{_named(ids)} are merged into {_named(successors)}."


def describe_broken_limits(step: Changes | None) -> list[str]:
    """Say which limits the old rules broke on the new rows, so that a refresh had to act."""
    breaches = step.breaches if step else ()
    return [f"With the old rules: {describe_breach(breach)}" for breach in breaches]


def _named(ids: Sequence[str]) -> str:
    return first_few(list(ids), MOST_NAMED)
