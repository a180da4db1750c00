"""What reports say about each kind of outcome and task, and which figures they list."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, overload

from rulegen.errors import plural
from rulegen.model.columns.column import show
from rulegen.model.language.words import amount, first_few, grouped, percent, telling_share, word
from rulegen.model.outcomes.base import Answered, Figures, Outcome, Statistics, total
from rulegen.model.outcomes.classes import Classes
from rulegen.model.outcomes.quantity import Exposure, Quantity
from rulegen.model.outcomes.rate import Rate
from rulegen.model.ruleset import RuleSet
from rulegen.model.tasks import AlertTask, Breach


@dataclass(frozen=True)
class Wording(ABC):
    outcome: Outcome

    LISTED: ClassVar[tuple[str, ...]]  # the figures of a listing, after the rows
    AUDITED: ClassVar[tuple[str, ...]]  # those that follow in a list, where they are known
    SORT: ClassVar[str] = "order"
    WEAK: ClassVar[str]  # what the mark on a weak rule means

    @abstractmethod
    def purpose(self) -> str:
        """What is predicted, in a few words."""

    @abstractmethod
    def caption(self, rows: Statistics) -> str:
        """The mean, the rate, or the commonest class of some rows."""

    @abstractmethod
    def describe(self, figures: Figures) -> str:
        """A rule's headline figure, in a few words."""

    @abstractmethod
    def describe_fit(self, answered: Answered) -> str:
        """How well all the rules do, in a few words."""

    @abstractmethod
    def terms(self) -> str:
        """A sentence that explains the listed figures."""

    def describe_rows(self, whole: Statistics) -> str:
        """A clause to follow the number of rows."""
        return ""

    def describe_costs(self) -> list[str]:
        given = self.outcome.costs.items()
        costs = ", ".join(f"{word(label)} costs {show(cost)}" for label, cost in given)
        sentence = f"Each rule gives its cheapest answer: missing {costs}, any other error 1."
        return [sentence] if costs else []

    def remarks(self, whole: Statistics) -> list[str]:
        """What a reader must know before the listing."""
        weight = self.outcome.weight
        weighted = [f"Rows are counted, and all else is weighted by {word(weight)}."] if weight else []
        return [*weighted, *self.describe_costs()]


class ClassWording(Wording):
    outcome: Classes

    LISTED: ClassVar[tuple[str, ...]] = ("coverage", "accuracy", "accuracy_low", "lift")
    AUDITED: ClassVar[tuple[str, ...]] = ("outcomes", "matches", "changed_if_dropped", "changed_if_dropped_accuracy", "changed_if_dropped_outcomes")
    WEAK = "too few rows, or too mixed, to be sure that it gives the better answer."

    def purpose(self) -> str:
        classes = first_few([word(label) for label in self.outcome.classes], 8)
        return f"{word(self.outcome.target)}, as one of {classes}"

    def caption(self, rows: Statistics) -> str:
        shares, positive = self.outcome.shares(rows), self.outcome.positive
        label = max(shares, key=shares.__getitem__) if positive is None else positive
        return f"{percent(shares[label])} {word(label)}"

    def describe(self, figures: Figures) -> str:
        if figures["accuracy"] is None and figures.get("outcomes"):
            return telling_share(figures["outcomes"])
        return f"{percent(figures['accuracy'])} right"

    def describe_fit(self, answered: Answered) -> str:
        fit = self._describe_answers(answered)
        if self.outcome.costs:
            return f"{fit} at a cost of {self.outcome.cost(answered):.3g} a row"
        return fit

    def _describe_answers(self, answered: Answered) -> str:
        accuracy, actions = self.outcome.accuracy(answered), self.outcome.actions
        if accuracy is None and actions:
            return f"giving {first_few([word(action) for action in actions], 4)}"
        return f"{percent(accuracy)} right{' where they answer a class' if actions else ''}"

    def terms(self) -> str:
        return '"At least" is the low end of the 95% interval for accuracy.'


class RateWording(ClassWording):
    outcome: Rate

    LISTED: ClassVar[tuple[str, ...]] = ("rate", "rate_interval", "lift", "coverage", "cases", "cumulative_rows", "cumulative")
    AUDITED: ClassVar[tuple[str, ...]] = ("matches", "changed_if_dropped", "changed_if_dropped_rate")
    SORT = "lift"
    WEAK = "too few rows to know its rate, or which side of the cutoff it lies on."

    @property
    def case(self) -> str:
        return word(self.outcome.positive)

    def purpose(self) -> str:
        return f"how often {word(self.outcome.target)} is {self.case}. Such a row is called a case"

    def describe_rows(self, whole: Statistics) -> str:
        return f", of which {self.outcome.correct(self.outcome.positive, whole):,} are cases"

    def describe(self, figures: Figures) -> str:
        return f"{percent(figures['rate'])} {self.case}"

    def _describe_answers(self, answered: Answered) -> str:
        outcome = self.outcome
        flagged, whole = outcome.flagged(answered), total(rows for _, rows in answered)
        share = percent(outcome.coverage(flagged, whole)) + (" of the weight" if outcome.weight else "")
        caught = percent(outcome.share_of_cases(flagged, whole))
        return f"flagging {share} to find {caught} of all {self.case}"

    def terms(self) -> str:
        return f'Cases are the rows that are {self.case}. "Lift" is the rate over the whole table\'s.'

    def remarks(self, whole: Statistics) -> list[str]:
        outcome = self.outcome
        text = f"Rate is the share of {self.case}: {percent(outcome.level(whole))} in the whole table."
        if outcome.cutoff is not None or outcome.costs:
            text += f" The cutoff is {percent(outcome.cutoff_in(whole))}."
        return [text, *super().remarks(whole)]


