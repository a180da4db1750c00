"""From a dataset to a rule set: screen the columns, grow, prune, and give each rule its answer."""

from dataclasses import replace

from rulegen.errors import RulegenError, quoted
from rulegen.learner.algorithms import find_algorithm
from rulegen.learner.dataset import Dataset
from rulegen.learner.histograms import HistogramSource
from rulegen.learner.lists.distillation import simplify
from rulegen.learner.lists.search import Line
from rulegen.learner.lists.segments import ranked_segments
from rulegen.learner.nodes import GrowingNode, leaves_of, preorder
from rulegen.learner.objectives import ClassObjective
from rulegen.learner.screening import point_out_leak, without_ids
from rulegen.learner.trees.auto import HANDFUL
from rulegen.learner.trees.bounds import cut_reversals
from rulegen.learner.trees.pruning import collapse, prune
from rulegen.learner.trees.rounding import round_thresholds
from rulegen.model.columns import Seen
from rulegen.model.outcomes.base import Answered, Evidence, Outcome, total
from rulegen.model.rules import DecisionList, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.model.tree import NodeSpec, build_tree
from rulegen.model.words import is_long
from rulegen.options import LearnOptions


def screen(dataset: Dataset, options: LearnOptions) -> Dataset:
    """What is decided once for a whole table, even where it is then cut into folds."""
    return without_ids(dataset, leave_out=find_algorithm(options.algorithm).screens)


def learn(dataset: Dataset, options: LearnOptions) -> RuleSet:
    algorithm = find_algorithm(options.algorithm)
    source = dataset.source(algorithm.binned)
    objective = source.objective
    options = options.for_table(int(objective.rows(objective.whole)))
    if algorithm.screens:
        point_out_leak(source)
    root = algorithm.grow(source, options)
    if source.constraints.first is not None and not root.splits:
        raise RulegenError(
            f"--split-first: {quoted(source.constraints.first)} cannot split these rows. It needs"
            " two values with enough rows each, in the order that any direction asks for."
        )
    whole_numbers = {p.column.name for p in dataset.profiles if p.span is not None}

    if options.simplify and isinstance(objective, ClassObjective) and not objective.segments:
        lines = simplify(dataset.sample(), root, objective, options, whole_numbers)
        return with_seen(_as_list(lines, dataset, objective.outcome), dataset, source)
    if segment_cost := objective.segment_cost():
        prune(root, segment_cost, options.max_rules)
    else:
        algorithm.prune(root, source, dataset, options)
    if algorithm.rounds or options.simplify:
        min_rows = options.min_leaf or max(objective.min_rows, HANDFUL)
        round_thresholds(root, source, whole_numbers, min_rows)
        collapse(root, objective)
    rule_set = _as_tree(root, dataset, source)
    if options.simplify:
        rule_set = _as_list(
            ranked_segments(dataset, rule_set, source.constraints), dataset, objective.outcome
        )
    return with_seen(rule_set, dataset, source)


def with_seen(rule_set: RuleSet, dataset: Dataset, source: HistogramSource) -> RuleSet:
    """With the constraints, and what training had in the columns where the rules do not show it."""
    rows, columns = int(source.objective.rows(source.objective.whole)), dict(rule_set.column)
    for profile, bins in zip(dataset.profiles, source.bins):
        column, tests = columns[profile.column.name], rule_set.tests.get(profile.column.name, ())
        values = tuple(sorted(bins.low.tolist())) if column.kind == "nominal" else ()
        if tests and (rule_set.body.ordered or any(is_long(test, values) for test in tests)):
            before = column.seen or Seen((), False)
            seen = Seen(
                tuple(sorted({*values, *before.values})), before.blanks or profile.present < rows
            )
            columns[column.name] = replace(column, seen=seen)
    return replace(rule_set, columns=tuple(columns.values()), constraints=source.constraints)


def _as_tree(root: GrowingNode, dataset: Dataset, source: HistogramSource) -> RuleSet:
    nodes, outcome, constraints = list(preorder(root)), source.objective.outcome, source.constraints
    columns = {profile.column.name: profile.column for profile in dataset.profiles}

    def rule_set(answered: Answered) -> RuleSet:
        specs = [NodeSpec(node.depth, node.test, *own) for node, own in zip(nodes, answered)]
        tree = build_tree(specs, columns, every_fallback=bool(constraints.directions))
        return RuleSet(outcome, tuple(columns.values()), tree)

    if outcome.classes and not outcome.weight:  # rows were counted, so the sums are exact
        evidence = {node: outcome.evidence(node.sums.tolist()) for node in nodes}
    else:
        tallied = dataset.tally(rule_set([("", Evidence(0, ()))] * len(nodes)))
        evidence = dict(zip(reversed(leaves_of(root)), tallied))
        for node in reversed(nodes):
            if node.children:
                evidence[node] = total(evidence[child] for child in node.children)
    if constraints.directions:
        cut_reversals(
            root, {node: outcome.level(own) for node, own in evidence.items()}, constraints
        )
        nodes = list(preorder(root))
    return rule_set([(outcome.answer(evidence[n], evidence[root]), evidence[n]) for n in nodes])


def _as_list(lines: list[Line], dataset: Dataset, outcome: Outcome) -> RuleSet:
    """Each rule answers for the rows that reach it in the whole table, if any do."""
    columns = tuple(profile.column for profile in dataset.profiles)
    unanswered = _numbered([Rule("", when, "", None) for when in lines])
    reached = dataset.tally(RuleSet(outcome, columns, unanswered))
    whole = total(reached)
    rules = [
        Rule("", when, outcome.answer(evidence, whole), evidence)
        for when, evidence in zip(lines, reached)
        if evidence.rows
    ]
    return RuleSet(outcome, columns, _numbered(rules))


def _numbered(rules: list[Rule]) -> DecisionList:
    """The last becomes the default."""
    numbered = tuple(replace(rule, id=f"R{n}") for n, rule in enumerate(rules[:-1], 1))
    return DecisionList(numbered, (replace(rules[-1], id="F1", when=()),))
