"""Read a rule file's stored tree. The rules are the authority, so it counts only if they agree."""

from contextlib import suppress
from dataclasses import replace

from rulegen.errors import RulegenError, note
from rulegen.model.rules import ADDED, DecisionList, Leaves, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.model.tree import NodeSpec, build_tree, is_partition
from rulegen.rulefile.evidence import read_evidence
from rulegen.rulefile.items import Item
from rulegen.rulefile.values import read_answer, read_condition

BY_HAND = "changed by hand"


def _specs(item: Item, saved: RuleSet) -> list[NodeSpec]:
    """None at all, unless they make a tree."""
    specs: list[NodeSpec] = []
    depth = -1
    for part in item.each():
        before, depth = depth, part.get("depth").of(int)
        if not min(before + 1, 1) <= depth <= before + 1:
            part.fail('this depth does not follow from the node before. Remove "tree".')
        test = read_condition(part.get("test"), saved.column) if depth else None
        then = read_answer(part.get("then"), saved.outcome, saved.unknown)
        specs.append(NodeSpec(depth, test, then, read_evidence(part, saved.outcome)))
    return specs if is_partition(specs) else []


def with_stored_tree(item: Item, saved: RuleSet) -> RuleSet:
    specs = _specs(item, saved)
    added = [rule for rule in saved.rules if rule.edited.startswith(ADDED)]
    if specs and (saved.known_whole or all(spec.evidence for spec in specs)):
        bare = build_tree(specs, saved.column, bool(saved.constraints.directions), saved.unknown)
        own = zip((*bare.rules, *bare.fallbacks), saved.all_rules[len(added) :])
        lender = {rule.id: other for rule, other in own}
        named = [
            spec._replace(
                rule=lender.get(spec.rule.id) if spec.rule else None,
                fallback=lender.get(spec.fallback.id) if spec.fallback else None,
            )
            for spec in (node.spec for node in bare.nodes)
        ]
        rebuilt = saved.with_tree(named, added)
        if (rebuilt.rules, rebuilt.fallbacks) == (saved.rules, saved.fallbacks):
            return replace(saved, body=rebuilt.body)
    if item.value:
        note(f"{item.where} does not agree with the rules, and was dropped.")
    return (
        saved.without_evidence()
        if added
        else replace(saved, body=Leaves(saved.rules, saved.fallbacks))
    )


def edited_by_hand(item: Item, saved: RuleSet) -> RuleSet:
    """A list without figures, in which the rules that the stored tree does not have say so."""
    before: tuple[Rule, ...] = ()
    with suppress(RulegenError):  # the edit may have removed a column or class that it names
        if specs := _specs(item, saved):
            tree = build_tree(specs, saved.column, True)
            before = (*tree.rules, *tree.fallbacks)
    known = {(frozenset(rule.when), rule.then) for rule in before}

    def marked(rule: Rule) -> Rule:
        as_it_was = (frozenset(rule.when), rule.then) in known if before else rule.evidence
        guard = rule.is_fallback and saved.unknown is not None
        return rule if as_it_was or guard or rule.edited else replace(rule, edited=BY_HAND)

    body = DecisionList(tuple(map(marked, saved.rules)), tuple(map(marked, saved.fallbacks)))
    if not before and not any(rule.evidence for rule in saved.all_rules):
        body = DecisionList(saved.rules, saved.fallbacks)  # nothing shows which ones changed
    covered = tuple(rule.when for rule in before if not rule.is_fallback)
    options = {**saved.provenance.options, "edited_by_hand": True}
    provenance = replace(saved.provenance, options=options, edited=True, before_edit=covered)
    return replace(saved, body=body, provenance=provenance).without_evidence()
