"""Read a rule file's stored tree. The rules are the authority, so it counts only if they agree."""

import re
from contextlib import suppress
from dataclasses import replace
from itertools import count

from rulegen.errors import RulegenError, note
from rulegen.model.analysis.pieces import changed_regions
from rulegen.model.history.events import (
    ChangedByHand,
    FileEdited,
    RemovedByHand,
    RowsDecided,
    SplitChosen,
)
from rulegen.model.outcomes.base import total
from rulegen.model.predicates.regions import Region
from rulegen.model.rules.rule import Rule
from rulegen.model.rules.tree import NodeSpec, build_tree, children_of, is_partition, paths_of
from rulegen.model.ruleset import RuleSet
from rulegen.rulefile.items import Item
from rulegen.rulefile.statistics import read_statistics
from rulegen.rulefile.values import read_answer, read_condition


def _specs(tree: Item, saved: RuleSet) -> list[NodeSpec]:
    """The stored nodes, or none at all if they make no tree."""
    specs: list[NodeSpec] = []
    depth = -1
    for item in tree.each():
        before, depth = depth, item.get("depth").of(int)
        if not min(before + 1, 1) <= depth <= before + 1:
            item.fail('this depth does not follow from the node before. Remove "tree".')
        test = read_condition(item.get("test"), saved.column) if depth else None
        then = read_answer(item.get("then"), saved.outcome, saved.unknown)
        specs.append(NodeSpec(depth, test, then))
    return specs if is_partition(specs) else []


def _with_saved_ids(specs: list[NodeSpec], tree: Item, saved: RuleSet) -> list[NodeSpec]:
    """Give each node its stored id, or for a leaf its rule, and the fallback that has its path."""
    children = children_of(specs)
    leaves = iter(saved.rules[len(saved.body.added) :])
    fallbacks = {rule.when: rule for rule in saved.fallbacks}
    ids = [item.get("id", "").of(str) for item in tree.each()]
    inner_ids = [node_id for node_id, branches in zip(ids, children) if branches]
    if len(set(filter(re.compile("N[0-9]{1,10}").fullmatch, inner_ids))) < len(inner_ids):
        ids = [""] * len(ids)  # as in files before version 4, so the nodes are numbered afresh
    return [
        spec._replace(
            id=node_id,
            rule=None if branches else next(leaves, None),
            fallback=fallbacks.get(path),
            shares_fallback=True,
        )
        for spec, branches, path, node_id in zip(specs, children, paths_of(specs, children), ids)
    ]


def with_stored_tree(tree: Item, saved: RuleSet, is_partly_counted: bool) -> RuleSet:
    """Turn rules that were read as a list into the stored tree, if that says the same."""
    specs, added = _specs(tree, saved), saved.body.added
    statistics = [read_statistics(item, saved.outcome) for item in tree.each()]
    if specs and (is_partly_counted or all(statistics)):
        rebuilt = saved.as_uncounted_list().with_tree(_with_saved_ids(specs, tree, saved), added)
        # With an answer for unknown values, which may just have been typed in, there is only one.
        same_fallbacks = rebuilt.fallbacks == saved.fallbacks or saved.unknown is not None
        if rebuilt.rules == saved.rules and same_fallbacks:
            marked = zip(rebuilt.body.nodes, tree.each())
            steered = [node.id for node, item in marked if item.get("steered", False).of(bool)]
            statistics = [*map(saved.statistics, added), *statistics]
            whole = saved.whole if is_partly_counted else None
            return rebuilt.with_statistics(statistics, whole).logged(*map(SplitChosen, steered))
    if tree.value:
        note(f"{tree.where} does not agree with the rules, and was dropped.")
    return _without_tree(saved)


def _without_tree(saved: RuleSet) -> RuleSet:
    """The fallbacks were saved with their nodes' rows, but in a list they count their own."""
    statistics, root = (
        list(map(saved.statistics, saved.rules)),
        saved.statistics(saved.fallbacks[-1]),
    )
    if saved.body.added or not (root and statistics and all(statistics)):
        return saved.as_uncounted_list()
    fallen = root - total(filter(None, statistics))
    statistics += [None if fallen.volume else root - root] * len(saved.fallbacks)
    return saved.with_statistics(statistics, root)


def _before_the_edit(tree: Item, saved: RuleSet) -> RuleSet | None:
    """The rules that the stored tree gives, if the file still has one."""
    with suppress(RulegenError):  # the edit may have removed a column or class that it names
        if specs := _specs(tree, saved):
            body = build_tree(
                specs, saved.column, unknown=saved.unknown, rule_numbers=count(saved.last_id + 1)
            )
            return saved.draft(replace(body, added=saved.body.added))
    return None


def edited_by_hand(tree: Item, saved: RuleSet) -> RuleSet:
    """Log what a person changed in the file, and drop the figures, which no longer hold.

    The stored tree shows what changed. Without one, every answer counts as a person's.
    """

    def meaning(rule: Rule) -> object:
        return frozenset(rule.when), rule.then

    everywhere = Region(())
    if before := _before_the_edit(tree, saved):
        old, new = set(map(meaning, before.all_rules)), set(map(meaning, saved.rules))
        changed = [rule for rule in saved.all_rules if meaning(rule) not in old]
        removed = [rule for rule in before.rules if meaning(rule) not in new]
        decided = changed_regions(before, saved, everywhere)
    else:  # a rule that was typed in has no counts
        uncounted = [rule for rule in saved.all_rules if not saved.statistics(rule)]
        changed, removed, decided = uncounted if saved.counts.statistics else [], [], [everywhere]
    return saved.as_uncounted_list().logged(
        FileEdited(),
        *(ChangedByHand(rule.id) for rule in changed if not saved.refers(rule)),
        *(RemovedByHand(rule.when, rule.then) for rule in removed),
        *map(RowsDecided, decided),
    )
