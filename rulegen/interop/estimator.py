"""rulegen as scikit-learn estimators."""

from collections import defaultdict
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from rulegen import api
from rulegen.errors import RulegenError
from rulegen.formats import frames
from rulegen.formats.raw import Array
from rulegen.model.analysis.importance import importance
from rulegen.model.columns.column import Label, as_text
from rulegen.options import ColumnOptions, LearnOptions
from rulegen.options.keywords import keywords
from rulegen.options.rows import Option, table
from rulegen.report.records import RuleRecord
from rulegen.table.sums import MOST_ROWS

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils.class_weight import compute_class_weight
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import (
        check_array,
        check_consistent_length,
        check_is_fitted,
        column_or_1d,
        validate_data,
    )
except ImportError:
    # A class that only refuses to be made keeps `from rulegen import *` working without the extra.
    class BaseEstimator:  # type: ignore[no-redef]
        def __new__(cls, *args: Any, **kwargs: Any) -> Any:
            raise ImportError(f"{cls.__name__} needs scikit-learn: pip install 'rulegen[sklearn]'")

    class ClassifierMixin:  # type: ignore[no-redef]
        pass

    class RegressorMixin:  # type: ignore[no-redef]
        pass


CLASS_WEIGHT = Option(
    None,
    None,
    'A dict with the weight of each class, or "balanced", as in scikit-learn.',
    heading=LearnOptions.HEADING,
)


def _parameters(*others: str) -> dict[str, Option]:
    """Return the options that are parameters. The class and `fit` set outcome and weights."""
    rows = table(LearnOptions) | table(ColumnOptions, "nominal", "numeric", "missing", "derive")
    excluded = (*others, "outcome", "count", "weight", "exposure")
    return {name: row for name, row in rows.items() if name not in excluded}


class RuleEstimator(BaseEstimator):  # type: ignore[misc]
    PARAMETERS: ClassVar[dict[str, Option]]
    model_: api.Model

    def _set(self, **given: Any) -> None:
        for name, row in self.PARAMETERS.items():
            setattr(self, name, given.get(name, row.default))

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._set()  # an older pickle lacks the parameters that came after it
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _columns(self, X: Any, reset: bool) -> dict[str, Any]:
        X = frames.collected(X)
        if hasattr(X, "__arrow_c_stream__"):  # a frame, whose columns each have their own type
            columns = [cells for _, cells in frames.read(X).originals]
        else:
            # NumPy would turn the numbers of a mixed list into text.
            dtype = object if isinstance(X, list) else None
            X = check_array(X, dtype=dtype, ensure_all_finite=False)
            columns = [frames.array(column) for column in X.T]
        validate_data(self, X, reset=reset, skip_check_array=True)
        return dict(zip(self._names(len(columns)), columns))

    def _names(self, count: int) -> Any:
        return getattr(self, "feature_names_in_", [f"x{j}" for j in range(count)])

    def _checked(self, X: Any, y: Any, weights: Any) -> tuple[dict[str, Any], str, Array, Any]:
        """Validate the arguments of `fit`. Return the inputs, the target's name, y and weights."""
        columns, target = self._columns(X, reset=True), str(getattr(y, "name", None) or "target")
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        y = column_or_1d(y, warn=True)
        if weights is not None:
            weights = np.full(len(y), weights) if np.isscalar(weights) else weights
            weights = check_array(weights, ensure_2d=False, dtype=float, input_name="sample_weight")
            if weights.ndim != 1:
                raise RulegenError("sample_weight needs one number for each row.")
        check_consistent_length(next(iter(columns.values()), y), y, weights)
        return columns, target, y, weights

    def _learn(
        self,
        columns: dict[str, Any],
        target: str,
        y: Array,
        weights: Any,
        class_weights: Any = None,
        **given: Any,
    ) -> Self:
        """Learn the rules. As scikit-learn requires, a whole sample_weight repeats its row."""

        def add_column(name: str, cells: Array) -> str:
            """Add a column under a name that no other has, and return that name."""
            while name in columns:
                name += "_"
            columns[name] = frames.array(cells)
            return name

        if weights is not None and not (weights % 1).any() and weights.sum() <= MOST_ROWS:
            given["count"], weights = add_column("sample_weight", weights), None
        if class_weights is not None:
            weights = class_weights if weights is None else weights * class_weights
        if weights is not None:
            name = "sample_weight" if class_weights is None else "class_weight"
            given["weight"] = add_column(name, weights)
        target = add_column(target, y)
        given |= self.get_params()
        given.pop("class_weight", None)
        self.model_ = api.learn(pa.table(columns), target, no_estimate=True, **given)
        return self

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the impurity that the rules remove."""
        check_is_fitted(self)
        rule_set, shares = self.model_._rule_set, defaultdict[str, float](float)
        for name, share in importance(rule_set):
            for source in (sources := rule_set.column[name].sources):
                shares[source] += share / len(sources)
        return np.array([shares.get(name, 0.0) for name in self._names(self.n_features_in_)])

    def _rules(self, X: Any) -> list[RuleRecord]:
        check_is_fitted(self)
        return self.model_.explain(pa.table(self._columns(X, reset=False)))


class RuleRegressor(RegressorMixin, RuleEstimator):  # type: ignore[misc]
    """A scikit-learn regressor that learns rules.

    It takes text columns and blanks as they are. After `fit`, `model_` holds the rules.

    The parameters are those of `rulegen.learn`.
    """

    PARAMETERS = _parameters(
        "positive", "cutoff", "cost", "bands", "budget", "precision", "value", "start_from"
    )

    @keywords(PARAMETERS)
    def __init__(self, algorithm: str = "auto", simplify: bool = False, **given: Any) -> None:
        """Store the learning options, which `fit` checks and uses."""
        self._set(algorithm=algorithm, simplify=simplify, **given)

    @keywords()
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the rules, and keep them in `model_`.

        X: The inputs, as a data frame or an array. Text and missing values need no encoding.
        y: The outcome of each row.
        sample_weight: The weight of each row. Whole numbers count as repeated rows.
        """
        columns, target, y, weights = self._checked(X, y, sample_weight)
        y = check_array(y, ensure_2d=False, dtype=float, input_name="y")
        return self._learn(columns, target, y, weights, outcome="quantity")

    def predict(self, X: Any) -> Array:
        """Return the answer for each row of `X`."""
        return np.array([rule.then for rule in self._rules(X)], dtype=float)


