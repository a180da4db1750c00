"""Each algorithm, as a record of how it grows and prunes."""

from collections.abc import Callable
from dataclasses import dataclass

from rulegen.errors import RulegenError, quoted, suggest
from rulegen.learner.dataset import Dataset
from rulegen.learner.histograms import HistogramSource
from rulegen.learner.nodes import GrowingNode
from rulegen.learner.trees import auto, textbook
from rulegen.options import LearnOptions


@dataclass(frozen=True)
class Algorithm:
    grow: Callable[..., GrowingNode]  # from a source and options; or also from these roots
    prune: Callable[[GrowingNode, HistogramSource, Dataset, LearnOptions], None]
    binned: bool = False  # searches bins of a long column's values first
    rounds: bool = False  # moves thresholds to round numbers
    screens: bool = False  # leaves out IDs, and points out a column that gives the target away


ALGORITHMS = {
    "auto": Algorithm(auto.grow_auto, auto.prune_auto, binned=True, rounds=True, screens=True),
    "id3": Algorithm(textbook.grow_id3, textbook.prune_id3),
    "c45": Algorithm(textbook.grow_c45, textbook.prune_c45),
    "cart": Algorithm(textbook.grow_cart, textbook.prune_cart),
}


def find_algorithm(name: str) -> Algorithm:
    if name not in ALGORITHMS:
        raise RulegenError(
            f"--algorithm: {quoted(name)} is unknown. {suggest(str(name), ALGORITHMS)}"
        )
    return ALGORITHMS[name]
