"""Turn a fitted scikit-learn tree into rules about the original columns."""

import math
import struct
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa

from rulegen.api import Model
from rulegen.errors import RulegenError, note, quoted
from rulegen.formats import frames, sources
from rulegen.formats.raw import RawTable
from rulegen.interop.transforms import Derived, Rejected, Unknown, through
from rulegen.model.columns.column import Column, Label, as_text
from rulegen.model.history.log import History
from rulegen.model.outcomes.base import Outcome, Statistics
from rulegen.model.outcomes.classes import Classes
from rulegen.model.outcomes.quantity import Quantity
from rulegen.model.predicates.conditions import Condition
from rulegen.model.recipe import SCIKIT_LEARN, Recipe
from rulegen.model.rules.tree import NodeSpec, build_tree
from rulegen.model.ruleset import RuleSet
from rulegen.options import ReadOptions
from rulegen.options.keywords import keywords
from rulegen.revise.recount import recount
from rulegen.scoring.inputs import by_position

SQUARED = ("squared_error", "friedman_mse")
LARGEST = sys.float_info.max


@keywords()
def from_sklearn(
    estimator: Any, data: Any = None, target: Any = None, *, columns: Sequence[str] | None = None
) -> Model:
    """Convert a fitted scikit-learn decision tree into rules that give the same answers.

    estimator: A DecisionTreeClassifier or DecisionTreeRegressor, alone or ending a Pipeline.
    data: A table on which to count the figures of the rules.
    target: The name of the column that is predicted, or the labels for `data`.
    columns: The names of the inputs, if the estimator was fitted on an array.
    """
    steps, tree = _steps_and_tree(estimator)
    names = _input_names(steps, tree, columns)
    target_name = target if isinstance(target, str) else getattr(target, "name", None)
    raw, name = None, "target" if target_name is None else str(target_name)
    if data is not None:
        raw = _with_labels(frames.collected(data), names, name, target)
    inputs = [Derived(column) for column in names]
    for step in steps:
        inputs = through(step, inputs)
    if len(inputs) != tree.n_features_in_:
        raise RulegenError(
            f"The steps give {len(inputs)} columns, but the tree takes {tree.n_features_in_}. Fit"
            " the pipeline again."
        )
    used = [inputs[j] for j in sorted(set(tree.tree_.feature.tolist())) if j >= 0]
    by_name = {column: _column(column, inputs, used, raw) for column in names}
    outcome = (
        Classes(name, tuple(tree.classes_.tolist()))
        if hasattr(tree, "classes_")
        else Quantity(name, medians=tree.criterion == "absolute_error")
    )
    specs, statistics = zip(*_nodes(tree.tree_, inputs, by_name, outcome))
    rule_set = RuleSet(
        columns=tuple(by_name.values()),
        body=build_tree(specs, by_name),
        outcome=outcome,
        recipe=Recipe(SCIKIT_LEARN),
    ).with_statistics(statistics)
    if raw is not None:
        return Model(replace(recount(rule_set, raw, ReadOptions()), history=History()))
    weighted = not np.array_equal(tree.tree_.n_node_samples, tree.tree_.weighted_n_node_samples)
    stores_means = tree.criterion in SQUARED and tree.monotonic_cst is None
    if weighted or getattr(tree, "class_weight", None) or not (outcome.classes or stores_means):
        note(
            "The tree was fitted with weights or another loss, so its figures do not describe the"
            " rows. Give the data, so that the figures can be counted again."
        )
        rule_set = rule_set.as_uncounted_list()
    return Model(rule_set)


def _steps_and_tree(estimator: Any) -> tuple[list[Any], Any]:
    steps: list[Any] = []
    tree = getattr(estimator, "best_estimator_", estimator)
    while type(tree).__name__ == "Pipeline":
        *before, tree = (step for _, step in tree.steps)
        steps += before
    kinds = {kind.__name__ for kind in type(tree).__mro__}
    if not kinds & {"DecisionTreeClassifier", "DecisionTreeRegressor"}:
        raise RulegenError(
            "from_sklearn needs a DecisionTreeClassifier or Regressor as the last step, not"
            f" {type(tree).__name__}. To explain an ensemble or any other model, add its"
            " predictions to your table and learn rules with that column as the target. The"
            " recipe is in docs/guides/explain-a-model.md."
        )
    if not hasattr(tree, "tree_") or tree.n_outputs_ != 1:
        raise RulegenError("from_sklearn needs a fitted tree with one target. Call fit first.")
    return steps, tree


def _input_names(steps: list[Any], tree: Any, given: Sequence[str] | None) -> list[str]:
    first = next(step for step in [*steps, tree] if hasattr(step, "n_features_in_"))
    fitted = getattr(first, "feature_names_in_", [f"x{j}" for j in range(first.n_features_in_)])
    names = [str(name) for name in (fitted if given is None else given)]
    if len(set(names)) != len(fitted) or len(names) != len(fitted):
        raise RulegenError(f"columns needs {len(fitted)} distinct names, one for each input.")
    return names