class RuleClassifier(ClassifierMixin, RuleEstimator):  # type: ignore[misc]
    """A scikit-learn classifier that learns rules.

    It takes text columns and blanks as they are. After `fit`, `model_` holds the rules.

    The parameters are those of `rulegen.learn`, and `class_weight` as in scikit-learn.
    """

    PARAMETERS = _parameters() | {"class_weight": CLASS_WEIGHT}
    classes_: Array

    @keywords(PARAMETERS)
    def __init__(self, algorithm: str = "auto", simplify: bool = False, **given: Any) -> None:
        """Store the learning options, which `fit` checks and uses."""
        self._set(algorithm=algorithm, simplify=simplify, **given)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.positive is None
        return tags

    @keywords()
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the rules, and keep them in `model_`.

        X: The inputs, as a data frame or an array. Text and missing values need no encoding.
        y: The outcome of each row.
        sample_weight: The weight of each row. Whole numbers count as repeated rows.
        """
        columns, target, y, weights = self._checked(X, y, sample_weight)
        check_classification_targets(y)
        if self.bands is not None:
            raise RulegenError(
                "bands does not go with RuleClassifier, whose answers are classes. Use"
                " rulegen.learn.",
                "bands",
            )
        self.classes_, position = np.unique(y, return_inverse=True)
        if self.positive is not None and len(self.classes_) > 2:
            raise RulegenError(
                "Only binary classification is supported with positive. Fit on y == positive."
            )
        class_weights = None
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            sizes = np.bincount(position, weights)
            class_weights = (sizes.mean() / np.where(sizes, sizes, 1))[position]
        elif self.class_weight is not None:
            by_class = compute_class_weight(self.class_weight, classes=self.classes_, y=y)
            class_weights = by_class[position]
        return self._learn(columns, target, y, weights, class_weights, outcome="classes")

    def _explain(self, X: Any) -> tuple[list[RuleRecord], dict[Label, int]]:
        """Return each row's rule, and the position in `classes_` of each of the model's labels."""
        rules = self._rules(X)
        position = {as_text(label): j for j, label in enumerate(self.classes_)}
        return rules, {label: position[as_text(label)] for label in self.model_.classes}

    def predict(self, X: Any) -> Array:
        """Return the answer for each row of `X`."""
        rules, position = self._explain(X)
        labels: Array = self.classes_[[position[rule.then] for rule in rules]]
        return labels

    def predict_proba(self, X: Any) -> Array:
        """Return the share of each of `classes_` in the rule that answers each row of `X`."""
        rules, position = self._explain(X)
        counts = np.zeros((len(rules), len(self.classes_)))
        counts[:, list(position.values())] = [rule.weights or rule.counts for rule in rules]
        shares: Array = counts / counts.sum(axis=1, keepdims=True)
        return shares
