"""From a dataset to a rule set: screen the columns, grow, prune, and give each rule its answer."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from rulegen.errors import option_error, quoted
from rulegen.learner.algorithms import find_algorithm
from rulegen.learner.counting import counted, part_statistics
from rulegen.learner.data.dataset import Dataset, MemoryDataset, columns_of, inputs_of
from rulegen.learner.data.histograms import HistogramSource
from rulegen.learner.data.nodes import GrowingNode, leaves_of, preorder, pruned_copy
from rulegen.learner.objectives.base import Cost
from rulegen.learner.objectives.classes import ClassObjective
from rulegen.learner.screening.derived import with_derived_features
from rulegen.learner.screening.groups import with_column_correlations, with_groups
from rulegen.learner.screening.identifiers import without_ids
from rulegen.learner.screening.leaks import point_out_leak
from rulegen.learner.seen import with_seen
from rulegen.learner.trees.auto import noise
from rulegen.learner.trees.monotonic import cut_reversals
from rulegen.learner.trees.pruning import cheapest, cheapest_within, collapse, prune
from rulegen.learner.trees.rounding import round_thresholds
from rulegen.model.columns.column import Label
from rulegen.model.outcomes.base import Outcome, total
from rulegen.model.rules.rule import DecisionList, Role, Rule
from rulegen.model.rules.tree import NodeSpec, build_tree
from rulegen.model.ruleset import RuleSet
from rulegen.model.tasks import AlertTask, BandTask, ListTask, Task, TreeTask
from rulegen.model.unknown import on_unknown
from rulegen.options import LearnOptions
from rulegen.table.column_status import Reason, record_status

if TYPE_CHECKING:
    from rulegen.learner.lists.search import Line

Learn = Callable[[Dataset, LearnOptions], RuleSet]


def screen(dataset: Dataset, options: LearnOptions) -> Dataset:
    """Find groups, add derived features and leave out IDs, once and not for each fold."""
    is_textbook = find_algorithm(options.algorithm).textbook
    _record_constants(dataset)
    dataset = with_groups(dataset, discount=not is_textbook)
    if is_textbook:
        return without_ids(dataset, leave_out=False)
    used = options.start_from.used if options.start_from else ()
    dataset = with_derived_features(dataset)
    known = {column.name: column.formula for column in columns_of(dataset)}
    for column in used:
        if known.get(column.name, column.formula) != column.formula:
            problem = f"its {quoted(column.name)} is another value. Rename one."
            raise option_error("start_from", problem)
    derived = [replace(column, use="aside") for column in used if column.name not in known]
    dataset = dataset.with_columns(derived) if derived else dataset
    dataset = with_column_correlations(dataset)
    return without_ids(dataset, leave_out=True, needed=[column.name for column in used])


def _record_constants(dataset: Dataset) -> None:
    """Record the inputs that never vary. They stay in the dataset, as no split can choose them."""
    for profile in dataset.profiles:
        name = profile.column.name
        if profile.column.use != "input":
            continue
        if not profile.distinct:
            record_status(name, Reason.EMPTY)
        elif profile.distinct == 1 and not dataset.seen(name).blanks:
            record_status(name, Reason.CONSTANT)


def learn(dataset: Dataset, options: LearnOptions) -> RuleSet:
    """Learn the rules of the task that the options ask for, with their counts."""
    rule_set = LEARNERS[_kind_of_task(dataset, options)](dataset, options)
    rule_set = with_seen(rule_set, dataset, rule_set.used)
    if (answer := rule_set.task.unknown_answer) is not None:
        rule_set = on_unknown(rule_set, answer)
    # Growing has counted a tree already, but a list still needs its audit.
    return rule_set if rule_set.tree else counted(rule_set, dataset, audit=True)


def _kind_of_task(dataset: Dataset, options: LearnOptions) -> type[Task]:
    if dataset.constraints.task:
        return type(dataset.constraints.task)
    if options.bands:
        return BandTask
    return ListTask if options.simplify else TreeTask


def _learn_from_tree(dataset: Dataset, options: LearnOptions) -> RuleSet:
    learner = Learner(dataset, options)
    if (first := learner.source.constraints.first) is not None and not learner.root.splits:
        raise option_error(
            "split_first",
            f"{quoted(first)} cannot split these rows. It needs two values with enough rows each,"
            " in the order that any direction asks for.",
        )
    rule_set = learner.rule_set()
    if isinstance(dataset, MemoryDataset):
        split_nodes = (node for node in preorder(learner.root) if node.splits or not node.parent)
        dataset.rivals.update(*(node.rivals for node in split_nodes))
    if not learner.algorithm.textbook:
        point_out_leak(learner.source, rule_set.tests)
    return replace(rule_set, columns=columns_of(dataset))


def _learn_by_search(search: str, dataset: Dataset, options: LearnOptions) -> RuleSet:
    """`search` names a function, which is imported only now to keep start-up short."""
    rule_set: RuleSet = resolve_name(f"rulegen.learner.{search}")(dataset, options)
    point_out_leak(inputs_of(dataset).source(binned=True), rule_set.tests)
    return rule_set


LEARNERS: dict[type[Task], Learn] = {
    TreeTask: _learn_from_tree,
    ListTask: _learn_from_tree,
    AlertTask: partial(_learn_by_search, "alerts.choice:learn_alerts"),
    BandTask: partial(_learn_by_search, "bands.choice:learn_bands"),
}


def learn_sizes(dataset: Dataset, options: LearnOptions, sizes: Sequence[int]) -> list[RuleSet]:
    """Return the usual tree, and then the best one within each size, all from one growing."""
    learner = Learner(dataset, options)
    natural = len(leaves_of(learner.root, cheapest(learner.root, learner.cost)))
    smaller = [size for size in sizes if size < natural]
    prunings = cheapest_within(learner.root, learner.cost, smaller) if smaller else []
    copies = [pruned_copy(learner.root, kept) for kept in prunings]
    trees = [_as_tree(root, learner.dataset, learner.source) for root in copies]
    usual = learner.rule_set()
    trees = [usual, *trees, *[usual] * (len(sizes) - len(smaller))]
    return [replace(tree, columns=columns_of(dataset)) for tree in trees]


class Learner:
    """Grows, prunes and rounds trees on one table, with one complexity penalty for all of it."""

    def __init__(self, dataset: Dataset, options: LearnOptions) -> None:
        dataset = inputs_of(dataset)
        self.dataset, self.algorithm = dataset, find_algorithm(options.algorithm)
        self.source = dataset.source(binned=not self.algorithm.textbook)
        self.objective = objective = self.source.objective
        objective.by_share = isinstance(options.min_leaf, str)
        self.options = options.for_table(int(objective.rows(objective.whole)))
        self.whole_numbers = whole_numbers(dataset)

    @cached_property
    def root(self) -> GrowingNode:
        """The whole table's tree, grown when it is first needed. `rule_set` prunes it."""
        return self.algorithm.grow(self.source, self.options)

    def calibrate(self) -> None:
        """Fix the complexity penalty from the noise in the full tree, before that is pruned."""
        _ = self.cost, self.rule_penalty

    @cached_property
    def cost(self) -> Cost:
        """The loss of a leaf, with its complexity penalty."""
        objective = self.objective
        return objective.segment_cost() or self.algorithm.cost(
            self.root, objective, self.dataset, self.options
        )

    @cached_property
    def rule_penalty(self) -> float:
        """The complexity penalty of one more rule, as a share of the whole table's size."""
        objective = self.objective
        penalty = objective.rule_penalty(noise(self.root, objective))
        return penalty / float(objective.size(objective.whole))

    def finish(self, node: GrowingNode, max_rules: int | None) -> None:
        """Prune and round the tree or a subtree."""
        source, objective = self.source, self.objective
        if objective.segment_cost():
            prune(node, self.cost, max_rules)
        else:
            options = replace(self.options, max_rules=max_rules)
            self.algorithm.prune(node, source, options, self.cost)
        if self.options.simplify or not self.algorithm.textbook:
            min_rows = self.options.min_leaf or max(objective.min_rows, objective.handful)
            round_thresholds(node, source, self.whole_numbers, min_rows)
            collapse(node, objective)

    def rule_set(self) -> RuleSet:
        """Turn the whole table's tree into the finished tree or list."""
        dataset, objective, options = self.dataset, self.objective, self.options
        if options.simplify and isinstance(objective, ClassObjective) and not objective.segments:
            from rulegen.learner.lists.distillation import simplify

            lines = simplify(dataset.sample(), self.root, objective, options, self.whole_numbers)
            rule_set = _as_list(lines, dataset, objective.outcome)
        else:
            self.finish(self.root, options.max_rules)
            rule_set = _as_tree(self.root, dataset, self.source)
        if options.simplify and rule_set.tree:
            from rulegen.learner.lists.segments import ranked_segments

            lines = ranked_segments(dataset, rule_set, self.source.constraints)
            rule_set = _as_list(lines, dataset, objective.outcome)
        return replace(rule_set, constraints=self.source.constraints)


