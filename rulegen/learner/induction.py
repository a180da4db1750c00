"""From a dataset to a rule set: screen the columns, grow, prune, and give each rule its answer."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from rulegen.errors import RulegenError, quoted
from rulegen.learner.alerts.choice import learn_alerts
from rulegen.learner.algorithms import find_algorithm
from rulegen.learner.counting import with_reach
from rulegen.learner.data.dataset import Dataset, inputs_of
from rulegen.learner.data.histograms import HistogramSource
from rulegen.learner.data.nodes import GrowingNode, leaves_of, preorder, pruned_copy
from rulegen.learner.lists.distillation import simplify
from rulegen.learner.lists.search import Line
from rulegen.learner.lists.segments import ranked_segments
from rulegen.learner.objectives.base import Cost
from rulegen.learner.objectives.classes import ClassObjective
from rulegen.learner.screening.identifiers import without_ids
from rulegen.learner.screening.leaks import point_out_leak
from rulegen.learner.screening.offers import with_offers
from rulegen.learner.trees.auto import HANDFUL, noise
from rulegen.learner.trees.bounds import cut_reversals
from rulegen.learner.trees.pruning import cheapest, cheapest_within, collapse, prune
from rulegen.learner.trees.rounding import round_thresholds
from rulegen.model.columns.column import Column, Seen
from rulegen.model.outcomes.alerts import Alerts
from rulegen.model.outcomes.base import Answered, Outcome, Statistics, total
from rulegen.model.rules.rule import DecisionList, Role, Rule
from rulegen.model.rules.tree import NodeSpec, build_tree
from rulegen.model.ruleset import RuleSet
from rulegen.options import LearnOptions


def screen(dataset: Dataset, options: LearnOptions) -> Dataset:
    """What is decided once for a whole table, even where it is then cut into folds."""
    if find_algorithm(options.algorithm).textbook:
        return without_ids(dataset, leave_out=False)
    used = options.start_from.used if options.start_from else ()
    dataset = with_offers(dataset)
    known = {own.column.name: own.column.formula for own in dataset.profiles}
    if clashing := [own.name for own in used if known.get(own.name, own.formula) != own.formula]:
        raise RulegenError(f"--start-from: its {quoted(clashing[0])} is another value. Rename one.")
    derived = [replace(own, use="aside") for own in used if own.name not in known]
    dataset = dataset.with_columns(derived) if derived else dataset
    return without_ids(dataset, leave_out=True, needed=[own.name for own in used])


def learn(dataset: Dataset, options: LearnOptions) -> RuleSet:
    if isinstance(outcome := dataset.outcome, Alerts):
        found = learn_alerts(dataset, outcome, options)
        point_out_leak(inputs_of(dataset).source(binned=True), found.tests)
        return with_reach(with_seen(found, dataset, found.used), dataset)
    learner = Learner(dataset, options)
    if (first := learner.source.constraints.first) is not None and not learner.root.splits:
        raise RulegenError(
            f"--split-first: {quoted(first)} cannot split these rows. It needs two values with"
            " enough rows each, in the order that any direction asks for."
        )
    columns = tuple(profile.column for profile in dataset.profiles)
    rule_set = replace(learner.rule_set(), columns=columns)
    if not learner.algorithm.textbook:
        point_out_leak(learner.source, rule_set.tests)
    return with_reach(with_seen(rule_set, dataset, rule_set.used), dataset)


def learn_sizes(dataset: Dataset, options: LearnOptions, sizes: Sequence[int]) -> list[RuleSet]:
    """The tree as usual, and then the best one within each size, all from one growing."""
    learner = Learner(dataset, options)
    columns = tuple(profile.column for profile in dataset.profiles)
    natural = len(leaves_of(learner.root, cheapest(learner.root, learner.cost)))
    smaller = [size for size in sizes if size < natural]
    prunings = cheapest_within(learner.root, learner.cost, smaller) if smaller else []
    copies = [pruned_copy(learner.root, kept) for kept in prunings]
    found = [_as_tree(root, learner.dataset, learner.source) for root in copies]
    usual = learner.rule_set()
    found = [usual, *found, *[usual] * (len(sizes) - len(smaller))]
    return [replace(own, columns=columns) for own in found]


class Learner:
    """Grows the whole table's tree, whose noise sets the price of a rule anywhere in the table."""

    def __init__(self, dataset: Dataset, options: LearnOptions) -> None:
        dataset = inputs_of(dataset)
        self.dataset, self.algorithm = dataset, find_algorithm(options.algorithm)
        self.source = dataset.source(binned=not self.algorithm.textbook)
        self.objective = objective = self.source.objective
        objective.by_share = isinstance(options.min_leaf, str)
        self.options = options.for_table(int(objective.rows(objective.whole)))
        self.whole_numbers = whole_numbers(dataset)
        self.root = self.algorithm.grow(self.source, self.options)

    @cached_property
    def cost(self) -> Cost:
        """Of a leaf. It must be asked for before the root is pruned."""
        given = self.root, self.objective, self.dataset, self.options
        return self.objective.segment_cost() or self.algorithm.cost(*given)

    @cached_property
    def charge(self) -> float:
        """For one more rule, as a share of all that is at stake. Also before pruning."""
        objective = self.objective
        return objective.rule_charge(noise(self.root, objective)) / float(
            objective.size(objective.whole)
        )

    def finish(self, node: GrowingNode, max_rules: int | None) -> None:
        """Prune and round the tree or a subtree."""
        source, objective = self.source, self.objective
        if objective.segment_cost():
            prune(node, self.cost, max_rules)
        else:
            options = replace(self.options, max_rules=max_rules)
            self.algorithm.prune(node, source, options, self.cost)
        if self.options.simplify or not self.algorithm.textbook:
            min_rows = self.options.min_leaf or max(objective.min_rows, HANDFUL)
            round_thresholds(node, source, self.whole_numbers, min_rows)
            collapse(node, objective)

    def rule_set(self) -> RuleSet:
        dataset, objective, options = self.dataset, self.objective, self.options
        if options.simplify and isinstance(objective, ClassObjective) and not objective.segments:
            lines = simplify(dataset.sample(), self.root, objective, options, self.whole_numbers)
            found = _as_list(lines, dataset, objective.outcome)
        else:
            self.finish(self.root, options.max_rules)
            found = _as_tree(self.root, dataset, self.source)
        if options.simplify and found.tree:
            lines = ranked_segments(dataset, found, self.source.constraints)
            found = _as_list(lines, dataset, objective.outcome)
        return replace(found, constraints=self.source.constraints)


