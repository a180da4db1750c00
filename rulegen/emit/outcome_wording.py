"""What reports say about each kind of outcome, and which figures they list."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from rulegen.emit.alerts import describe_catch
from rulegen.errors import plural
from rulegen.model.columns.column import Label, show
from rulegen.model.language.words import (
    amount,
    first_few,
    grouped,
    percent,
    rows_where,
    share_of,
    telling_share,
    word,
)
from rulegen.model.outcomes.base import Answered, Figures, Outcome, Statistics, total
from rulegen.model.outcomes.classes import Classes
from rulegen.model.outcomes.quantity import Quantity
from rulegen.model.outcomes.rate import Rate
from rulegen.model.ruleset import RuleSet
from rulegen.model.tasks import Task


@dataclass(frozen=True)
class Wording(ABC):
    """In the methods, `whole` holds the statistics of the whole table."""

    outcome: Outcome

    LISTED: ClassVar[Sequence[str]]  # the figures of a listing, after the rows
    AUDITED: ClassVar[Sequence[str]]  # those that follow in a list, where they are known
    SORT: ClassVar[str] = "order"  # the figure that a listing is sorted by, by default
    WEAK: ClassVar[str]  # what the mark on a weak rule means
    RANKS_ROWS: ClassVar[bool] = False  # whether reports show a gains curve

    @abstractmethod
    def purpose(self) -> str:
        """Say what the rules do, starting with a verb such as "predicts"."""

    @abstractmethod
    def caption(self, rows: Statistics) -> str:
        """Give the mean, the rate, or the commonest class of some rows."""

    @abstractmethod
    def describe(self, figures: Figures) -> str:
        """Give a rule's headline figure, in a few words."""

    @abstractmethod
    def describe_fit(self, answered: Answered, sample: str) -> str:
        """Say how well all the rules do on a `sample`, such as "690 training rows"."""

    def describe_size(self, count: int, ordered: bool) -> str:
        if ordered:
            return f"{plural(count, 'ordered rule')} and a default"
        return plural(count, "rule")

    def describe_direction(self, increasing: bool) -> str:
        """Say what is guaranteed as a column with a stated direction rises."""
        subject = "rate" if self.outcome.classes or self.outcome.exposure else "answer"
        return f"the {subject} never {'falls' if increasing else 'rises'}"

    def describe_basis(self, rule_set: RuleSet) -> list[str]:
        """Say where the answers come from, if that is not obvious."""
        return ["People wrote these rules, and they were imported."] if rule_set.is_imported else []

    def describe_required_rate(self, task: Task, rate: float) -> str:
        """Name the rate that a rule must reach to flag its rows."""
        is_policy = self.outcome.usual is not None  # a policy of actions has no cutoff
        return f"at {percent(rate)}" if is_policy else f"the {percent(rate)} cutoff"

    def describe_limits(self, task: Task) -> list[str]:
        """State the owner's limits, if the task has any."""
        return []

    @property
    def gives_alerts(self) -> bool:
        """Whether reports may speak of flagged rows. An action is only an alert on request."""
        return False

    def in_short(self, rule_set: RuleSet) -> list[str]:
        """Say how the rules do against the owner's limits, if the task has any."""
        return []

    def describe_totals(self, rule_set: RuleSet) -> list[str]:
        """Say how many cases the rules catch in all, if they flag rows."""
        return []

    def describe_rows(self, whole: Statistics) -> str:
        """Return a clause to follow the number of rows."""
        return ""

    def describe_weight(self) -> list[str]:
        if not (weight := self.outcome.weight):
            return []
        return [f"All figures except counts of rows are weighted by {word(weight)}."]

    def describe_costs(self) -> list[str]:
        given = self.outcome.costs.items()
        costs = ", ".join(f"{word(label)} costs {show(cost)}" for label, cost in given)
        sentence = (
            f"Each rule gives its cheapest answer. Missing {costs}, and any other error costs 1."
        )
        return [sentence] if costs else []

    def remarks(self, whole: Statistics) -> list[str]:
        """Say what a reader must know before the listing."""
        return [*self.describe_weight(), *self.describe_costs()]


class ClassWording(Wording):
    outcome: Classes

    LISTED: ClassVar[Sequence[str]] = ("coverage", "accuracy", "accuracy_low", "lift")
    AUDITED: ClassVar[Sequence[str]] = (
        "outcomes",
        "matches",
        "changed_if_dropped",
        "changed_if_dropped_accuracy",
        "changed_if_dropped_outcomes",
    )
    WEAK = "the rule's rows are too few or too mixed to be sure that its answer is the best one."

    def purpose(self) -> str:
        classes = first_few([word(label) for label in self.outcome.classes], 8)
        return f"predicts {word(self.outcome.target)}, as one of {classes}"

    def caption(self, rows: Statistics) -> str:
        shares, positive = self.outcome.shares(rows), self.outcome.positive
        label = max(shares, key=shares.__getitem__) if positive is None else positive
        return share_of(shares[label], label)

    def describe(self, figures: Figures) -> str:
        if figures["accuracy"] is None and figures.get("outcomes"):
            return telling_share(figures["outcomes"])
        return f"{percent(figures['accuracy'])} right"

    def describe_fit(self, answered: Answered, sample: str) -> str:
        fit = self._describe_answers(answered, sample)
        if self.outcome.costs:
            return f"{fit}, at a cost of {self.outcome.cost(answered):.3g} per row"
        return fit

    def _describe_answers(self, answered: Answered, sample: str) -> str:
        accuracy, actions = self.outcome.accuracy(answered), self.outcome.actions
        if accuracy is None and actions:
            return self.describe_shares(answered, sample)
        exception = ", not counting rows that get an action" if actions else ""
        return f"{percent(accuracy)} right on {sample}{exception}"

    def describe_shares(self, answered: Answered, sample: str) -> str:
        """Give the share of the table that gets each answer, the largest first."""
        whole, totals = total(rows for _, rows in answered), defaultdict[Label, float](float)
        for then, rows in answered:
            totals[then] += self.outcome.coverage(rows, whole)
        largest_first = sorted(totals.items(), key=lambda pair: -pair[1])
        shares = [f"{word(then)} to {percent(share)}" for then, share in largest_first]
        weight = "the weight of " if self.outcome.weight else ""
        return f"giving {first_few(shares, 4)} of {weight}{sample}"


