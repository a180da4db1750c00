"""Each algorithm, as a record of what it takes, and how it grows and prunes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from rulegen.errors import RulegenError, option_error, quoted, suggest
from rulegen.formats.raw import RawTable
from rulegen.interface import option_label, option_name
from rulegen.learner.data.dataset import Dataset
from rulegen.learner.data.histograms import HistogramSource
from rulegen.learner.data.nodes import GrowingNode
from rulegen.learner.objectives.base import Cost, Objective
from rulegen.learner.trees import auto, textbook
from rulegen.options import ColumnOptions, LearnOptions, ReadOptions
from rulegen.table.features import Table
from rulegen.table.training import training_table


@dataclass(frozen=True)
class Algorithm:
    grow: Callable[..., GrowingNode]  # from a source and options; or also from these roots
    cost: Callable[[GrowingNode, Objective, Dataset, LearnOptions], Cost]  # given the grown tree
    prune: Callable[[GrowingNode, HistogramSource, LearnOptions, Cost], None]
    # One that is not textbook bins long columns, drops IDs, rounds thresholds and takes
    # constraints.
    textbook: bool = True
    classes_only: bool = False
    # Its own explanation and advice for when it makes no split.
    stuck: tuple[str, str] | None = None

    def settled(self, options: LearnOptions) -> LearnOptions:
        """Refuse the options that this algorithm cannot take, and add those that it implies."""
        chosen = option_name("algorithm", options.algorithm)
        for name in ("order", "increasing", "decreasing", "split_first"):
            if self.textbook and name in options.given:
                problem = f"does not go with {chosen}, which is kept as its textbook has it"
                raise RulegenError(f"{option_label(name)} {problem}. Leave one out.", name)
        if self.classes_only and (options.exposure or options.outcome == "quantity"):
            other = (
                option_name("exposure") if options.exposure else option_name("outcome", "quantity")
            )
            raise RulegenError(
                f"{chosen} is for classes, and {other} for a quantity. Leave one out."
            )
        return replace(options, outcome="classes") if self.classes_only else options

    def table(
        self, raw: RawTable, columns: ColumnOptions, reading: ReadOptions, options: LearnOptions
    ) -> Table:
        raw = replace(raw, orders={}) if self.textbook else raw
        return training_table(raw, columns, reading, self.settled(options))


ALGORITHMS = {
    "auto": Algorithm(
        auto.grow_auto,
        lambda root, objective, *_: auto.leaf_cost(root, objective),
        auto.prune_auto,
        textbook=False,
    ),
    "id3": Algorithm(
        textbook.grow_id3,
        lambda root, objective, *_: objective.loss,
        textbook.prune_id3,
        classes_only=True,
        stuck=(
            "no single column gains anything, and ID3 looks at one at a time",
            "If columns matter only together, as in XOR, add a column that combines them",
        ),
    ),
    "c45": Algorithm(
        textbook.grow_c45,
        lambda root, objective, *_: objective.pessimistic_loss,
        textbook.prune_c45,
        classes_only=True,
    ),
    "cart": Algorithm(
        textbook.grow_cart, lambda root, *given: textbook.cart_cost(*given), textbook.prune_cart
    ),
}


def find_algorithm(name: str) -> Algorithm:
    if name not in ALGORITHMS:
        raise option_error(
            "algorithm", f"{quoted(name)} is unknown. {suggest(str(name), ALGORITHMS)}"
        )
    return ALGORITHMS[name]
