"""The audit of an ordered list: which rules can go, and which do not pay their way."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto

from rulegen.errors import RulegenError
from rulegen.model.outcomes.classes import Classes
from rulegen.model.outcomes.rate import Rate
from rulegen.model.predicates.regions import Space
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet

# The limit for proofs that rules can never fire. A rule whose proof takes longer counts as idle.
MOST_COMPARISONS = 50_000


class Fault(Enum):
    UNREACHABLE = auto()  # no possible row reaches the rule and passes it
    IDLE = auto()  # none of the counted rows did
    REDUNDANT = auto()  # later rules would give its rows the same answer
    SPARE = auto()  # all these rules can go together, and no counted row changes its answer
    POOR = auto()  # it does no better than the table's rate


@dataclass(frozen=True)
class Finding:
    fault: Fault
    rule_ids: list[str]


def find_faults(rule_set: RuleSet, labelled: bool = True) -> list[Finding]:
    """Group the rules by fault. Without `labelled` rows, no rule can be called poor."""
    audits = rule_set.counts.audit
    rules = [rule for rule in rule_set.rules if rule.id in audits and not rule.is_fallback]
    idle = [rule for rule in rules if not rule_set.rows(rule)]
    unreachable = _unreachable(idle, rule_set)
    groups = {
        Fault.UNREACHABLE: unreachable,
        Fault.IDLE: [rule for rule in idle if rule not in unreachable],
        Fault.REDUNDANT: [r for r in rules if rule_set.rows(r) and not audits[r.id].changed.rows],
        Fault.SPARE: [rule for rule in rules if audits[rule.id].spare],
        Fault.POOR: [rule for rule in rules if labelled and _is_poor(rule, rule_set)],
    }
    return [Finding(fault, [r.id for r in group]) for fault, group in groups.items() if group]


def _unreachable(idle: Sequence[Rule], rule_set: RuleSet) -> list[Rule]:
    """Return the idle rules that are impossible, or that earlier rules provably cover."""
    space, unreachable = Space(rule_set.columns), []
    position = {rule.id: j for j, rule in enumerate(rule_set.rules)}
    for rule in idle:
        box, earlier = space.meet({}, rule.when), rule_set.rules[: position[rule.id]]
        steps = MOST_COMPARISONS // len(idle) // (len(earlier) + 1) + 2
        rest = space.outside(box, [other.when for other in earlier], steps) if box else iter(())
        with suppress(RulegenError):  # the proof ran out of steps
            if next(rest, None) is None:
                unreachable.append(rule)
    return unreachable


def _is_poor(rule: Rule, rule_set: RuleSet) -> bool:
    """Judge a rule on the rows that would get another answer without it."""
    outcome, whole = rule_set.outcome, rule_set.whole
    if not (whole and (audit := rule_set.audit(rule)) and (decided := audit.changed).rows):
        return False
    if isinstance(outcome, Rate):
        return outcome.flags(rule.then) and outcome.level(decided) <= outcome.level(whole)
    if isinstance(outcome, Classes) and rule.then in outcome.classes:
        return outcome.share(rule.then, decided) < outcome.share(rule.then, whole)
    return False
