"""Follow each original column through scikit-learn's preprocessing."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rulegen.errors import RulegenError, quoted
from rulegen.model.columns.column import BLANKS, as_text


class Unknown:
    """Any category that the encoder never saw."""


class Rejected:
    """What a step gives for a value on which scikit-learn raises an error."""


@dataclass(frozen=True)
class Derived:
    """One input of the tree, as a function of one original column's value. NaN is missing."""

    column: str
    of: Callable[[Any], Any] = lambda value: value
    categories: tuple[Any, ...] | None = None  # once an encoder has made it nominal
    changed: bool = False  # by arithmetic, after which values are no longer the user's
    imputed: bool = False

    def then(self, step: Callable[[Any], Any], **changes: Any) -> "Derived":
        """Return this input with one more function applied to its value."""

        def both(value: Any) -> Any:
            value = self.of(value)
            return value if value is Rejected else step(value)

        return replace(self, of=both, **changes)


def is_blank(value: Any) -> bool:
    return not isinstance(value, str | type) and as_text(value) == ""


def through(step: Any, inputs: Sequence[Derived]) -> list[Derived]:
    """Return the outputs of a fitted preprocessing step, given its inputs."""
    if step is None or isinstance(step, str):
        return [] if step == "drop" else list(inputs)
    name = type(step).__name__
    from_sklearn = type(step).__module__.startswith("sklearn.")
    if (
        from_sklearn and name == "FunctionTransformer" and step.func is None
    ):  # a fitted "passthrough"
        return list(inputs)
    if not from_sklearn or name not in STEPS:
        raise RulegenError(
            f"from_sklearn cannot follow {name}. It knows {', '.join(STEPS)}; apply other steps to"
            " the table first."
        )
    return STEPS[name](step, inputs)


def _pipeline(pipeline: Any, inputs: Sequence[Derived]) -> list[Derived]:
    for _, step in pipeline.steps:
        inputs = through(step, inputs)
    return list(inputs)


def _column_transformer(transformer: Any, inputs: Sequence[Derived]) -> list[Derived]:
    if transformer.transformer_weights:
        raise RulegenError(
            "from_sklearn cannot follow transformer_weights. A tree does not need them."
        )
    # Names, masks, slices and callables are resolved to positions only here.
    positions = transformer._transformer_to_input_indices
    return [
        output
        for name, step, _ in transformer.transformers_
        if len(positions[name])
        for output in through(step, [inputs[j] for j in positions[name]])
    ]


def _imputer(imputer: Any, inputs: Sequence[Derived]) -> list[Derived]:
    """Return the filled inputs, and then any indicators of which were missing."""
    if not is_blank(imputer.missing_values):
        raise RulegenError(
            "from_sklearn cannot follow"
            f" SimpleImputer(missing_values={quoted(imputer.missing_values)}). Turn those cells"
            " into NaN first."
        )

    def filled(column: Derived, fill: Any) -> Derived:
        fill = fill.item() if isinstance(fill, np.generic) else fill
        return column.then(lambda value: fill if is_blank(value) else value, imputed=True)

    outputs = [
        filled(column, fill)
        for column, fill in zip(inputs, imputer.statistics_)
        if not is_blank(fill)
    ]
    flagged = imputer.indicator_.features_ if imputer.indicator_ else ()
    return outputs + [
        inputs[j].then(lambda value: float(is_blank(value)), changed=True) for j in flagged
    ]


def _scaler(scaler: Any, inputs: Sequence[Derived]) -> list[Derived]:
    def scaled(column: Derived, j: int) -> Derived:
        mean = float(scaler.mean_[j]) if scaler.with_mean else 0.0
        scale = float(scaler.scale_[j]) if scaler.with_std else 1.0
        return column.then(lambda value: (value - mean) / scale, changed=True)

    return [scaled(column, j) for j, column in enumerate(inputs)]


def _infrequent(encoder: Any, j: int) -> set[str]:
    """Return the categories of input `j` that the encoder puts together in one last group."""
    by_input = getattr(encoder, "infrequent_categories_", None)
    if by_input is None or by_input[j] is None:
        return set()
    return set(map(as_text, by_input[j].tolist()))


def _category_groups(
    encoder: Any, column: Derived, j: int
) -> tuple[Derived, Callable[[Any], int | None], int]:
    """Return the input as nominal, a function from a value to its group, and the group count."""
    categories = encoder.categories_[j].tolist()
    _check_categories(column, categories)
    rare_texts = _infrequent(encoder, j)
    common = [text for text in map(as_text, categories) if text not in rare_texts]
    position = {text: k for k, text in enumerate(common)} | dict.fromkeys(rare_texts, len(common))
    present = tuple(category for category in categories if not is_blank(category))

    def group(value: Any) -> int | None:
        return None if value is Unknown else position.get(as_text(value))

    return replace(column, categories=present, changed=True), group, len(common) + bool(rare_texts)


def _check_categories(column: Derived, categories: list[Any]) -> None:
    """Refuse categories that rules could not tell apart as the encoder does."""
    name = quoted(column.column)
    if column.changed:
        raise RulegenError(
            f"from_sklearn cannot follow an encoder after {name} was scaled or encoded. Encode it"
            " first."
        )
    seen = {""} if column.imputed else set()
    for category in categories:
        text = as_text(category)
        if text in seen or (isinstance(category, str) and (text != category or text in BLANKS)):
            raise RulegenError(
                f"The category {quoted(category)} of {name} would be merged with another or with "
                "missing, as rulegen trims text and has one missing value. Clean it and fit again."
            )
        seen.add(text)


def _one_hot(encoder: Any, inputs: Sequence[Derived]) -> list[Derived]:
    def outputs(column: Derived, j: int) -> list[Derived]:
        nominal, group, size = _category_groups(encoder, column, j)
        drop = None if encoder.drop_idx_ is None else encoder.drop_idx_[j]
        dropped = None if drop is None else group(encoder.categories_[j][drop])
        unknown_is_rare = _infrequent(encoder, j) and encoder.handle_unknown != "ignore"
        otherwise = size - 1 if unknown_is_rare else None

        def hot(wanted: int) -> Callable[[Any], Any]:
            def value_of(value: Any) -> Any:
                if (position := group(value)) is None and encoder.handle_unknown == "error":
                    return Rejected
                return float((otherwise if position is None else position) == wanted)

            return value_of

        return [nominal.then(hot(k)) for k in range(size) if k != dropped]

    return [output for j, column in enumerate(inputs) for output in outputs(column, j)]


def _ordinal(encoder: Any, inputs: Sequence[Derived]) -> list[Derived]:
    def output(column: Derived, j: int) -> Derived:
        nominal, group, _ = _category_groups(encoder, column, j)
        last = encoder.categories_[j][-1]
        passes_nan = isinstance(last, float | np.floating) and math.isnan(last)

        def code(value: Any) -> Any:
            if passes_nan and is_blank(value):
                return float(encoder.encoded_missing_value)
            if (position := group(value)) is not None:
                return float(position)
            return Rejected if encoder.handle_unknown == "error" else float(encoder.unknown_value)

        return nominal.then(code)

    return [output(column, j) for j, column in enumerate(inputs)]


STEPS: dict[str, Callable[[Any, Sequence[Derived]], list[Derived]]] = {
    "Pipeline": _pipeline,
    "ColumnTransformer": _column_transformer,
    "OneHotEncoder": _one_hot,
    "OrdinalEncoder": _ordinal,
    "SimpleImputer": _imputer,
    "StandardScaler": _scaler,
}
