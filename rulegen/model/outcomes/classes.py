"""The outcome whose answer is a label."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, Self

from rulegen.errors import RulegenError, option_error, quoted, some, suggest
from rulegen.interface import option_name
from rulegen.model import limits
from rulegen.model.columns.column import NUMBER, Label, as_text, show
from rulegen.model.outcomes.base import REFUTING, Answered, Figures, Outcome, Statistics, total
from rulegen.model.outcomes.significance import binomial_test, fisher_test, wilson_interval


@dataclass(frozen=True)
class Classes(Outcome):
    """One of several labels.

    The sums are the rows of each class. With weights, each class's weight and then the sum of
    all squared weights follow.
    """

    HEADLINE = "accuracy"
    OUTPUTS: ClassVar[Mapping[str, str]] = {"confidence": "accuracy"}
    SEGMENTS = False

    @cached_property
    def _positions(self) -> dict[Label, int]:
        return {label: j for j, label in enumerate(self.classes)}

    def position(self, value: Label) -> int | None:
        return self._positions.get(value)

    def including(self, values: Sequence[Label], source: str) -> Self:
        if len(values) > 2 * limits.CLASSES or all(self.position(v) is None for v in values):
            raise RulegenError(
                f"{source}: the target holds {some(values) or 'nothing'}, but the rules answer "
                f"{some(self.classes)}. Spell the classes as in training."
            )
        new = (value for value in values if self.position(value) is None)
        whole = (int(v) if isinstance(v, float) and v.is_integer() else v for v in new)
        return replace(self, classes=(*self.classes, *whole))

    def widened(self, evidence: Statistics) -> Statistics:
        sums, known = evidence.sums, len(evidence.sums) // (2 if self.weight else 1)
        none = (0,) * (len(self.classes) - known)
        weights = (*sums[known:-1], *none, sums[-1]) if self.weight else ()
        return Statistics(evidence.rows, (*sums[:known], *none, *weights))

    def with_costs(self, given: Iterable[str]) -> Self:
        """Each is LABEL=N."""
        costs = {}
        for text in given:
            name, _, number = text.rpartition("=")
            if not (name and NUMBER.fullmatch(number.strip()) and 0 < float(number) < math.inf):
                raise RulegenError(
                    f"{option_name('cost')} needs LABEL=N with N above 0, not {quoted(text)}.",
                    "cost",
                )
            if (label := find_class(name, self.classes, "cost")) in costs:
                raise option_error("cost", f"{quoted(label)} has two costs. Give it one.")
            costs[label] = float(number)
        return replace(self, costs=costs)

    def statistics(self, sums: Sequence[Any]) -> Statistics:
        slots = len(self.classes) or 1
        counts = tuple(map(int, sums[:slots]))
        weights = (*sums[slots : 2 * slots], sum(sums[2 * slots :])) if self.weight else ()
        return Statistics(sum(counts), counts + weights)

    def counts(self, evidence: Statistics) -> tuple[int, ...]:
        return evidence.sums[: len(self.classes) or 1]

    def unweighted(self, evidence: Statistics) -> Statistics:
        return Statistics(evidence.rows, self.counts(evidence))

    def weights(self, evidence: Statistics) -> tuple[Any, ...]:
        return evidence.sums[len(self.classes) or 1 : -1] if self.weight else evidence.sums

    def size(self, evidence: Statistics) -> Any:
        return sum(self.weights(evidence)) if self.weight else evidence.rows

    def effective_rows(self, evidence: Statistics) -> float:
        if not (self.weight and evidence.rows):
            return evidence.rows
        return float(self.size(evidence) ** 2 / evidence.sums[-1])

    def correct(self, then: Label, evidence: Statistics) -> int:
        return int(self._of(then, self.counts(evidence)))

    def _of(self, label: Label, by_class: Sequence[Any]) -> Any:
        """The answer for unknown values need not be a class."""
        return by_class[self._positions[label]] if label in self._positions else 0

    def share(self, label: Label, evidence: Statistics) -> float:
        return float(self._of(label, self.weights(evidence)) / (self.size(evidence) or 1))

    def _hits(self, label: Label, evidence: Statistics) -> tuple[float, float]:
        """The effective rows of one class, and of all."""
        rows = self.effective_rows(evidence)
        hits = self.share(label, evidence) * rows if self.weight else self.correct(label, evidence)
        return hits, rows

    def interval(self, label: Label, evidence: Statistics) -> tuple[float, float]:
        return wilson_interval(*self._hits(label, evidence))

    def stakes(self, evidence: Statistics) -> Sequence[Any]:
        """What it would cost to miss each class."""
        if not self.costs:
            return self.weights(evidence)
        pairs = zip(self.classes, self.weights(evidence))
        return [weight * Fraction(str(self.costs.get(label, 1))) for label, weight in pairs]

    def cost(self, answered: Answered) -> float:
        """Of the errors, for each row."""
        lost = sum(
            sum(self.stakes(own)) - self._of(then, self.stakes(own)) for then, own in answered
        )
        return float(lost / (sum(self.size(own) for _, own in answered) or 1))

    def answer(self, evidence: Statistics, whole: Statistics) -> Label:
        """The cheapest. A tie goes to the commonest class in the table, then to the first."""
        ranks = list(zip(self.stakes(evidence), self.weights(whole)))
        return self.classes[ranks.index(max(ranks))]

    def figures(self, then: Label, evidence: Statistics, whole: Statistics) -> Figures:
        is_judged = evidence.rows and not self.is_action(then)
        shown = {"outcomes": self.mix(evidence)} if self.actions else {}
        return shown | {
            "rows": evidence.rows,
            "correct": self.correct(then, evidence),
            "coverage": self.coverage(evidence, whole),
            "accuracy": self.share(then, evidence) if is_judged else None,
            "accuracy_low": self.interval(then, evidence)[0] if is_judged else None,
            "lift": self._lift(then, evidence, whole),
        }

    def mix(self, evidence: Statistics) -> dict[str, float] | None:
        """The share of each class, by its text."""
        shares = self.shares(evidence).items()
        return {show(label): share for label, share in shares} if evidence.rows else None

    def _lift(self, label: Label, evidence: Statistics, whole: Statistics) -> float | None:
        in_whole = self._of(label, self.weights(whole))
        if not (evidence.rows and in_whole):
            return None
        return float(self.share(label, evidence) * self.size(whole) / in_whole)

    def _break_even(self, label: Label) -> float:
        """The share above which a label is the cheapest answer, whatever the other rows are."""
        other = max((self.costs.get(c, 1) for c in self.classes if c != label), default=1)
        return other / (other + self.costs.get(label, 1))

    def is_weak(self, then: Label, evidence: Statistics, whole: Statistics) -> bool:
        if self.is_action(then):
            return False
        return not evidence.rows or self.interval(then, evidence)[0] < self._break_even(then)

    def band(self, then: Label, evidence: Statistics, figures: Figures) -> tuple[float, float]:
        return self.interval(then if self.positive is None else self.positive, evidence)

    def impurity(self, evidence: Statistics) -> float:
        shares = filter(None, self.shares(evidence).values())
        return float(self.size(evidence)) * -sum(share * math.log2(share) for share in shares)

    def change_p_value(self, then: Label, before: Statistics, now: Statistics) -> float:
        return fisher_test(*self._hits(then, before), *self._hits(then, now))

    def refutes(self, then: Label, evidence: Statistics, whole: Statistics) -> bool:
        """A sign test between its label and the best one, against where their costs break even."""
        best = self.answer(evidence, whole)
        (own, _), (better, _) = self._hits(then, evidence), self._hits(best, evidence)
        even = self.costs.get(then, 1) / (self.costs.get(then, 1) + self.costs.get(best, 1))
        return best != then and binomial_test(better, own + better, even) < REFUTING

    def loss_reduction(
        self, first: Label, second: Label, evidence: Statistics, whole: Statistics
    ) -> tuple[float, float]:
        if first == second:
            return 0.0, 0.0
        saved = {first: -self.costs.get(first, 1), second: self.costs.get(second, 1)}
        return self._summed(saved, evidence, whole)

    def _summed(
        self, saved: Mapping[Label, float], evidence: Statistics, whole: Statistics
    ) -> tuple[float, float]:
        """From what a row of each class saves."""
        unit, weights = float(sum(self.stakes(whole))), self.weights(evidence)
        row = float(self.size(evidence)) / (self.effective_rows(evidence) or 1)
        parts = [(each / unit, float(self._of(label, weights))) for label, each in saved.items()]
        return sum(each * n for each, n in parts), sum(each**2 * n * row for each, n in parts)

    def confusion(self, answered: Answered, weighted: bool = False) -> list[list[Any]]:
        """Actual classes by predicted classes, without rows whose answer is no class."""
        matrix = [[0] * len(self.classes) for _ in self.classes]
        for then, evidence in (pair for pair in answered if pair[0] in self._positions):
            for actual, own in enumerate((self.weights if weighted else self.counts)(evidence)):
                matrix[actual][self._positions[then]] += own
        return matrix

    def other_answers(self, answered: Answered) -> dict[Label, tuple[int, ...]]:
        """What `confusion` leaves out: the rows of each class, for each answer that is none."""
        labels = dict.fromkeys(then for then, _ in answered if then not in self._positions)
        return {
            label: self.counts(total(own for then, own in answered if then == label))
            for label in labels
        }

    def judged(self, answered: Answered) -> Answered:
        """Without the rows that get an action, which is neither right nor wrong."""
        return [(then, own) for then, own in answered if own.rows and not self.is_action(then)]

    def accuracy(self, answered: Answered) -> float | None:
        if not (answered := self.judged(answered)):
            return None
        right = sum(self._of(then, self.weights(evidence)) for then, evidence in answered)
        return float(right / (sum(self.size(evidence) for _, evidence in answered) or 1))

    def cheapest(self, whole: Statistics) -> tuple[Label, float]:
        """The best answer to give every row, and its cost."""
        always = ((label, self.cost([(label, whole)])) for label in self.classes)
        return min(always, key=lambda pair: pair[1])

    def scores(self, answered: Answered, losses: Sequence[float]) -> Figures:
        whole, weights = total(own for _, own in answered), self.confusion(answered, weighted=True)
        actual, predicted = list(self.weights(whole)), list(map(sum, zip(*weights)))
        majority = self.classes[actual.index(max(actual))]
        found = {
            "accuracy": self.accuracy(answered),
            "baseline": self.share(majority, whole),
            "majority": majority,
            "positive": self.positive,
            "classes": list(self.classes),
            "confusion": self.confusion(answered),
            "per_class": [
                {
                    "class": label,
                    "rows": self.counts(whole)[j],
                    "precision": float(weights[j][j] / predicted[j]) if predicted[j] else None,
                    "recall": float(weights[j][j] / actual[j]) if actual[j] else None,
                }
                for j, label in enumerate(self.classes)
            ],
        }
        found |= {"actions": list(self.actions)} if self.actions else {}
        if self.costs:
            cheapest, cost = self.cheapest(whole)
            found |= {"cost": self.cost(answered), "baseline_cost": cost, "cheapest": cheapest}
        return found

    def scores_then(self, answered: Answered | None) -> Figures:
        return {"accuracy_then": self.accuracy(answered) if answered else None}


def same_number(first: Label, second: Label) -> bool:
    texts = show(first), show(second)
    return all(map(NUMBER.fullmatch, texts)) and float(texts[0]) == float(texts[1])


def find_class(wanted: Label, classes: Sequence[Label], option: str) -> Label:
    """The class that a user means, typed or as text, in any letter case that is clear."""
    text = as_text(wanted)
    exact = [label for label in classes if as_text(label) == text]
    alike = [label for label in classes if as_text(label).casefold() == text.casefold()]
    equal = [label for label in classes if same_number(label, text)]
    if len(found := exact or alike or equal) == 1:
        return found[0]
    raise option_error(option, f"no class is {quoted(wanted)}. {suggest(text, map(show, classes))}")