def _with_labels(data: Any, names: list[str], name: str, target: Any) -> RawTable:
    """Read the data, and add the target as a column if it was given as labels."""
    if target is None:
        raise RulegenError(
            "To recount, from_sklearn needs the target too: its column's name, or the labels."
        )
    if isinstance(data, np.ndarray):
        raw = frames.of_columns("the table", dict(zip(names, data.T)))
    else:
        raw = by_position(sources.read(data, ReadOptions()), names)
    if isinstance(target, str):
        return raw
    if len(target) != len(raw) or name in names:
        raise RulegenError(
            f"The target needs a label for each of the {len(raw):,} rows, and a name that no input"
            " has."
        )
    cells = raw.cells | frames.of_columns("", {name: np.asarray(target)}).cells
    return replace(raw, cells=cells, originals=list(cells.items()))


def _column(name: str, inputs: list[Derived], used: list[Derived], raw: RawTable | None) -> Column:
    """Infer an original column's kind from how the pipeline and the tree use it."""
    categories = [c for d in inputs if d.column == name for c in d.categories or ()]
    encoded = any(d.column == name and d.categories is not None for d in inputs)
    stored = raw.cells[name].type if raw and name in raw.cells else None
    if stored == pa.bool_() or (categories and all(isinstance(c, bool) for c in categories)):
        return Column(name, "boolean")
    # A flag for "was missing" is the same for every value, so it suits a column of any kind.
    measured = any(
        d.column == name and d.categories is None and d.of(-1e30) != d.of(1e30) for d in used
    )
    if encoded and measured:
        raise RulegenError(
            f"from_sklearn cannot follow {quoted(name)} both as a number and as categories. Keep"
            " one."
        )
    is_nominal = encoded or (stored == pa.string() and not measured)
    return Column(name, "nominal" if is_nominal else "numeric")


def _nodes(
    tree: Any, inputs: list[Derived], columns: dict[str, Column], outcome: Outcome
) -> list[tuple[NodeSpec, Statistics]]:
    """List the tree's nodes in preorder, each with its statistics."""
    nodes: list[tuple[NodeSpec, Statistics]] = []
    todo: list[tuple[int, int, Condition | None]] = [(0, 0, None)]
    while todo:
        j, depth, test = todo.pop()
        then, statistics = _answer(tree, j, outcome)
        nodes.append((NodeSpec(depth, test, then), statistics))
        if (left := tree.children_left[j]) >= 0:
            derived, threshold = inputs[tree.feature[j]], float(tree.threshold[j])
            tests = _tests(derived, columns[derived.column], threshold, tree.missing_go_to_left[j])
            todo += [(tree.children_right[j], depth + 1, tests[1]), (left, depth + 1, tests[0])]
    return nodes


def _answer(tree: Any, node: int, outcome: Outcome) -> tuple[Label, Statistics]:
    """Return a node's answer and statistics. A number is not rounded, so it equals `predict`."""
    values, rows = tree.value[node, 0], int(tree.n_node_samples[node])
    if isinstance(outcome, Quantity):
        variance = Fraction(max(float(tree.impurity[node]), 0.0))
        return float(values[0]) + 0.0, outcome.of(rows, float(values[0]), variance, rows, rows)
    return outcome.classes[values.argmax()], outcome.statistics(np.rint(values * rows).tolist())


def _tests(
    derived: Derived, column: Column, threshold: float, missing_left: bool
) -> tuple[Condition, Condition]:
    """Translate a split on a transformed input into two conditions on the original column."""

    def side(value: Any) -> int | None:
        """Return 0 for left, 1 for right, or None for an error. The tree compares in float32."""
        if (number := derived.of(value)) is Rejected:
            return None
        with np.errstate(over="ignore"):
            return int(
                not missing_left if math.isnan(number) else float(np.float32(number)) > threshold
            )

    name, missing_side = column.name, side(math.nan)
    if column.kind == "numeric" and side(-LARGEST) != side(LARGEST):
        edge = _last_where(lambda value: side(value) == 0)
        left = Condition(name, up_to=edge, missing=missing_side == 0)
        return left, Condition(name, above=edge, missing=missing_side == 1)
    is_boolean = column.kind == "boolean"
    known = (False, True) if is_boolean else derived.categories or ()
    spell = bool if is_boolean else as_text
    unknown_side = None if is_boolean else side(0.0 if derived.categories is None else Unknown)
    values = [[spell(value) for value in known if side(value) == s] for s in (0, 1)]
    tests = [Condition.among(name, values[s], missing_side == s) for s in (0, 1)]
    if unknown_side is not None:  # the side that takes unknown values takes all but the other's
        tests[unknown_side] = Condition(
            name, tuple(sorted(values[1 - unknown_side])), missing=missing_side == unknown_side
        )
    return tests[0], tests[1]


def _last_where(holds: Callable[[float], bool]) -> float:
    """Find by bisection the last double for which a test holds. Doubles sort as their bits."""

    def double(rank: int) -> float:
        return math.copysign(struct.unpack("<d", struct.pack("<q", abs(rank)))[0], rank)

    (high,) = struct.unpack("<q", struct.pack("<d", LARGEST))
    low = -high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if holds(double(middle)) else (low, middle)
    return double(low)
