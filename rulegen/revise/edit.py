"""A person's changes to approved rules. They apply together, or an error leaves all as it was."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rulegen.errors import RulegenError, note, option_error, quoted, some
from rulegen.formats.raw import RawTable
from rulegen.interface import option_name
from rulegen.learner.counting import counted
from rulegen.learner.seen import with_seen, without_personal_cells
from rulegen.model.analysis.directions import new_reversal
from rulegen.model.analysis.pieces import changed_regions
from rulegen.model.columns.column import Label, show
from rulegen.model.history.edits import (
    Add,
    Answer,
    Drop,
    Edit,
    Grow,
    Merge,
    Move,
    Name,
    Note,
    Settings,
    Split,
)
from rulegen.model.history.events import AnswerGiven, RowsDecided, RuleDropped, ThresholdMoved
from rulegen.model.history.log import Reason
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.regions import Region
from rulegen.model.predicates.thresholds import as_strict, just_below
from rulegen.model.rules.rule import DecisionList, Role, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.model.unknown import on_unknown, without_unused_guards
from rulegen.options import EditOptions, ReadOptions
from rulegen.revise import steering
from rulegen.revise.record import Record
from rulegen.revise.recount import changes_between, note_figures, recounted, with_new_classes
from rulegen.revise.requests import read_edits
from rulegen.revise.rows import NewRows, in_memory, present, values_in_texts, with_columns_of

REASONS: dict[type[Edit], Reason] = {
    Move: Reason.EDITED,
    Answer: Reason.EDITED,
    Add: Reason.ADDED,
    Drop: Reason.DROPPED,
    Split: Reason.SPLIT,
    Grow: Reason.GROWN,
    Merge: Reason.MERGED,
    Name: Reason.LABELLED,
    Note: Reason.LABELLED,
}


def edit(old: RuleSet, options: EditOptions, raw: RawTable | None, reading: ReadOptions) -> RuleSet:
    """Parse the edits, read the columns that they need from any table, and apply them."""
    texts = [*options.add, *options.split]
    wider = old if raw is None else with_columns_of(old, raw, reading, texts)
    values = [] if raw is None else values_in_texts(wider, raw, reading, options.add)
    wider, edits, settings = read_edits(wider, options, values)
    named = [test.column for edit in edits if isinstance(edit, Add) for test in edit.when]
    named += (edit.column for edit in edits if isinstance(edit, Split))
    needed = {*old.column, *named, *(n for name in named for n in wider.column[name].sources)}
    old = replace(wider, columns=tuple(c for c in wider.columns if c.name in needed))
    learns = any(isinstance(edit, Split | Grow) for edit in edits)
    if raw is None:
        if learns:
            raise RulegenError(
                f"{option_name('split')} and {option_name('grow')} learn from rows. Add"
                f" {option_name('data', placeholder='TABLE')}.",
                "data",
            )
        return apply(old, edits, settings, None)
    columns = [*old.used, *(old.column[name] for name in named)]
    if learns:  # in the table's order, so that ties fall as they do in `gains`
        usable = present(old, raw.names, raw.name)
        columns = [*usable, *(c for c in columns if c.name not in {u.name for u in usable})]
    chooses_answers = settings.cutoff is not None or any(isinstance(e, Merge) for e in edits)
    rows = in_memory(old, raw, reading, columns, needs_outcomes=learns or chooses_answers)
    return apply(with_new_classes(old, rows), edits, settings, rows)


def apply(old: RuleSet, edits: Sequence[Edit], settings: Settings, rows: NewRows | None) -> RuleSet:
    """With `rows` the result is counted afresh. Without, it keeps the counts that still hold."""
    new = replace(old, history=replace(old.history, baseline=old.baseline))
    record = Record(old)
    if settings.on_unknown is not None:
        new = with_seen(new, rows.dataset, [c for c in new.used if not c.seen]) if rows else new
        new = record.step(on_unknown(new, settings.on_unknown), Reason.UNKNOWN)
    for edit in edits:
        new = record.step(_applied(new, edit, rows), REASONS[type(edit)])
    for rule_id in (old.find(edit.rule, "answer").id for edit in edits if isinstance(edit, Answer)):
        if rule_id not in {rule.id for rule in new.all_rules}:
            raise option_error(
                "answer",
                f"the same edit removes {rule_id}, so its new answer would be lost. Make that edit"
                " first, and then give the answer to the rules that replace it.",
            )
    new = record.step(_dropping_unused_guards(new), Reason.DROPPED).with_actions()
    if settings.cutoff is not None:
        new = _with_cutoff(counted(new, rows.dataset) if rows else new, settings.cutoff)
        record.step(new, Reason.CUTOFF)
    if broken := new_reversal(old, new):
        raise RulegenError(
            f"After this edit, {broken} Change the edit, or learn again without that direction."
        )
    if rows:
        new = without_personal_cells(recounted(new, rows), rows.dataset)
        note_figures(new, rows)
    new = new.marked_if_changed(old)
    changes = record.explaining(changes_between(old, new, rows))
    return replace(new, history=replace(new.history, changes=changes))


def _applied(rule_set: RuleSet, edit: Edit, rows: NewRows | None) -> RuleSet:
    match edit:
        case Move():
            return _move(rule_set, edit)
        case Answer(rule_id, then):
            return _answer(rule_set, rule_set.find(rule_id, "answer"), then)
        case Add(when, then, place):
            return rule_set.with_rule(Rule("", when, then, Role.ADDED), place)
        case Drop(rule_id):
            return _drop(rule_set, rule_set.find(rule_id, "drop"))
        case Merge(ids):
            return steering.merge(rule_set, ids)
        case Split() | Grow():
            assert rows
            return steering.branch(recounted(rule_set, rows), edit, rows)
        case Name(rule_id, text):
            return _replaced(rule_set, replace(rule_set.find(rule_id, "name"), name=text))
        case Note(rule_id, text):
            return _replaced(rule_set, replace(rule_set.find(rule_id, "note"), note=text))


def _dropping_unused_guards(rule_set: RuleSet) -> RuleSet:
    """Drop the guards that are no longer needed, with a note for each."""
    new = without_unused_guards(rule_set)
    kept = {rule.id for rule in new.rules}
    for guard in (rule for rule in rule_set.rules if rule.id not in kept):
        columns = some([test.column for test in guard.when])
        note(f"No rule tests {columns} any more, so its guard {guard.id} is dropped.")
    return new


def _replaced(rule_set: RuleSet, new: Rule) -> RuleSet:
    return rule_set.revised(lambda rule: new if rule.id == new.id else rule)


def _drop(rule_set: RuleSet, rule: Rule) -> RuleSet:
    if rule.is_fallback:
        raise option_error("drop", f"{rule.id} is needed, so that every row gets an answer.")
    if tree := rule_set.tree:
        if rule not in tree.added:
            instead = f"{option_name('merge')} or {option_name('answer')}"
            raise option_error("drop", f"{rule.id} is a leaf of the tree. Use {instead}.")
        kept = tuple(other for other in tree.added if other is not rule)
        return rule_set.with_body(replace(tree, added=kept))
    kept = tuple(other for other in rule_set.rules if other is not rule)
    new = rule_set.with_body(DecisionList(kept, rule_set.fallbacks))
    if rule.role is not Role.ADDED or rule_set.history.origin(rule):
        new = new.logged(RuleDropped(rule.id))
    if all(map(new.history.locks_answer, new.all_rules)):
        return new
    # Without this record, a refresh would put the rule back.
    return new.logged(*map(RowsDecided, changed_regions(rule_set, new, Region(rule.when))))


def _answer(rule_set: RuleSet, rule: Rule, then: Label) -> RuleSet:
    if rule_set.refers(rule):
        instead = option_name("on_unknown")
        raise option_error(
            "answer", f"{rule.id} gives the answer for unknown values. Use {instead}."
        )
    if rule.is_fallback and len(rule_set.body.nodes) == 1:
        raise option_error("answer", f"no row can reach {rule.id}. Change the rule above it.")
    if then == rule.then and rule_set.history.overruled(rule) is not None:
        return rule_set  # a person has given it this answer already
    return _replaced(rule_set, replace(rule, then=then)).logged(AnswerGiven(rule.id, rule.then))


def _move(rule_set: RuleSet, move: Move) -> RuleSet:
    """Move the threshold wherever it stands, so that no gap opens between rules."""
    name, (old, new) = move.column, _stored_ends(rule_set, move)

    def moved(test: Condition) -> Condition:
        if test.column != name:
            return test
        above, up_to = (new if end == old else end for end in (test.above, test.up_to))
        if above is not None and up_to is not None and above >= up_to:
            raise option_error(
                "move",
                f"{show(move.new)} reaches the next threshold of {quoted(name)},"
                f" {show(up_to if above == new else above)}. Choose a value before that threshold,"
                " or move that threshold first.",
            )
        return replace(test, above=above, up_to=up_to)

    after = rule_set.revised(
        lambda rule: replace(rule, when=tuple(map(moved, rule.when))),
        lambda node: node.spec._replace(test=node.test and moved(node.test)),
    )
    affected = (rule for rule in rule_set.all_rules if tuple(map(moved, rule.when)) != rule.when)
    between = Condition(name, above=min(old, new), up_to=max(old, new))
    return after.logged(
        *(ThresholdMoved(rule.id, move) for rule in affected),
        *map(RowsDecided, changed_regions(rule_set, after, Region((between,)))),
    )


def _stored_ends(rule_set: RuleSet, move: Move) -> tuple[Any, Any]:
    """The old and new threshold as conditions store them, where `< 18` is just below 18."""
    tests = rule_set.tests.get(move.column, ())
    bounds = sorted({end for test in tests for end in (test.above, test.up_to) if end is not None})
    if move.old in bounds:
        return move.old, move.new
    if move.old in map(as_strict, bounds):
        return just_below(move.old), just_below(move.new)
    listed = [show(end if (strict := as_strict(end)) is None else strict) for end in bounds]
    raise option_error(
        "move",
        f"{quoted(move.column)} has no threshold {show(move.old)}."
        f" It has: {', '.join(listed) or 'none'}.",
    )


def _with_cutoff(rule_set: RuleSet, cutoff: float) -> RuleSet:
    outcome, whole = rule_set.task.with_cutoff(rule_set.outcome, cutoff), rule_set.whole
    if not (whole and rule_set.answered):
        raise RulegenError(
            f"{option_name('cutoff')} needs every rule's rate, and some are unknown. Add"
            f" {option_name('data', placeholder='TABLE')}.",
            "cutoff",
        )
    rule_set = replace(rule_set, outcome=outcome)
    return rule_set.answering(lambda then, rows, ids: outcome.answer(rows, whole))
