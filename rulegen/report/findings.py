"""The audit of an ordered list: which rules can go, and which do not pay their way."""

from collections.abc import Sequence
from contextlib import suppress

from rulegen.errors import RulegenError
from rulegen.model.language.words import first_few
from rulegen.model.outcomes.classes import Classes
from rulegen.model.outcomes.rate import Rate
from rulegen.model.predicates.regions import Space
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet

# For proofs that rules can never fire. One that takes longer is only said never to have fired.
MOST_COMPARISONS = 50_000


def findings(rule_set: RuleSet, judged: bool = True) -> list[str]:
    """A sentence each. Unless `judged`, the rows have no outcome."""
    audits = rule_set.counts.audit
    rules = [rule for rule in rule_set.rules if rule.id in audits and not rule.is_fallback]
    idle = [rule for rule in rules if not rule_set.rows(rule)]
    dead = _unreachable(idle, rule_set)
    same = [rule for rule in rules if not audits[rule.id].changed.rows and rule not in idle]
    spare = [rule for rule in rules if audits[rule.id].spare]
    poor = [rule for rule in rules if judged and _is_poor(rule, rule_set)]
    groups = {
        "Can never fire, whatever the rows": dead,
        "Never fired on these rows": [rule for rule in idle if rule not in dead],
        "Change no answer, as later rules would give these rows the same": same,
    }
    found = [f"{what}: {_ids(own)}." for what, own in groups.items() if own]
    if spare:
        found.append(f"No answer on these rows changes with: {_command(spare)}")
    if poor:
        found.append(f"Do no better than the table's rate: {_ids(poor)}.")
        found.append(f"Dropping those changes answers: {_command(poor)}")
    return found


def _ids(rules: Sequence[Rule]) -> str:
    return first_few([rule.id for rule in rules], 30)


def _command(rules: Sequence[Rule]) -> str:
    return f"rulegen edit RULES {' '.join(f'--drop {rule.id}' for rule in rules)}"


def _unreachable(idle: Sequence[Rule], rule_set: RuleSet) -> list[Rule]:
    space, found = Space(rule_set.columns), []
    place = {rule.id: j for j, rule in enumerate(rule_set.rules)}
    for rule in idle:
        box, earlier = space.meet({}, rule.when), rule_set.rules[: place[rule.id]]
        steps = MOST_COMPARISONS // len(idle) // (len(earlier) + 1) + 2
        rest = space.outside(box, [own.when for own in earlier], steps) if box else iter(())
        with suppress(RulegenError):
            if next(rest, None) is None:
                found.append(rule)
    return found


def _is_poor(rule: Rule, rule_set: RuleSet) -> bool:
    """Judged on the rows whose answer it decides."""
    outcome, whole = rule_set.outcome, rule_set.whole
    if not (whole and (audit := rule_set.audit(rule)) and (own := audit.changed).rows):
        return False
    if isinstance(outcome, Rate):
        return outcome.flags(rule.then) and outcome.level(own) <= outcome.level(whole)
    if isinstance(outcome, Classes) and rule.then in outcome.classes:
        return outcome.share(rule.then, own) < outcome.share(rule.then, whole)
    return False
