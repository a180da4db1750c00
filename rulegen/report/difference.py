"""The sentences and tables that every form of a change's report shares."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from rulegen.check.diff import Difference, ReadingChange, falls_back
from rulegen.check.flows import Flow, Impact
from rulegen.check.rule_changes import RuleChange, Verdict
from rulegen.emit.task_wording import describe_bands
from rulegen.errors import plural, quoted, some
from rulegen.model.language.words import amount, first_few, percent, word
from rulegen.model.outcomes.base import total
from rulegen.report.document import Table

MOST_NAMED = 8
SPELLINGS = {
    "date_format": "date format",
    "decimal": "decimal mark",
    "thousands": "thousands separator",
    "symbols": "sign",
    "date_gap": "other date separator",
    "accounting": "accounting format",
    "epoch": "unit of time",
}


def answer_noun(difference: Difference) -> str:
    if difference.old.outcome.actions:
        return "decision"
    return "label" if difference.old.outcome.classes else "answer"


def changed_settings(difference: Difference) -> list[str]:
    old, new = difference.old, difference.new
    settings: list[tuple[str, Any, Any, Callable[[Any], str]]] = [
        ("answer for unknown values", old.unknown, new.unknown, word),
        ("cutoff", old.outcome.cutoff, new.outcome.cutoff, percent),
        ("positive class", old.outcome.positive, new.outcome.positive, word),
        ("budget", old.task.budget, new.task.budget, str),
        ("required precision", old.task.precision, new.task.precision, percent),
        ("list of bands", old.task.bands or None, new.task.bands or None, describe_bands),
    ]
    sentences = []
    for name, was, now, spell in settings:
        if was != now:
            was, now = ("not set" if value is None else spell(value) for value in (was, now))
            sentences.append(f"The {name} was {was}, and is now {now}.")
    return sentences


def changed_readings(difference: Difference) -> list[str]:
    return [_reading(change) for change in difference.read_differently]


def _reading(change: ReadingChange) -> str:
    name = quoted(change.column)
    if change.field == "kind":
        return f"{name} was {change.old} and is now {change.new}."
    if change.field == "missing":
        return f"{name} had the missing markers [{some(change.old)}], and now [{some(change.new)}]."
    was, now = (quoted(text) if text else "none" for text in (change.old, change.new))
    return f"The {SPELLINGS[change.field]} of {name} was {was}, and is now {now}."


def moves_to_fallback(difference: Difference) -> list[str]:
    subject = "Some rows move"
    if impact := difference.impact:
        rows = sum(f.rows for f in impact.flows if falls_back(f.old, f.new, difference.new))
        if not rows:
            return []
        subject = f"{plural(rows, 'row')} {'moves' if rows == 1 else 'move'}"
    moves = first_few([f"{old} to {new}" for old, new in difference.to_fallback], MOST_NAMED)
    return [f"{subject} from a rule to a fallback: {moves}."] if moves else []


def other_notes(difference: Difference) -> list[str]:
    old, new, notes = difference.old, difference.new, []
    if difference.changed_weight:
        column, share = difference.changed_weight
        notes.append(f"The rows that change hold {percent(share)} of the weight, {quoted(column)}.")
    unchanged = f"keep their {answer_noun(difference)}"
    for ids, what in (
        (difference.renumbered, "a different rule id"),
        (difference.reweighted, "different probabilities"),
    ):
        if ids:
            more = f" and {len(ids) - MOST_NAMED:,} more" if ids[MOST_NAMED:] else ""
            notes.append(
                f"Some rows of {', '.join(ids[:MOST_NAMED])}{more} {unchanged} but get {what}."
            )
    was, now = old.fallbacks[-1].then, new.fallbacks[-1].then
    if isinstance(was, str) != isinstance(now, str):
        change = "text to numbers" if isinstance(was, str) else "numbers to text"
        notes.append(f"The answers changed from {change}, such as {quoted(now)}.")
    was, now = old.outcome.target, new.outcome.target
    if was != now:
        notes.append(f"The target was {quoted(was)} and is now {quoted(now)}.")
    return notes


def ups_and_downs(difference: Difference) -> list[str]:
    """Say how far the answers move, if they are quantities and were counted on a table."""
    flows = difference.impact.flows if difference.impact else []
    if (
        not flows
        or difference.new.outcome.classes
        or any(isinstance(f.old.then, str) for f in flows)
    ):
        return []
    shifts = [(float(flow.new.then) - float(flow.old.then), flow.rows) for flow in flows]
    sentences = []
    for way, sign in (("up", 1), ("down", -1)):
        moves = [(abs(shift), rows) for shift, rows in shifts if sign * shift > 0 and rows]
        if not (moved := sum(rows for _, rows in moves)):
            sentences.append(f"No row goes {way}.")
            continue
        mean, most = sum(distance * rows for distance, rows in moves) / moved, max(moves)[0]
        by = f"by {amount(mean, 3)} on average and {amount(most, 3)} at most"
        sentences.append(f"{plural(moved, 'row')} {'goes' if moved == 1 else 'go'} {way}, {by}.")
    return sentences


def swap_table(impact: Impact | None, spell: Callable[[Any], str] = word) -> Table:
    """List the swap sets: the rows that go from one answer to another, with their outcomes."""
    flows, outcome = (impact.flows, impact.outcome) if impact else ([], None)
    swaps: dict[tuple[str, str], list[Flow]] = defaultdict(list)
    for flow in flows:
        if (was := word(flow.old.then)) != (now := word(flow.new.then)):
            swaps[was, now].append(flow)
    sizes = {answers: sum(flow.rows for flow in swaps[answers]) for answers in sorted(swaps)}
    order = list(sizes)
    if all(isinstance(rule.then, float) for flow in flows for rule in (flow.old, flow.new)):
        order.sort(key=lambda answers: -sizes[answers])  # quantities have many, so largest first
    head, rows = ["Was", "Now", "Rows"], []
    if outcome:
        head += [f"Actually {word(label)}" for label in outcome.classes] or ["Actual mean"]
    has_unknown = any(flow.statistics and flow.statistics.unlabelled for flow in flows)
    if has_unknown:
        head.append("Outcome unknown")
    for answers in order:
        swap = swaps[answers]
        cells = [spell(swap[0].old.then), spell(swap[0].new.then), f"{sizes[answers]:,}"]
        if outcome:
            actual = total(flow.statistics for flow in swap if flow.statistics)
            if outcome.classes:
                cells += [f"{count:,}" for count in outcome.counts(actual)]
            else:
                cells.append(amount(outcome.level(actual) if actual.rows else None))
            if has_unknown:
                cells.append(f"{actual.unlabelled:,}")
        rows.append(cells)
    return Table(head, rows, left=(0, 1))


def by_verdict(changes: list[RuleChange]) -> list[RuleChange]:
    return sorted(changes, key=lambda change: list(Verdict).index(change.verdict))
