"""The expected score in a rule file."""

from typing import Any

from rulegen.model.expected import MEASURES, METHODS, Expected, RareClass
from rulegen.model.outcomes.base import Outcome
from rulegen.rulefile.items import Item
from rulegen.rulefile.values import read_label

FIGURES = ("value", "low", "high", "baseline")


def write_expected(expected: Expected | None) -> dict[str, Any]:
    if expected is None:
        return {}
    figures = {key: getattr(expected, key) for key in FIGURES}
    written = {"measure": expected.measure, **figures, "method": expected.method}
    if rare := expected.rare:
        written["rare"] = {"class": rare.label, "recall": rare.recall}
    return {"expected": written}


def read_expected(top: Item, outcome: Outcome) -> Expected | None:
    item = top.get("expected", None)
    if item.value is None:
        return None
    item.allow(("measure", *FIGURES, "method", "rare"))
    rare, saved = None, item.get("rare", None)
    if saved.value is not None:
        label = read_label(saved.get("class"), outcome.classes)
        rare = RareClass(label, saved.get("recall").number())
    value, low, high, baseline = (item.get(key).number() for key in FIGURES)
    measure, method = item.get("measure").among(MEASURES), item.get("method").among(METHODS)
    return Expected(measure, value, low, high, baseline, method, rare)
