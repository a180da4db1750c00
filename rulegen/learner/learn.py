"""From a dataset to a rule set: screen the columns, grow, prune, and give each rule its answer."""

from dataclasses import replace

from rulegen.learner.algorithms import find_algorithm
from rulegen.learner.dataset import Dataset
from rulegen.learner.lists import Line
from rulegen.learner.nodes import GrowingNode, leaves_of, preorder
from rulegen.learner.objectives import ClassObjective
from rulegen.learner.prune import prune
from rulegen.learner.screening import point_out_leak, without_ids
from rulegen.learner.simplify import ranked_segments, simplify
from rulegen.model.outcomes import Answered, Evidence, Outcome, total
from rulegen.model.rules import DecisionList, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.model.tree import NodeSpec, build_tree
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

    if options.simplify and not objective.segments:
        assert isinstance(objective, ClassObjective)
        lines = simplify(dataset.sample(), root, objective, options)
        return _as_list(lines, dataset, objective.outcome)
    if segment_cost := objective.segment_cost():
        prune(root, segment_cost, options.max_rules)
    else:
        algorithm.prune(root, source, dataset, options)
    if options.simplify:
        lines = ranked_segments(dataset.sample(), root, objective)
        return _as_list(lines, dataset, objective.outcome)
    return _as_tree(root, dataset, objective.outcome)


def _as_tree(root: GrowingNode, dataset: Dataset, outcome: Outcome) -> RuleSet:
    nodes = list(preorder(root))
    columns = {profile.column.name: profile.column for profile in dataset.profiles}

    def rule_set(answered: Answered) -> RuleSet:
        specs = [NodeSpec(node.depth, node.test, *own) for node, own in zip(nodes, answered)]
        return RuleSet(outcome, tuple(columns.values()), build_tree(specs, columns))

    if outcome.classes and not outcome.weight:  # rows were counted, so the sums are exact
        evidence = {node: outcome.evidence(node.sums.tolist()) for node in nodes}
    else:
        tallied = dataset.tally(rule_set([("", Evidence(0, ()))] * len(nodes)))
        evidence = dict(zip(reversed(leaves_of(root)), tallied))
        for node in reversed(nodes):
            if node.children:
                evidence[node] = total(evidence[child] for child in node.children)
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
