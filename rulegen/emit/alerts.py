"""What the owner of alerts asks first: how many there are, how precise, and what they catch."""

from rulegen.errors import plural
from rulegen.model.language.words import amount, percent, word
from rulegen.model.outcomes.rate import Rate
from rulegen.model.outlook import Catch
from rulegen.model.ruleset import RuleSet
from rulegen.model.tasks import Task


def describe_alerts(rule_set: RuleSet, outcome: Rate) -> list[str]:
    whole, limits = rule_set.whole, describe_limits(rule_set.task)
    if not (whole and rule_set.answered and (catch := caught_by(rule_set))):
        return [limits]
    alerts = outcome.flagged(rule_set.answered).volume
    share = f"{catch.flagged:.2%}{' of the weight' if outcome.weight else ''}"
    volume = f"{alerts:,} of {plural(whole.volume, 'row')} ({share})"
    if days := rule_set.counts.days:
        volume += f", about {amount(alerts / days, 2)} a day"
    judged = outcome.flagged(rule_set.answered).rows
    precision = f"{percent(catch.precision if judged else None)} on these rows"
    if judged < alerts:
        precision = f"{percent(catch.precision)} on the {judged:,} with an outcome"
        precision = precision if judged else "unknown, as no alert has an outcome"
    precision += f", against {percent(outcome.level(whole))} for rows picked at random."
    if expected := rule_set.outlook.precision:
        precision += f" On new rows, expect about {percent(expected)}."
    return [
        f"Alerts: {volume}. {limits}",
        f"Precision: {precision}",
        *describe_catch(rule_set, outcome),
    ]


def describe_catch(rule_set: RuleSet, outcome: Rate) -> list[str]:
    """Say how many of all the cases are in the flagged rows, if the figures are known."""
    whole, answered = rule_set.whole, rule_set.answered
    if not (whole and whole.rows and answered and (catch := caught_by(rule_set))):
        return []
    caught = outcome.correct(outcome.positive, outcome.flagged(answered))
    cases = plural(
        outcome.correct(outcome.positive, whole), "known case" if whole.unlabelled else "case"
    )
    text = f"{caught:,} of {cases} ({percent(catch.cases)}{' by weight' if outcome.weight else ''})"
    if catch.value:
        text += (
            f", and {percent(catch.value)} of the {word(rule_set.task.value or '')} of all cases"
        )
    return [f"Caught: {text}."]


def caught_by(rule_set: RuleSet) -> Catch | None:
    """Return what the flagged rows hold, or None if the rules have no rate or no figures."""
    outcome, whole, answered = rule_set.outcome, rule_set.whole, rule_set.answered
    if not (isinstance(outcome, Rate) and whole and answered):
        return None
    flagged = outcome.flagged(answered)
    audits = (rule_set.audit(rule) for rule in rule_set.rules if outcome.flags(rule.then))
    values = [audit.value for audit in audits if audit and audit.value is not None]
    shares = outcome.coverage(flagged, whole), outcome.share_of_cases(flagged, whole)
    return Catch(*shares, min(sum(values), 1) if values else None, outcome.level(flagged))


def describe_limits(task: Task) -> str:
    budget = plural(task.budget, "row") if isinstance(task.budget, int) else task.budget
    limits = [f"The budget is {budget}."] if budget else []
    if task.precision:
        limits.append(f"The precision must be at least {percent(task.precision)}.")
    return " ".join(limits)