def whole_numbers(dataset: Dataset) -> set[str]:
    """Return the names of the columns that hold only whole numbers."""
    return {profile.column.name for profile in dataset.profiles if profile.span is not None}


def _as_tree(root: GrowingNode, dataset: Dataset, source: HistogramSource) -> RuleSet:
    """Give each node of a pruned tree its exact statistics and its answer."""
    outcome, constraints = source.objective.outcome, source.constraints
    columns = {profile.column.name: profile.column for profile in dataset.profiles}

    def rule_set(answer: Callable[[GrowingNode], Label]) -> RuleSet:
        specs = [NodeSpec(node.depth, node.test, answer(node)) for node in preorder(root)]
        tree = build_tree(specs, columns)
        return RuleSet(columns=tuple(columns.values()), body=tree, outcome=outcome)

    if outcome.classes and not outcome.weight:  # the histograms counted rows, so they are exact
        statistics = {node: outcome.statistics(node.sums.tolist()) for node in preorder(root)}
    else:
        statistics = dict(zip(preorder(root), part_statistics(rule_set(lambda _: ""), dataset)))
    if constraints.directions:
        levels = {node: outcome.level(rows) for node, rows in statistics.items()}
        cut_reversals(root, levels, constraints)
    answered = rule_set(lambda node: outcome.answer(statistics[node], statistics[root]))
    return answered.with_statistics([statistics[node] for node in preorder(root)])


def _as_list(lines: list["Line"], dataset: Dataset, outcome: Outcome) -> RuleSet:
    """Each rule answers for the rows that reach it in the whole table. One without any goes."""
    columns = columns_of(dataset)
    unanswered = _numbered([Rule("", when, "") for when in lines])
    draft = RuleSet(columns=columns, body=unanswered, outcome=outcome)
    reached = [(when, rows) for when, rows in zip(lines, dataset.tally(draft)) if rows.rows]
    whole = total(rows for _, rows in reached)
    rules = [Rule("", when, outcome.answer(rows, whole)) for when, rows in reached]
    rule_set = RuleSet(columns=columns, body=_numbered(rules), outcome=outcome)
    return rule_set.with_statistics([rows for _, rows in reached])


def _numbered(rules: list[Rule]) -> DecisionList:
    """Give the rules their ids. The last becomes the default."""
    numbered = tuple(replace(rule, id=f"R{n}") for n, rule in enumerate(rules[:-1], 1))
    return DecisionList(numbered, (replace(rules[-1], id="F1", when=(), role=Role.DEFAULT),))
