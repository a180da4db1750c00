"""Rules together with what is known about them: their purpose, their counts and their history."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count

from rulegen.model.columns.column import Label
from rulegen.model.counts import Counts, RuleAudit
from rulegen.model.expected import Expected
from rulegen.model.history.edits import Settings
from rulegen.model.history.events import Event
from rulegen.model.history.log import History, Snapshot
from rulegen.model.outcomes.base import Answered, Figures, Outcome, Statistics, total
from rulegen.model.outcomes.classes import Classes
from rulegen.model.outlook import Outlook
from rulegen.model.predicates.regions import Space
from rulegen.model.recipe import SCIKIT_LEARN, Recipe
from rulegen.model.rules.constraints import Constraints
from rulegen.model.rules.rule import DecisionList, Rule
from rulegen.model.rules.rules import Rules
from rulegen.model.rules.tree import Node, NodeSpec, Tree, build_tree
from rulegen.model.tasks import Breach, ListTask, Task, TreeTask


@dataclass(frozen=True, kw_only=True)
class RuleSet(Rules):
    """Its counts always hold for its rules. To change the rules, use `with_body` or `draft`."""

    outcome: Outcome
    recipe: Recipe = field(default_factory=Recipe)
    constraints: Constraints = field(default_factory=Constraints)
    counts: Counts = field(default_factory=Counts)
    history: History = field(default_factory=History)
    outlook: Outlook = field(default_factory=Outlook)  # what to expect of alerts on new rows
    expected: Expected | None = None  # the score on new rows, until the rules change

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.counts.fingerprint:
            assert self.counts.fingerprint == self.fingerprint, "these counts are of other rules"

    @property
    def task(self) -> Task:
        """What the rules are for. A budget for each day covers the days of the counted rows."""
        task = self.constraints.task or (TreeTask() if self.tree else ListTask())
        return task.over(self.counts.days)

    def breaches(self, answered: Answered | None = None, days: int | None = None) -> list[Breach]:
        """The owner's limits that fail on these rows and days, or else on the counted ones."""
        task = self.task.over(days) if answered else self.task
        answered = answered or self.answered
        return task.breaches(self.outcome, answered) if answered else []

    @property
    def settings(self) -> Settings:
        return Settings(self.outcome.cutoff, self.unknown)

    @property
    def is_imported(self) -> bool:
        return any(map(self.history.origin, self.all_rules))

    @property
    def is_learned(self) -> bool:
        """Whether rulegen learned these rules, if only by adding to rules that it started from."""
        if self.recipe.algorithm == SCIKIT_LEARN:
            return False
        return bool(self.recipe.provenance.start_from) or not self.is_imported

    @property
    def whole(self) -> Statistics | None:
        """The statistics of the whole table. None once the file was edited by hand."""
        return self.counts.whole

    @cached_property
    def answered(self) -> Answered | None:
        """Each answer with the rows that get it. None where some figures are unknown."""
        return self.counts.answered(self)

    def statistics(self, part: Rule | Node) -> Statistics | None:
        return self.counts.statistics.get(part.id)

    def rows(self, part: Rule | Node) -> int:
        """The rows with an outcome that a rule or node is known to have."""
        statistics = self.statistics(part)
        return statistics.rows if statistics else 0

    def volume(self, part: Rule | Node) -> int:
        """The rows that a rule or node is known to have, with or without an outcome."""
        statistics = self.statistics(part)
        return statistics.volume if statistics else 0

    def audit(self, rule: Rule) -> RuleAudit | None:
        return self.counts.audit.get(rule.id)

    def figures(self, rule: Rule, statistics: Statistics | None = None) -> Figures:
        """The figures of a rule on its own rows, or on these. Empty where they are unknown."""
        if not (self.whole and (statistics := statistics or self.statistics(rule))):
            return {}
        figures = self.outcome.figures(rule.then, statistics, self.whole)
        return figures | audit_figures(rule, self.audit(rule), self.outcome, self.whole)

    def basis(self, rule: Rule) -> Statistics | None:
        """The rows that a rule's probabilities rest on.

        A list's fallback that has no rows borrows those of the rules that lie inside it.
        """
        statistics = self.statistics(rule)
        if not (rule.is_fallback and statistics and not statistics.rows and self.whole):
            return statistics
        space = Space(self.columns)
        outside = [side for test in rule.when for side in test.opposites()]
        inside = [
            self.counts.statistics[other.id]
            for other in self.rules
            if self.rows(other) and all(space.meet({}, [*other.when, t]) is None for t in outside)
        ]
        return total(inside) if inside else self.whole

    @property
    def snapshot(self) -> Snapshot:
        """The present state, with as much as a rule file keeps of an earlier one."""
        rules = self.all_rules
        statistics = {rule.id: rows for rule in rules if (rows := self.statistics(rule))}
        events = tuple(event for rule in rules for event in self.history.about(rule.id))
        return Snapshot(
            rules, Counts(statistics=statistics, audit=self.counts.audit), History(events)
        )

    @property
    def as_baseline(self) -> Snapshot | None:
        """The present rules and the rows that each answers, to compare new rows with."""
        rules = tuple(replace(rule, name="", note="") for rule in self.all_rules)
        statistics = {r.id: rows for r in self.body.listed if (rows := self.statistics(r))}
        counts = Counts(whole=self.whole, statistics=statistics)
        return Snapshot(rules, counts) if self.whole else None

    @property
    def baseline(self) -> Snapshot | None:
        """The state in which the rules were learned, or last judged by a refresh."""
        return self.history.baseline or self.as_baseline

    def with_statistics(
        self, statistics: Sequence[Statistics | None], whole: Statistics | None = None
    ) -> "RuleSet":
        """Replace the counts. The arguments are those of `Counts.of`."""
        counts = Counts.of(self, statistics, whole)
        return replace(self, counts=replace(counts, recounted=self.counts.recounted))

    def unweighted(self) -> "RuleSet":
        """Count each row as one, as far as the statistics allow."""
        counts = self.counts.converted(self.outcome.unweighted)
        return replace(self, outcome=replace(self.outcome, weight=None), counts=counts)

    def marked_if_changed(self, old: "RuleSet") -> "RuleSet":
        """Record whether an edit or a refresh of `old` has left rules that learning would not."""
        if (self.fingerprint, self.settings) == (old.fingerprint, old.settings):
            return self
        return replace(self, recipe=self.recipe.with_provenance(changed=True))

    def logged(self, *events: Event) -> "RuleSet":
        return replace(self, history=self.history.adding(*events))

    def draft(self, body: Tree | DecisionList) -> "RuleSet":
        """Take other rules, and drop the counts. It is for rules that are about to be counted."""
        return self._changed(body, lambda rules: Counts(recounted=self.counts.recounted))

    def with_body(self, body: Tree | DecisionList) -> "RuleSet":
        """Take other rules, and keep the counts that still hold for them."""
        return self._changed(body, lambda rules: self.counts.carried_over(self, rules))

    def _changed(self, body: Tree | DecisionList, counts: Callable[[Rules], Counts]) -> "RuleSet":
        rules, outlook = Rules(columns=self.columns, body=body), self.outlook
        if outlook.precision and not self.counts.same_decisions(self, rules):
            outlook = outlook._replace(precision=None)
        expected = self.expected
        if expected and not self.counts.same_decisions(self, rules):
            expected = None
        return replace(self, body=body, counts=counts(rules), outlook=outlook, expected=expected)

    def as_uncounted_list(self) -> "RuleSet":
        return self.draft(DecisionList(self.rules, self.fallbacks))

    def with_tree(self, specs: Sequence[NodeSpec], added: Sequence[Rule] = ()) -> "RuleSet":
        tree = build_tree(
            specs,
            self.column,
            unknown=self.unknown,
            rule_numbers=count(self.last_id + 1),
            node_numbers=count(self.last_node_id + 1),
        )
        return self.with_body(replace(tree, added=tuple(added)))

    def with_subtree(self, node: Node, specs: Sequence[NodeSpec]) -> "RuleSet":
        """Put another subtree in place of one node's."""
        assert self.tree
        return self.with_tree(self.tree.replacing(node, specs), self.tree.added)

    def with_fewest_fallbacks(self) -> "RuleSet":
        """Give the same answers without the fallbacks that only differ in their figures.

        It is for outputs that show no figures of fallbacks. One that a person has touched stays.
        """
        if not (tree := self.tree):
            return self

        def spec_of(node: Node) -> NodeSpec:
            rule = node.fallback
            if (
                node.depth
                and rule
                and not (rule.name or rule.note or self.history.locks_answer(rule))
            ):
                return node.spec._replace(fallback=None, shares_fallback=True)
            return node.spec

        by_path = {rule.when: rule for rule in tree.fallbacks}
        fewest = build_tree(list(map(spec_of, tree.nodes)), self.column, unknown=self.unknown)
        specs = [
            node.spec._replace(fallback=node.fallback and by_path[node.when])
            for node in fewest.nodes
        ]
        return self.with_tree(specs, tree.added)

    def with_rule(self, rule: Rule, place: int) -> "RuleSet":
        """Insert a rule under the next id, among a list's rules or a tree's added ones."""
        rule = replace(rule, id=f"R{self.last_id + 1}")
        if tree := self.tree:
            added = (*tree.added[:place], rule, *tree.added[place:])
            return self.with_body(replace(tree, added=added))
        rules = (*self.rules[:place], rule, *self.rules[place:])
        return self.with_body(DecisionList(rules, self.fallbacks))

    def with_actions(self) -> "RuleSet":
        """Tell the outcome which of the rules' answers are actions, that is, no classes."""
        outcome = self.outcome
        if not outcome.classes:
            return self
        given = (*(band.name for band in self.task.bands), *(r.then for r in self.all_rules))
        answers = dict.fromkeys(then for then in given if then not in outcome.classes)
        # The answer for unknown values is not an action unless it was one before.
        actions = tuple(then for then in answers if then != self.unknown or then in outcome.actions)
        default = self.fallbacks[-1].then
        usual = default if self.body.ends_in_default and default in actions else None
        return replace(self, outcome=replace(outcome, actions=actions, usual=usual))

    def revised(
        self,
        revise_rule: Callable[[Rule], Rule],
        revise_node: Callable[[Node], NodeSpec] = lambda node: node.spec,
    ) -> "RuleSet":
        """Apply a function to each rule, and one to each node of a tree.

        In a tree the nodes give the rules their conditions, and follow a rule's new answer.
        """
        if not (tree := self.tree):
            rules, fallbacks = map(revise_rule, self.rules), map(revise_rule, self.fallbacks)
            return self.with_body(DecisionList(tuple(rules), tuple(fallbacks)))
        specs = []
        for node in tree.nodes:
            spec, rule = revise_node(node), revise_rule(node.rule)
            specs.append(
                spec._replace(
                    then=spec.then if rule.then == node.rule.then else rule.then,
                    rule=spec.rule and rule,
                    fallback=spec.fallback and revise_rule(spec.fallback),
                )
            )
        return self.with_tree(specs, list(map(revise_rule, tree.added)))

    def answering(self, answer: Callable[[Label, Statistics, list[str]], Label]) -> "RuleSet":
        """Ask again for each answer that rests on rows and that no person has locked.

        `answer` gets the present answer, its rows, and the ids of the rules that have those rows.
        """

        def asked(rule: Rule, part: Rule | Node, ids: list[str]) -> Label:
            if self.history.locks_answer(rule) or self.refers(rule) or not self.rows(part):
                return part.then
            return answer(part.then, self.counts.statistics[part.id], ids)

        def revise_node(node: Node) -> NodeSpec:
            leaf_ids = [below.id for below in node.below() if not below.children]
            return node.spec._replace(then=asked(node.rule, node, leaf_ids))

        if self.tree:
            return self.revised(lambda rule: rule, revise_node)
        return self.revised(lambda rule: replace(rule, then=asked(rule, rule, [rule.id])))


def audit_figures(
    rule: Rule, audit: RuleAudit | None, outcome: Outcome, whole: Statistics
) -> Figures:
    """The figures of a list's rule that come from its audit."""
    if not audit:
        return {}
    values = {"value": audit.value, "matches_value": audit.value_alone}
    result: Figures = {name: share for name, share in values.items() if share is not None}
    for name, rows in (("matches", audit.matches), ("changed_if_dropped", audit.changed)):
        figures = outcome.figures(rule.then, rows, whole)
        if isinstance(outcome, Classes):
            figures["outcomes"] = outcome.mix(rows)
        shown = (key for key in (outcome.HEADLINE, "cases", "outcomes") if key in figures)
        result |= {name: rows.volume} | {f"{name}_{key}": figures[key] for key in shown}
    return result
