"""What the owner of alerts asks first."""

from rulegen.emit.wording import describe_breach
from rulegen.errors import plural
from rulegen.model.language.words import amount, percent, word
from rulegen.model.outcomes.rate import Rate
from rulegen.model.outlook import Catch
from rulegen.model.ruleset import RuleSet
from rulegen.model.tasks import Task


def lead(rule_set: RuleSet) -> list[str]:
    outcome, whole, answered = rule_set.outcome, rule_set.whole, rule_set.answered
    task = rule_set.task
    if not (task.has_limits and isinstance(outcome, Rate)):
        return []
    found = [_limits(task)]
    if not (whole and answered):
        return found
    flagged = outcome.flagged(answered)
    a_day = (
        f", about {amount(flagged.rows / rule_set.counts.days, 2)} a day"
        if rule_set.counts.days
        else ""
    )
    share = f"{outcome.coverage(flagged, whole):.2%}{' of the weight' * bool(outcome.weight)}"
    precision = percent(outcome.level(flagged) if flagged.rows else None)
    expected, usual = rule_set.outlook.precision, percent(outcome.level(whole))
    outlook = f" On new rows expect about {percent(expected)}, as estimated out of sample." * bool(
        expected
    )
    share_of_value = _value(rule_set, outcome)
    value = f" and {percent(share_of_value)} of their {word(task.value or '')}" * bool(
        share_of_value
    )
    return [
        f"Alerts: {flagged.rows:,} of {plural(whole.rows, 'row')} ({share}){a_day}. {found[0]}",
        f"Precision: {precision} on these rows, against {usual} by chance.{outlook}",
        f"Caught: {percent(outcome.share_of_cases(flagged, whole))} of the cases{value}.",
        *(f"! {describe_breach(breach)}" for breach in rule_set.breaches()),
    ]


def _limits(task: Task) -> str:
    budget = plural(task.budget, "row") if isinstance(task.budget, int) else task.budget
    said = [f"The budget is {budget}."] if budget else []
    if task.precision:
        said.append(f"The precision must be at least {percent(task.precision)}.")
    return " ".join(said)


def budgets(rule_set: RuleSet) -> tuple[tuple[Catch, ...], Catch] | None:
    """What other budgets would catch, and what these rules do."""
    outcome, whole, answered = rule_set.outcome, rule_set.whole, rule_set.answered
    if not (isinstance(outcome, Rate) and whole and answered and rule_set.outlook.budgets):
        return None
    flagged = outcome.flagged(answered)
    shares = outcome.coverage(flagged, whole), outcome.share_of_cases(flagged, whole)
    return rule_set.outlook.budgets, Catch(
        *shares, _value(rule_set, outcome), outcome.level(flagged)
    )


def _value(rule_set: RuleSet, outcome: Rate) -> float | None:
    reaches = (rule_set.audit(rule) for rule in rule_set.rules if outcome.flags(rule.then))
    known = [own.value for own in reaches if own and own.value is not None]
    return min(sum(known), 1) if known else None
