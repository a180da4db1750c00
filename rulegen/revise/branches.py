"""Work out the branches that a split asks for at a node, without changing the rules."""

from dataclasses import replace

from rulegen.errors import RulegenError, option_error, quoted
from rulegen.interface import option_name
from rulegen.learner.data.dataset import columns_of
from rulegen.model.columns.column import Column
from rulegen.model.history.edits import Split
from rulegen.model.language.words import phrase
from rulegen.model.outcomes.base import Statistics
from rulegen.model.predicates.conditions import Condition
from rulegen.model.rules.tree import Node
from rulegen.model.ruleset import RuleSet
from rulegen.revise.node_rows import RowsAtNode, named_node
from rulegen.revise.rows import NewRows
from rulegen.revise.search import NodeSearch
from rulegen.revise.split_text import MISSING, is_blank, is_ranked, read_split

Branches = list[tuple[Condition, Statistics]]


def required_column(rule_set: RuleSet, node: Node) -> str | None:
    """Return the column that `split_first` demands at this node, if it demands one."""
    return None if node.depth else rule_set.constraints.first


def undoing_split_first(option: str, first: str, advice: str) -> RulegenError:
    stated = option_name("split_first", placeholder=quoted(first))
    return RulegenError(f"{option_name(option)} would undo {stated}. {advice}", option)


def branches_of(rule_set: RuleSet, rows: NewRows, split: Split) -> tuple[Branches, Statistics]:
    """Return the test and rows of each branch, and the rows that fit no branch."""
    node, column = named_node(rule_set, split.rule, "split"), rule_set.column[split.column]
    if (first := required_column(rule_set, node)) not in (None, column.name):
        raise undoing_split_first("split", str(first), "Split a node below the first.")
    node_rows = RowsAtNode(rule_set, rows, node)
    node_rows.require_outcomes("split")
    if split.at is not None:
        return _as_asked(node_rows, column, split.at)
    tests = _best_tests(rule_set, rows, node, column)
    [[*statistics, unplaced]] = node_rows.divided([tests])
    return list(zip(tests, statistics)), unplaced


def _best_tests(rule_set: RuleSet, rows: NewRows, node: Node, column: Column) -> list[Condition]:
    inputs = {each.name for each in columns_of(rows.dataset) if each.use == "input"}
    further = [] if column.name in inputs else [column]
    for choice in NodeSearch(rule_set, rows, node, further).choices(only=column.name):
        return choice.tests
    raise option_error(
        "split",
        f"{quoted(column.name)} cannot split the rows of {node.id}. A split needs two values with"
        " enough rows each, and must follow any increasing or decreasing direction that is set"
        " for the column.",
    )


def _as_asked(node_rows: RowsAtNode, column: Column, at: str) -> tuple[Branches, Statistics]:
    """Split at cuts or into groups. Blanks that it does not place join the branch they fit best."""
    name, node_id = column.name, node_rows.node.id
    seen = node_rows.feature(name).values.tolist() if column.kind == "nominal" else []
    asked = read_split(column, at, seen)
    tests = [*asked.tests, *filter(None, [asked.others])]
    has_placed_blanks = any(test.missing for test in tests)
    blank = Condition.among(name, ()) if has_placed_blanks else is_blank(name)
    [[*statistics, blanks, unplaced]] = node_rows.divided([[*tests, blank]])

    if asked.others and not statistics[-1].rows:  # they get no branch of their own
        others, without_outcome = tests.pop(), statistics.pop()
        if is_ranked(column):
            tests[-1] = Condition.among(name, tests[-1].values + others.values, tests[-1].missing)
            statistics[-1] += without_outcome
        else:
            unplaced += without_outcome
    if asked.missing_apart:
        tests.append(blank)
        statistics.append(blanks)
    if sum(part.rows > 0 for part in statistics) < 2 and not asked.missing_apart:
        raise option_error("split", f"all rows of {node_id} are on one side of {quoted(at)}.")
    for test, part in zip(tests, statistics):
        if not part.rows:
            raise _empty_branch(node_id, test, column, MISSING in seen)

    if not asked.missing_apart and blanks.rows:
        host = node_rows.best_for_blanks(tests, blank)
        tests[host] = replace(tests[host], missing=True)
        statistics[host] += blanks
    elif not asked.missing_apart:
        unplaced += blanks
    return list(zip(tests, statistics)), unplaced


def _empty_branch(
    node_id: str, test: Condition, column: Column, has_category_missing: bool
) -> RulegenError:
    advice = "Leave that branch out."
    if test == is_blank(column.name) and has_category_missing:
        advice = f'For the category of that name, write "{MISSING}" in quotes.'
    elif test.above is not None and test.up_to is not None:
        advice = "Move those cuts further apart, or remove one."
    elif test.bounded:
        side = "below the largest" if test.up_to is None else "above the smallest"
        advice = f"Use a cut {side} value."
    branch = phrase(test, {column.name: column})
    return option_error("split", f"{node_id} has no rows to learn from where {branch}. {advice}")
