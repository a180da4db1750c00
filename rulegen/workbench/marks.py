"""The marks on rules and nodes, each with its reason. Trees, lists and the inspector share them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from rulegen.errors import plural
from rulegen.model.analysis.drift import ALARM, Drift
from rulegen.model.history.events import SplitChosen
from rulegen.model.language.words import amount, between, percent, word
from rulegen.model.outcomes.base import Outcome, Statistics
from rulegen.model.outcomes.classes import Classes
from rulegen.model.outcomes.rate import VAGUE, Rate
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.model.tasks import AlertTask
from rulegen.options import EmitOptions
from rulegen.report.listing import listing
from rulegen.workbench.steps import Step


class Mark(NamedTuple):
    name: str  # as the page shows it
    style: str  # the CSS class that gives its colour
    reason: str  # a whole sentence

    def because(self, reason: str) -> "Mark":
        return self._replace(reason=reason)


# Here each reason is the general one, for a key.
WRONG = Mark("wrong", "wrong", "Its rows show, beyond chance, that another answer does better.")
WEAK = Mark("weak", "weak", "It has too few rows to be sure of its figure.")
CLOSE_CALL = Mark("close call", "close", "Its figure is known, but another answer may be as good.")
DOES_NOT_HOLD = Mark(
    "does not hold", "decayed", "On the holdout it differs by more than chance explains."
)
EDITED = Mark("edited", "edited", "A person chose or changed it.")
MARKS = (WRONG, WEAK, CLOSE_CALL, DOES_NOT_HOLD, EDITED)


@lru_cache(maxsize=4)
def marks_of(step: Step) -> Mapping[str, Sequence[Mark]]:
    """Return the marks of every rule and node, by its id."""
    rule_set, history = step.rule_set, step.rule_set.history
    ids = [node.id for node in rule_set.body.nodes] + [rule.id for rule in rule_set.all_rules]
    marks: dict[str, list[Mark]] = {key: [] for key in ids}
    edits: dict[str, list[str]] = {key: [] for key in ids}
    for node in rule_set.body.nodes:
        if history.find(SplitChosen, node.id):
            choice = "chose this split" if node.children else "merged rules into this one"
            edits[node.id].append(f"A person {choice}.")
    for entry in listing(rule_set, EmitOptions(sort="order")).entries:
        if entry.wrong:
            marks[entry.rule.id].append(WRONG)
        elif entry.weak:
            marks[entry.rule.id].append(_doubt(rule_set, entry.rule))
        if phrases := history.edited(entry.rule):
            edits[entry.rule.id].append(f"Edited: {phrases}.")
    for rule, mark in _not_holding(step):
        marks[rule.id].append(mark)
    for key, sentences in edits.items():
        if sentences:
            marks[key].append(EDITED.because(" ".join(sentences)))
    return marks


def warnings_of(step: Step, key: str) -> list[Mark]:
    """Return the marks that cast doubt on the rule with this id."""
    return [mark for mark in marks_of(step).get(key, ()) if mark.name != EDITED.name]


def _doubt(rule_set: RuleSet, rule: Rule) -> Mark:
    """Say why a listing calls this rule weak: for want of rows, or as its answer is close."""
    outcome, statistics, whole = rule_set.outcome, rule_set.statistics(rule), rule_set.whole
    if not (statistics and statistics.rows and whole):
        return WEAK.because("It answers no training row that has an outcome.")
    rows = plural(statistics.rows, "row")
    if not isinstance(outcome, Classes):
        figure = _figure_name(rule_set)
        return WEAK.because(f"Its {figure} is uncertain, as it rests on {rows} that may vary much.")
    label = outcome.positive if isinstance(outcome, Rate) else rule.then
    low, high = outcome.interval(label, statistics)
    span = between((low, high))
    if high - low > VAGUE:
        return WEAK.because(f"With {rows}, its {_figure_name(rule_set)} could be {span}.")
    if not isinstance(outcome, Rate):
        return CLOSE_CALL.because(
            f"Its rows are too mixed to be sure that {word(label)} is the best answer:"
            f" it is right for {span} of such rows."
        )
    if isinstance(rule_set.task, AlertTask):
        usual = percent(outcome.level(whole))
        return CLOSE_CALL.because(f"Its rate could be {span}, and that of all rows is {usual}.")
    cutoff = percent(outcome.cutoff_in(whole))
    return CLOSE_CALL.because(f"Its rate could be {span}, on either side of the {cutoff} cutoff.")


def _not_holding(step: Step) -> Iterator[tuple[Rule, Mark]]:
    """Yield the rules whose figure differs on the holdout beyond chance.

    Each rule is tested alone. A report allows for the number of rules, but here that would mark
    the same figures in one model and not in the next, and an edit would move other rules' marks.
    """
    rule_set, unseen = step.rule_set, step.unseen
    if not unseen:
        return
    on_holdout = [statistics for _, statistics in unseen.answered]
    drift = Drift(rule_set.as_baseline, rule_set.outcome, unseen.outcome, on_holdout)
    name = _figure_name(rule_set)
    write = percent if rule_set.outcome.classes else amount
    for rule, held_out in zip(rule_set.body.listed, on_holdout):
        training = rule_set.statistics(rule)
        if not training or drift.headline.get(rule.id, 1) >= ALARM:
            continue
        before = _figure(rule_set.outcome, rule, training)
        after = _figure(unseen.outcome, rule, held_out)
        if name == "accuracy" and after > before:
            continue
        reason = (
            f"Its {name} is {write(before)} in training but {write(after)} on the holdout,"
            " which is more than chance explains."
        )
        yield rule, DOES_NOT_HOLD.because(reason)


def _figure_name(rule_set: RuleSet) -> str:
    return "rate" if rule_set.outcome.exposure else rule_set.outcome.HEADLINE


def _figure(outcome: Outcome, rule: Rule, statistics: Statistics) -> float:
    return float(outcome.figures(rule.then, statistics, statistics)[outcome.HEADLINE] or 0)
