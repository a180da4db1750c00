"""rulegen as a scikit-learn classifier."""

from typing import Any

import numpy as np
import pyarrow as pa

from rulegen import api
from rulegen.data import frames
from rulegen.data.raw import Array
from rulegen.errors import RulegenError
from rulegen.model.columns import Label, as_text
from rulegen.options import ColumnOptions, LearnOptions, keywords, table

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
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
            raise ImportError("RuleClassifier needs scikit-learn: pip install 'rulegen[sklearn]'")

    class ClassifierMixin:  # type: ignore[no-redef]
        pass


PARAMETERS = table(LearnOptions) | table(ColumnOptions, "nominal", "numeric", "missing")
DEFAULTS = {name: row.default for name, row in PARAMETERS.items()}


class RuleClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Takes text columns and blanks as they are. After `fit`, `model_` holds the rules.

    The parameters are those of `rulegen.learn`.
    """

    @keywords(PARAMETERS)
    def __init__(self, algorithm: str = "auto", simplify: bool = False, **given: Any) -> None:
        for name, value in dict(DEFAULTS, algorithm=algorithm, simplify=simplify, **given).items():
            setattr(self, name, value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An older pickle lacks the parameters that came after it."""
        super().__setstate__(DEFAULTS | state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.classifier_tags.multi_class = self.positive is None
        return tags

    def _columns(self, X: Any, reset: bool) -> dict[str, Any]:
        if hasattr(X, "__arrow_c_stream__"):  # a frame, whose columns each have their own type
            raw = frames.read(X)
            columns = [
                c.dictionary_encode() if name in raw.declared else c
                for name, c in raw.cells.items()
            ]
        else:
            # NumPy would turn the numbers of a mixed list into text.
            X = check_array(
                X, dtype=object if isinstance(X, list) else None, ensure_all_finite=False
            )
            columns = [frames.array(column) for column in X.T]
        validate_data(self, X, reset=reset, skip_check_array=True)
        return dict(
            zip(getattr(self, "feature_names_in_", [f"x{j}" for j in range(len(columns))]), columns)
        )

    def fit(self, X: Any, y: Any) -> "RuleClassifier":
        columns, target = self._columns(X, reset=True), str(getattr(y, "name", None) or "target")
        if y is None:
            raise ValueError("RuleClassifier requires y to be passed, but the target y is None.")
        y = column_or_1d(y, warn=True)
        check_consistent_length(next(iter(columns.values()), y), y)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if self.positive is not None and len(self.classes_) > 2:
            raise RulegenError(
                "Only binary classification is supported with positive. Fit on y == positive."
            )
        while target in columns:
            target += "_"
        self.model_ = api.learn(
            pa.table(columns | {target: frames.array(y)}), target, **self.get_params()
        )
        return self

    def _explain(self, X: Any) -> tuple[list[api.RuleRecord], dict[Label, int]]:
        check_is_fitted(self)
        position = {as_text(label): j for j, label in enumerate(self.classes_)}
        rules = self.model_.explain(pa.table(self._columns(X, reset=False)))
        return rules, {label: position[as_text(label)] for label in self.model_.classes}

    def predict(self, X: Any) -> Array:
        rules, position = self._explain(X)
        labels: Array = self.classes_[[position[rule.then] for rule in rules]]
        return labels

    def predict_proba(self, X: Any) -> Array:
        rules, position = self._explain(X)
        counts = np.zeros((len(rules), len(self.classes_)))
        counts[:, list(position.values())] = [rule.counts for rule in rules]
        shares: Array = counts / counts.sum(axis=1, keepdims=True)
        return shares
