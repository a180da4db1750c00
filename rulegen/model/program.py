"""Lower a rule set to a program: the values to bind once, and then the tests in order."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from rulegen.errors import option_error
from rulegen.model.columns.column import Column
from rulegen.model.predicates.conditions import Condition
from rulegen.model.rules.rule import Rule
from rulegen.model.rules.tree import Node
from rulegen.model.ruleset import RuleSet

# Above this, nesting is easier to follow and runs many times faster in SQL.
MOST_FLAT_RULES = 50
# Flat rules repeat the tests that they share. Above this many repeats, a tree is nested.
MOST_REPEATED_TESTS = 2

# The last step of a block has no conditions, so a row that enters a block is answered in it.
Block = tuple["Step", ...]


@dataclass(frozen=True)
class Step:
    """A row that passes `when` gets `rule`, or enters `body`, or goes on to another part."""

    depth: int
    when: tuple[Condition, ...]
    rule: Rule | None = None
    body: Block = ()
    part: int | None = None  # a position in the result of `Program.split`

    @property
    def title(self) -> str:
        """What an error calls the step: its rule, or else the first rule in its body."""
        return self.rule.id if self.rule else self.body[0].title


@dataclass(frozen=True)
class Program:
    inputs: tuple[Column, ...]  # the cells to read
    tested: tuple[Column, ...]  # the columns and derived values that the steps test
    block: Block

    @property
    def derived(self) -> list[Column]:
        return [column for column in self.tested if column.formula]

    @property
    def steps(self) -> list[Step]:
        """Every step in the order in which it is written, each followed by its body."""
        return list(_preorder(self.block))

    def pruned(self) -> "Program":
        """Drop the tests whose result is certain, as compilers reject dead code."""
        block = _pruned(self.block, 0, {column.name: column for column in self.tested})
        names = {test.column for step in _preorder(block) for test in step.when}
        return Program(self.inputs, tuple(c for c in self.tested if c.name in names), block)

    def split(self, size: Callable[[Step], int], limit: int) -> list[Block]:
        """Cut the steps into parts of about `limit`, for targets that limit a method or formula.

        A part refers only to earlier ones, so a row starts in the last. The `size` of a step
        leaves out its body.
        """
        parts: list[Block] = []

        def add_part(block: Block) -> int:
            parts.append(block)
            return len(parts) - 1

        def fit(block: Block) -> tuple[Block, int]:
            rest: Block = ()
            rest_size = 0
            for step in reversed(block):
                body, body_size = fit(step.body)
                step_size = size(step)
                if body and step_size + body_size > limit:
                    fitted = replace(step, body=(), part=add_part(body))
                else:
                    fitted, step_size = replace(step, body=body), step_size + body_size
                if len(rest) > 1 and rest_size + step_size > limit:
                    rest, rest_size = (Step(step.depth, (), part=add_part(rest)),), 0
                rest, rest_size = (fitted, *rest), rest_size + step_size
            return rest, rest_size

        add_part(fit(self.block)[0])
        return parts


def lower(rule_set: RuleSet, layout: str | None = None) -> Program:
    """Return the program of a rule set. By default a tree is nested if its rules repeat tests."""
    return Program(rule_set.inputs, rule_set.used, _laid_out(rule_set, layout))


def steps(rule_set: RuleSet, layout: str | None = None) -> list[Step]:
    """Return the steps alone. The learner's drafts have these, but do not know their inputs."""
    return list(_preorder(_laid_out(rule_set, layout)))


def layout_by_size(rule_set: RuleSet) -> str:
    """Choose the layout for a target where flat rules read well until they are many."""
    return "nested" if len(rule_set.rules) > MOST_FLAT_RULES else "flat"


def _layout_by_repeats(rule_set: RuleSet) -> str:
    tests = [test for rule in rule_set.all_rules for test in rule.when]
    repeats = len(tests) - len(set(tests))
    return "nested" if repeats > MOST_REPEATED_TESTS else layout_by_size(rule_set)


def _laid_out(rule_set: RuleSet, layout: str | None) -> Block:
    if layout not in (None, "flat", "nested"):
        raise option_error("layout", f"give flat or nested, not {layout!r}.")
    if rule_set.tree and (layout or _layout_by_repeats(rule_set)) == "nested":
        added = (Step(0, rule.when, rule) for rule in rule_set.tree.added)
        return (*added, *_nested(rule_set.tree.nodes[0], 0))
    block = []
    for rule in rule_set.all_rules:
        block.append(Step(0, rule.when, rule))
        if not rule.when:
            break
    return tuple(block)


def _preorder(block: Block) -> Iterator[Step]:
    for step in block:
        yield step
        yield from _preorder(step.body)


def _nested(node: Node, depth: int) -> Block:
    """Lay out a subtree. The largest branch is not nested, so depth stays under log2(leaves)."""
    block = []
    while True:
        largest = max(reversed(node.children), key=lambda child: child.leaves, default=None)
        if largest and node.escape and not largest.children:
            largest = None  # a leaf reads best under its own test, with the fallback last
        for child in node.children:
            assert child.test
            if child is largest:
                continue
            if child.children:
                block.append(Step(depth, (child.test,), body=_nested(child, depth + 1)))
            else:
                block.append(Step(depth, (child.test,), child.rule))
        if largest is None:
            return (*block, Step(depth, (), node.rule))
        if node.escape and largest.test:
            # The other branches have been tried, so "not the largest" is the shorter test.
            escape = node.escape if node.escape.only else largest.test.opposites()[0]
            block.append(Step(depth, (escape,), node.rule))
        node = largest


def _pruned(block: Block, depth: int, columns: Mapping[str, Column]) -> Block:
    def can_pass(test: Condition) -> bool:
        return test.possible(columns[test.column])

    kept: list[Step] = []
    for step in block:
        if not all(map(can_pass, step.when)):
            continue
        when = tuple(test for test in step.when if any(map(can_pass, test.opposites())))
        if not when and step.body:
            return (*kept, *_pruned(step.body, depth, columns))
        kept.append(Step(depth, when, step.rule, _pruned(step.body, depth + 1, columns)))
        if not when:
            break
    return tuple(kept)