class RateWording(ClassWording):
    outcome: Rate

    LISTED: ClassVar[Sequence[str]] = (
        "rate",
        "rate_interval",
        "lift",
        "coverage",
        "cases",
        "cumulative_rows",
        "cumulative",
    )
    AUDITED: ClassVar[Sequence[str]] = ("matches", "changed_if_dropped", "changed_if_dropped_rate")
    SORT = "lift"
    RANKS_ROWS = True
    WEAK = "the rule has too few rows, or a rate too near the cutoff, to be sure of its answer."

    @property
    def cases(self) -> str:
        return rows_where(self.outcome.target, self.outcome.positive)

    @property
    def gives_alerts(self) -> bool:
        return not self.outcome.actions

    def purpose(self) -> str:
        if self.outcome.actions:
            return f"gives each row a decision. Cases are the {self.cases}"
        return f"predicts the share of {self.cases}. Such a row is called a case"

    def describe_basis(self, rule_set: RuleSet) -> list[str]:
        if rule_set.is_imported or not rule_set.whole:
            return super().describe_basis(rule_set)
        cutoff = percent(self.outcome.cutoff_in(rule_set.whole))
        return [f"A rule flags its rows if their rate of cases reaches {cutoff}, the cutoff."]

    def describe_totals(self, rule_set: RuleSet) -> list[str]:
        return describe_catch(rule_set, self.outcome) if self.gives_alerts else []

    def describe_rows(self, whole: Statistics) -> str:
        return f", of which {self.outcome.correct(self.outcome.positive, whole):,} are cases"

    def describe(self, figures: Figures) -> str:
        return share_of(figures["rate"], self.outcome.positive)

    def _describe_answers(self, answered: Answered, sample: str) -> str:
        if not self.gives_alerts:
            return self.describe_shares(answered, sample)
        outcome = self.outcome
        flagged, whole = outcome.flagged(answered), total(rows for _, rows in answered)
        share = percent(outcome.coverage(flagged, whole)) + (
            " of the weight" if outcome.weight else ""
        )
        caught = percent(outcome.share_of_cases(flagged, whole))
        known = "known " if whole.unlabelled else ""
        return f"flagging {share} of {sample} to catch {caught} of the {known}{self.cases}"

    def remarks(self, whole: Statistics) -> list[str]:
        outcome = self.outcome
        where = "among the rows with an outcome" if whole.unlabelled else "in the whole table"
        text = f"The rate of cases is {percent(outcome.level(whole))} {where}."
        if not whole.rows:
            text = "No row has an outcome yet, so no rate is known."
        if outcome.cutoff is not None or outcome.costs:
            text += f" The cutoff is {percent(outcome.cutoff_in(whole))}."
        return [f"Cases are the {self.cases}. {text}", *super().remarks(whole)]


class QuantityWording(Wording):
    outcome: Quantity

    LISTED = ("coverage", "sd", "mean_low", "mean_high")
    AUDITED = ("matches", "changed_if_dropped", "changed_if_dropped_mean")
    WEAK = "the rule's rows are too few or too spread out to be sure of its answer."
    figure: ClassVar[str] = "mean"  # what a rule's level is called

    @property
    def unit(self) -> str:
        return word(self.outcome.target)

    def purpose(self) -> str:
        return f"predicts the amount of {self.unit}"

    def caption(self, rows: Statistics) -> str:
        return f"{self.figure} {amount(self.outcome.level(rows), 3)}"

    def describe_rows(self, whole: Statistics) -> str:
        return f", whose {self.figure} is {amount(self.outcome.level(whole))}"

    def describe(self, figures: Figures) -> str:
        return f"spread {amount(figures['sd'], 3)}"

    def describe_fit(self, answered: Answered, sample: str) -> str:
        return f"R² {percent(self.outcome.r2(answered))} on {sample}"

    def _answer(self) -> str:
        return f"the {'median' if self.outcome.medians else 'mean'} {self.unit} of its rows"

    def remarks(self, whole: Statistics) -> list[str]:
        level = amount(self.outcome.level(whole))
        text = f"A rule answers {self._answer()}. The {self.figure} of the whole table is {level}."
        return [text, *super().remarks(whole)]


class ExposureWording(QuantityWording):
    figure = "rate"

    @property
    def unit(self) -> str:
        return f"{word(self.outcome.target)} for each {word(self.outcome.exposure or '')}"

    def purpose(self) -> str:
        return f"predicts {self.unit}"

    def span(self, answered: Answered) -> str:
        rates = [float(then) for then, rows in answered if rows.rows]
        return f"{grouped(min(rates))} to {grouped(max(rates))}"

    def describe_fit(self, answered: Answered, sample: str) -> str:
        return f"with rates from {self.span(answered)} on {sample}"

    def _answer(self) -> str:
        return f"its rows' {self.unit}"
