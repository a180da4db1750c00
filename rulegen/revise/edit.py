"""A person's changes to approved rules. They apply together, or an error leaves all as it was."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rulegen.errors import RulegenError, quoted
from rulegen.formats.raw import Raw
from rulegen.learner.induction import with_seen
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
from rulegen.model.outcomes.base import Statistics
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.regions import Region, Space, When
from rulegen.model.predicates.thresholds import as_strict, just_below
from rulegen.model.rules.rule import DecisionList, Role, Rule
from rulegen.model.rules.tree import Node, NodeSpec
from rulegen.model.ruleset import RuleSet
from rulegen.model.unknown import on_unknown
from rulegen.options import EditOptions, ReadOptions
from rulegen.revise import steering
from rulegen.revise.recount import changes_between, note_figures, recounted, with_new_classes
from rulegen.revise.requests import read_edits
from rulegen.revise.rows import NewRows, in_memory, present, with_columns_of


def edit(old: RuleSet, options: EditOptions, raw: Raw | None, reading: ReadOptions) -> RuleSet:
    named = [*options.add, *options.split]
    wider = old if raw is None else with_columns_of(old, raw, reading, named)
    wider, edits, settings = read_edits(wider, options)
    wanted = [t.column for own in edits if isinstance(own, Add) for t in own.when]
    wanted += (own.column for own in edits if isinstance(own, Split))
    needed = {*old.column, *wanted, *(n for name in wanted for n in wider.column[name].sources)}
    old = replace(wider, columns=tuple(own for own in wider.columns if own.name in needed))
    columns, rows = [*old.used, *map(old.column.__getitem__, wanted)], None
    is_steered = any(isinstance(own, Split | Grow) for own in edits)
    if raw is not None:
        columns += present(old, raw.names, raw.name) if is_steered else []
        rows = in_memory(old, raw, reading, columns)
    elif is_steered:
        raise RulegenError("--split and --grow learn from rows. Add --data TABLE.")
    return apply(with_new_classes(old, rows) if rows else old, edits, settings, rows)


def apply(old: RuleSet, edits: Sequence[Edit], settings: Settings, rows: NewRows | None) -> RuleSet:
    new = replace(old, known_whole=old.whole, kept_baseline=old.baseline)
    if settings.on_unknown is not None:
        new = with_seen(new, rows.dataset, [c for c in new.used if not c.seen]) if rows else new
        new = on_unknown(new, settings.on_unknown)
    for own in edits:
        new = _applied(new, own, rows)
    new = new.with_actions()
    if new.fingerprint != old.fingerprint:
        new = new.revised(lambda rule: replace(rule, reach=None))
        new = replace(new, outlook=new.outlook._replace(precision=None))
    if rows:
        new = recounted(new, rows)
    if settings.cutoff is not None:
        new = _with_cutoff(new, settings.cutoff)
    if broken := new_reversal(old, new):
        raise RulegenError(f"After this edit, {broken} Change the edit, or learn again without it.")
    if rows:
        note_figures(new, rows)
    return replace(new, changes=changes_between(old, new, rows))


def _applied(rule_set: RuleSet, edit: Edit, rows: NewRows | None) -> RuleSet:
    match edit:
        case Move():
            return _move(rule_set, edit)
        case Answer(rule_id, then):
            return _answer(rule_set, rule_set.find(rule_id, "--answer"), then)
        case Add(when, then, place):
            new = rule_set.with_rule(Rule("", when, then, None, Role.ADDED), place)
            return _uncounted(new, new.rules[place], when)
        case Drop(rule_id):
            return _drop(rule_set, rule_set.find(rule_id, "--drop"))
        case Merge(ids):
            return steering.merge(rule_set, ids)
        case Split() | Grow():
            assert rows
            return steering.branch(recounted(rule_set, rows), edit, rows)
        case Name(rule_id, text):
            return _replaced(rule_set, replace(rule_set.find(rule_id, "--name"), name=text))
        case Note(rule_id, text):
            return _replaced(rule_set, replace(rule_set.find(rule_id, "--note"), note=text))


def _drop(rule_set: RuleSet, rule: Rule) -> RuleSet:
    tree = rule_set.tree
    if rule.is_fallback:
        raise RulegenError(f"--drop: {rule.id} is needed, so that every row gets an answer.")
    if tree and rule not in tree.added:
        raise RulegenError(f"--drop: {rule.id} is a leaf of the tree. Use --merge or --answer.")
    is_idle = rule.evidence and not rule.evidence.rows
    new = rule_set if is_idle else _uncounted(rule_set, rule, rule.when)
    if new.tree:
        kept = tuple(own for own in new.tree.added if own.id != rule.id)
        return new.with_body(replace(new.tree, added=kept))
    kept = tuple(own for own in new.rules if own.id != rule.id)
    new = new.with_body(DecisionList(kept, new.fallbacks))
    if all(own.is_decided for own in new.all_rules):
        return new
    decided = changed_regions(rule_set, new, Region(rule.when))  # or a refresh would put it back
    return replace(new, decided=tuple(dict.fromkeys((*new.decided, *decided))))


def _replaced(rule_set: RuleSet, new: Rule) -> RuleSet:
    return rule_set.revised(lambda rule: new if rule.id == new.id else rule)


def _uncounted(rule_set: RuleSet, first: Rule, region: When) -> RuleSet:
    """Without the figures that change where these rows get another rule, from `first` on."""
    ids, space = [rule.id for rule in rule_set.all_rules], Space(rule_set.columns)
    later = set(ids[ids.index(first.id) :])

    def known(own: Rule | Node) -> Statistics | None:
        return own.evidence if space.meet({}, [*own.when, *region]) is None else None

    return rule_set.revised(
        lambda rule: replace(rule, evidence=known(rule)) if rule.id in later else rule,
        lambda node: node.spec._replace(evidence=known(node)),
    )


def _answer(rule_set: RuleSet, rule: Rule, then: Label) -> RuleSet:
    if rule_set.refers(rule):
        raise RulegenError(
            f"--answer: {rule.id} gives the answer for unknown values. Use --on-unknown."
        )
    if rule.is_fallback and rule_set.tree and len(rule_set.tree.nodes) == 1:
        raise RulegenError(f"--answer: no row can reach {rule.id}. Change the rule above it.")
    overruled = rule.then if rule.overruled is None or then != rule.then else rule.overruled
    return _replaced(rule_set, replace(rule, then=then, overruled=overruled))


def _move(rule_set: RuleSet, move: Move) -> RuleSet:
    """Wherever the threshold stands, so that no gap opens."""
    name, (old, new) = move.column, _ends(rule_set, move)

    def moved(test: Condition) -> Condition:
        if test.column != name:
            return test
        above, up_to = (new if end == old else end for end in (test.above, test.up_to))
        if above is not None and up_to is not None and above >= up_to:
            raise RulegenError(
                f"--move: {show(move.new)} reaches the next threshold of {quoted(name)},"
                f" {show(up_to if above == new else above)}."
                " Stop short of it, or move that one first."
            )
        return replace(test, above=above, up_to=up_to)

    def rule_of(rule: Rule) -> Rule:
        if (when := tuple(map(moved, rule.when))) == rule.when:
            return rule
        return replace(rule, when=when, evidence=None, moves=(*rule.moves, move))

    def spec_of(node: Node) -> NodeSpec:
        evidence = node.evidence if tuple(map(moved, node.when)) == node.when else None
        return node.spec._replace(test=node.test and moved(node.test), evidence=evidence)

    after = rule_set.revised(rule_of, spec_of)
    band = Condition(name, above=min(old, new), up_to=max(old, new))
    for rule in rule_set.body.added if rule_set.tree else rule_set.all_rules:
        if rule_of(rule) != rule:
            after = _uncounted(after, rule, [band, *(t for t in rule.when if t.column != name)])
    decided = changed_regions(rule_set, after, Region((band,)))
    return replace(after, decided=tuple(dict.fromkeys((*after.decided, *decided))))


def _ends(rule_set: RuleSet, move: Move) -> tuple[Any, Any]:
    """As the conditions hold them."""
    tests = rule_set.tests.get(move.column, ())
    bounds = sorted({end for test in tests for end in (test.above, test.up_to) if end is not None})
    if move.old in bounds:
        return move.old, move.new
    if move.old in map(as_strict, bounds):  # listed as < or ≥
        return just_below(move.old), just_below(move.new)
    have = ", ".join(
        show(end if as_strict(end) is None else as_strict(end) or 0.0) for end in bounds
    )
    raise RulegenError(
        f"--move: {quoted(move.column)} has no threshold {show(move.old)}."
        f" It has: {have or 'none'}."
    )


def _with_cutoff(rule_set: RuleSet, cutoff: float) -> RuleSet:
    outcome, whole = rule_set.outcome.with_cutoff(cutoff), rule_set.whole
    if not (whole and rule_set.body.answered):
        raise RulegenError(
            "--cutoff needs every rule's rate, and some are unknown. Add --data TABLE."
        )
    rule_set = replace(rule_set, outcome=outcome)
    return rule_set.answering(lambda then, evidence, ids: outcome.answer(evidence, whole))
