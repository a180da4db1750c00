"""Read a rule file's stored tree. The rules are the authority, so it counts only if they agree."""

from contextlib import suppress
from dataclasses import replace

from rulegen.errors import RulegenError, note
from rulegen.model.analysis.pieces import changed_regions
from rulegen.model.outcomes.base import total
from rulegen.model.predicates.regions import Region
from rulegen.model.rules.rule import DecisionList, Rule
from rulegen.model.rules.tree import NodeSpec, build_tree, is_partition
from rulegen.model.ruleset import RuleSet
from rulegen.rulefile.items import Item
from rulegen.rulefile.statistics import read_statistics
from rulegen.rulefile.values import read_answer, read_any_answer, read_condition, read_when


def _specs(item: Item, saved: RuleSet) -> list[NodeSpec]:
    """None at all, unless they make a tree. The saved rules are lent to their nodes."""
    specs: list[NodeSpec] = []
    depth = -1
    for part in item.each():
        before, depth = depth, part.get("depth").of(int)
        if not min(before + 1, 1) <= depth <= before + 1:
            part.fail('this depth does not follow from the node before. Remove "tree".')
        test = read_condition(part.get("test"), saved.column) if depth else None
        then = read_answer(part.get("then"), saved.outcome, saved.unknown)
        evidence, steered = (
            read_statistics(part, saved.outcome),
            part.get("steered", False).of(bool),
        )
        specs.append(NodeSpec(depth, test, then, evidence, steered=steered))
    if not (specs and is_partition(specs)):
        return []
    leaves, fallbacks = (
        iter(saved.rules[len(saved.body.added) :]),
        {f.when: f for f in saved.fallbacks},
    )
    return [
        spec._replace(
            rule=None if n.children else next(leaves, None), fallback=fallbacks.get(n.when)
        )
        for spec, n in zip(specs, build_tree(specs, saved.column).nodes)
    ]


def with_stored_tree(item: Item, saved: RuleSet) -> RuleSet:
    """Or else as a list, whose fallbacks count the rows that they answer, not their nodes'."""
    specs = _specs(item, saved)
    if specs and (saved.known_whole or all(spec.evidence for spec in specs)):
        rebuilt = saved.with_tree(specs, saved.body.added)
        # With an answer for unknown values, which may just have been typed in, there is only one.
        same_fallbacks = rebuilt.fallbacks == saved.fallbacks or saved.unknown is not None
        if rebuilt.rules == saved.rules and same_fallbacks:
            return rebuilt
    if item.value:
        note(f"{item.where} does not agree with the rules, and was dropped.")
    own, root = [rule.evidence for rule in saved.rules], saved.fallbacks[-1].evidence
    if saved.body.added or not (root and own and all(own)):
        return saved.without_evidence()
    rest = root - total(filter(None, own))
    evidence = [*own, *[None if rest.rows else root - root] * len(saved.fallbacks)]
    body = DecisionList(saved.rules, saved.fallbacks).with_evidence(evidence)
    return replace(saved, body=body, known_whole=root)


def before_the_edit(item: Item, saved: RuleSet) -> RuleSet | None:
    """Of a file that was edited by hand, if it has its tree."""
    with suppress(RulegenError):  # the edit may have removed a column or class that it names
        if specs := _specs(item, saved):
            bare = [spec._replace(rule=None, fallback=None) for spec in specs]
            tree = build_tree(bare, saved.column, True, saved.unknown)
            return replace(saved, body=replace(tree, added=saved.body.added))
    return None


def read_removed(top: Item, saved: RuleSet) -> tuple[Rule, ...]:
    with suppress(RulegenError):  # a later edit may have removed a column that they name
        return tuple(
            Rule(
                "",
                read_when(own.get("when"), saved.column),
                read_any_answer(own.get("then"), saved.outcome),
                None,
            )
            for own in top.get("removed", []).each()
        )
    return ()


def edited_by_hand(saved: RuleSet, before: RuleSet | None) -> RuleSet:
    """A list without figures. Where nothing shows what changed, all its answers are a person's."""
    known = {(frozenset(rule.when), rule.then) for rule in before.all_rules} if before else set()
    counted = any(rule.evidence for rule in saved.all_rules)

    def marked(rule: Rule) -> Rule:
        as_it_was = (
            (frozenset(rule.when), rule.then) in known if before else rule.evidence or not counted
        )
        return rule if as_it_was or saved.refers(rule) else replace(rule, by_hand=True)

    everywhere = Region(())
    decided = changed_regions(before, saved, everywhere) if before else [everywhere]
    now = {(frozenset(rule.when), rule.then) for rule in saved.rules}
    gone = (r for r in (before.rules if before else ()) if (frozenset(r.when), r.then) not in now)
    return replace(
        saved.revised(marked),
        removed=(*saved.removed, *(Rule("", rule.when, rule.then, None) for rule in gone)),
        provenance=saved.provenance._replace(by_hand=True),
        decided=tuple(dict.fromkeys((*saved.decided, *decided))),
    ).without_evidence()