def whole_numbers(dataset: Dataset) -> set[str]:
    return {profile.column.name for profile in dataset.profiles if profile.span is not None}


def with_seen(rule_set: RuleSet, dataset: Dataset, columns: Iterable[Column]) -> RuleSet:
    """With what these rows have in these columns, besides what the columns had."""
    found = dict(rule_set.column)
    for column in columns:
        before, now = column.seen or Seen((), False), dataset.seen(column.name)
        values = () if column.formula else tuple(sorted({*before.values, *now.values}))
        found[column.name] = replace(column, seen=Seen(values, before.blanks or now.blanks))
    return replace(rule_set, columns=tuple(found.values()))


def _as_tree(root: GrowingNode, dataset: Dataset, source: HistogramSource) -> RuleSet:
    nodes, outcome, constraints = list(preorder(root)), source.objective.outcome, source.constraints
    columns = {profile.column.name: profile.column for profile in dataset.profiles}

    def rule_set(answered: Answered) -> RuleSet:
        specs = [NodeSpec(node.depth, node.test, *own) for node, own in zip(nodes, answered)]
        tree = build_tree(specs, columns, every_fallback=bool(constraints.directions))
        return RuleSet(outcome, tuple(columns.values()), tree)

    if outcome.classes and not outcome.weight:  # rows were counted, so the sums are exact
        evidence = {node: outcome.statistics(node.sums.tolist()) for node in nodes}
    else:
        tallied = dataset.tally(rule_set([("", Statistics(0, ()))] * len(nodes)))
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
    return DecisionList(numbered, (replace(rules[-1], id="F1", when=(), role=Role.DEFAULT),))
