"""Bring approved rules up to date with new rows, and change no more than those demand."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from rulegen.errors import note, quietly
from rulegen.learner.algorithms import ALGORITHMS
from rulegen.learner.dataset import Dataset
from rulegen.learner.induction import learn, with_seen
from rulegen.model.columns import Label
from rulegen.model.directions import reversals
from rulegen.model.outcomes.base import Evidence
from rulegen.model.rules import DecisionList, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.model.tree import Node, NodeSpec
from rulegen.options import LearnOptions
from rulegen.report.changes import refresh_text
from rulegen.revise.regrow import UNDECIDED, regrown_list, regrown_tree
from rulegen.revise.unknown import on_unknown
from rulegen.rulefile.evidence import write_evidence
from rulegen.scoring.recount import counted

# Two sibling rules no longer differ where chance would part them so far this often, and one of
# them has moved as chance would this seldom.
ALIKE, MOVED = 0.2, 0.01
SHAPING = ("algorithm", "simplify", "max_depth", "min_leaf", "min_gain", "max_rules")


def refresh(old: RuleSet, dataset: Dataset) -> tuple[RuleSet, str]:
    """`old` has the dataset's outcome. Gives the new rules, and a report on each."""
    now, numbers = counted(old, dataset.tally), count(old.last_id + 1)
    pairs = [(a.evidence, b.evidence) for a, b in zip(old.all_rules, now.all_rules) if a.evidence]
    if pairs and not old.provenance.recounted and all(_same(old, *pair) for pair in pairs):
        return now, refresh_text(old, now, now)  # these are the rows that it was learned from

    recorded = {key: old.provenance.options.get(key) for key in SHAPING}
    if recorded["algorithm"] not in ALGORITHMS:
        recorded["algorithm"] = None
    options = LearnOptions.of(recorded)
    new = _decided(_restructured(now, dataset, options, numbers), now, dataset, numbers)
    if new.tree:
        new = _merged(new, old, numbers)
    if any(reversals(new)) and not any(rule.edited for rule in old.all_rules):
        note("The old rules break a direction on these rows, so they are learned again.")
        new = _decided(_afresh(now, dataset, options, numbers), now, dataset, numbers)
    for reversal in reversals(new):
        note(f"On these rows, {reversal}")

    new = with_seen(new, dataset, dataset.source(True))
    if (unknown := new.unknown) is not None:
        guards = tuple(rule for rule in now.rules if rule.is_fallback)
        new = (
            new if new.tree else replace(new, body=DecisionList(guards + new.rules, new.fallbacks))
        )
        new = counted(on_unknown(new, unknown, numbers), dataset.tally)
    provenance = replace(old.provenance, recounted=False, last_id=max(old.last_id, new.last_id))
    return replace(new, provenance=provenance), refresh_text(old, now, new)


def _same(rule_set: RuleSet, then: Evidence, now: Evidence | None) -> bool:
    """As a rule file holds them."""
    return write_evidence(then, rule_set.outcome) == write_evidence(now, rule_set.outcome)


def _restructured(
    now: RuleSet, dataset: Dataset, options: LearnOptions, numbers: Iterator[int]
) -> RuleSet:
    with quietly():
        if tree := now.tree:
            rest = dataset.without(now, len(tree.added)) if tree.added else dataset
            return now.with_tree(regrown_tree(tree, rest, options), tree.added, numbers)
        rules = [rule for rule in now.rules if not rule.is_fallback]
        rules = regrown_list([*rules, now.fallbacks[-1]], dataset, replace(options, simplify=True))
    named = tuple(rule if rule.id else replace(rule, id=f"R{next(numbers)}") for rule in rules[:-1])
    return replace(now, body=DecisionList(named, now.fallbacks))


def _afresh(
    now: RuleSet, dataset: Dataset, options: LearnOptions, numbers: Iterator[int]
) -> RuleSet:
    with quietly():
        fresh = learn(dataset, options)
    if fresh.tree:
        return now.with_tree(
            [NodeSpec(n.depth, n.test, UNDECIDED, None) for n in fresh.tree.nodes], (), numbers
        )
    rules = tuple(Rule(f"R{next(numbers)}", rule.when, UNDECIDED, None) for rule in fresh.rules)
    return replace(now, body=DecisionList(rules, (replace(now.fallbacks[-1], then=UNDECIDED),)))


def _decided(draft: RuleSet, now: RuleSet, dataset: Dataset, numbers: Iterator[int]) -> RuleSet:
    """Counted, and with each rule's answer: the old one, unless the rows refute it."""
    draft = counted(draft, dataset.tally)
    outcome, whole = draft.outcome, draft.whole
    # A new rule that says just what a replaced one said is that rule.
    kept = {rule.id for rule in draft.rules}
    gone = {frozenset(rule.when): rule for rule in now.rules if rule.id not in kept}

    def answer(then: Label, evidence: Evidence | None, rule: Rule | None) -> Label:
        assert evidence and whole
        if rule and rule.edited:
            return then
        if then == UNDECIDED or outcome.refutes(then, evidence, whole):
            return outcome.answer(evidence if evidence.rows else whole, whole)
        return then

    def decided(rule: Rule) -> Rule:
        then, before = answer(rule.then, rule.evidence, rule), gone.get(frozenset(rule.when))
        return replace(
            before if before and before.then == then else rule, then=then, evidence=rule.evidence
        )

    if not (tree := draft.tree):
        guard = draft.unknown is not None and not draft.ends_in_default
        fallbacks = draft.fallbacks if guard else tuple(map(decided, draft.fallbacks))
        return replace(draft, body=DecisionList(tuple(map(decided, draft.rules)), fallbacks))
    specs = []
    for node in tree.nodes:
        rule = None if node.children else decided(node.rule)
        then = rule.then if rule else answer(node.then, node.evidence, node.rule)
        specs.append(node.spec._replace(then=then, rule=rule))
    return draft.with_tree(specs, tree.added, numbers)


def _merged(new: RuleSet, old: RuleSet, numbers: Iterator[int]) -> RuleSet:
    """Two sibling rules become one where one has moved, and they no longer differ."""
    assert new.tree and new.whole
    outcome, whole, before = new.outcome, new.whole, {rule.id: rule for rule in old.rules}

    def chance(first: Evidence, second: Evidence, then: Label) -> float:
        return outcome.chance(then, first, second) if first.rows and second.rows else 1.0

    def no_longer_differ(node: Node) -> bool:
        rules = [child.rule for child in node.children if not child.children]
        kept = [rule for rule in rules if rule.id in before and not rule.edited and rule.evidence]
        if len(kept) != 2 or len(node.children) != 2 or (not node.depth and new.constraints.first):
            return False
        first, second = (rule.evidence for rule in kept if rule.evidence)
        if not (first.rows and second.rows) or (outcome.classes and kept[0].then != kept[1].then):
            return False
        then = [(before[r.id].evidence, r.evidence, r.then) for r in kept]
        moved = any(was and now and chance(was, now, label) < MOVED for was, now, label in then)
        return moved and chance(first, second, kept[0].then) > ALIKE

    specs, skipped = [], set()
    for node in new.tree.nodes:
        if node.evidence and no_longer_differ(node):
            skipped |= {id(child) for child in node.children}
            specs.append(node.spec._replace(then=outcome.answer(node.evidence, whole)))
        elif id(node) not in skipped:
            specs.append(node.spec)
    return new.with_tree(specs, new.tree.added, numbers)