class AlertWording(RateWording):
    LISTED = ("coverage", "rate", "cases")
    AUDITED = ("value", "matches", "matches_rate", "matches_cases", "matches_value", "changed_if_dropped")
    SORT = "order"
    WEAK = "too few rows to be sure that it does better than chance."

    def terms(self) -> str:
        return (
            f'Cases are the rows that are {self.case}, and "Rate" is their share: the'
            " precision. Figures are what a rule adds."
        )

    def remarks(self, whole: Statistics) -> list[str]:
        """Alerts have no cutoff, and their lead gives the table's rate."""
        return Wording.remarks(self, whole)


class QuantityWording(Wording):
    outcome: Quantity

    LISTED = ("coverage", "sd", "mean_low", "mean_high")
    AUDITED = ("matches", "changed_if_dropped", "changed_if_dropped_mean")
    WEAK = "too few rows, or too spread out, to be sure of its answer."
    figure: ClassVar[str] = "mean"  # what a rule's level is called

    @property
    def unit(self) -> str:
        return word(self.outcome.target)

    def purpose(self) -> str:
        return f"the amount of {self.unit}"

    def caption(self, rows: Statistics) -> str:
        return f"{self.figure} {amount(self.outcome.level(rows), 3)}"

    def describe_rows(self, whole: Statistics) -> str:
        return f", whose {self.figure} is {amount(self.outcome.level(whole))}"

    def describe(self, figures: Figures) -> str:
        return f"spread {amount(figures['sd'], 3)}"

    def describe_fit(self, answered: Answered) -> str:
        return f"R² {percent(self.outcome.r2(answered))}"

    def terms(self) -> str:
        return (
            '"Spread" is the standard deviation of a rule\'s rows. "From" and "To" are the 95%'
            " interval of their mean."
        )

    def _answer(self) -> str:
        return f"the {'median' if self.outcome.medians else 'mean'} {self.unit} of its rows"

    def remarks(self, whole: Statistics) -> list[str]:
        link = ". The mean is" if self.outcome.medians else ":"
        level = amount(self.outcome.level(whole))
        text = f"A rule answers {self._answer()}{link} {level} in the whole table."
        return [text, *super().remarks(whole)]


class ExposureWording(QuantityWording):
    figure = "rate"

    @property
    def unit(self) -> str:
        return f"{word(self.outcome.target)} for each {word(self.outcome.exposure or '')}"

    def purpose(self) -> str:
        return self.unit

    def span(self, answered: Answered) -> str:
        rates = [float(then) for then, rows in answered if rows.rows]
        return f"{grouped(min(rates))} to {grouped(max(rates))}"

    def describe_fit(self, answered: Answered) -> str:
        return f"with rates from {self.span(answered)}"

    def _answer(self) -> str:
        return f"its rows' {self.unit}"


BY_OUTCOME: dict[type, type[Wording]] = {
    Classes: ClassWording,
    Rate: RateWording,
    Quantity: QuantityWording,
    Exposure: ExposureWording,
}
BY_TASK: dict[type, type[Wording]] = {AlertTask: AlertWording}  # others follow their outcome


@overload
def wording(subject: Exposure) -> ExposureWording: ...
@overload
def wording(subject: Quantity) -> QuantityWording: ...
@overload
def wording(subject: RuleSet | Outcome) -> Wording: ...
def wording(subject: RuleSet | Outcome) -> Wording:
    if isinstance(subject, Outcome):
        return BY_OUTCOME[type(subject)](subject)
    kind = BY_TASK.get(type(subject.task)) or BY_OUTCOME[type(subject.outcome)]
    return kind(subject.outcome)


def describe_breach(breach: Breach) -> str:
    if breach.limit == "budget":
        alerts = f"{plural(breach.rows, 'alert')} ({breach.actual:.2%})"
        return f"{alerts} are over the budget of {breach.allowed}."
    precision = math.floor(breach.actual * 1000) / 1000  # rounding up could reach the limit
    return f"A precision of {percent(precision)} is below {percent(breach.allowed)}."
