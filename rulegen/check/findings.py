"""The audit of an ordered list: which rules can go, and which do not pay their way."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from rulegen.check.decisions import by_answer
from rulegen.errors import RulegenError
from rulegen.model.columns.column import Label
from rulegen.model.outcomes.base import Statistics
from rulegen.model.outcomes.classes import Classes
from rulegen.model.predicates.regions import Space
from rulegen.model.rules.rule import Role, Rule
from rulegen.model.ruleset import RuleSet

# The limit for proofs that rules can never fire. A rule whose proof takes longer counts as idle.
MOST_COMPARISONS = 50_000


class Fault(Enum):
    IMPOSSIBLE = auto()  # no row can pass the rule's conditions
    UNREACHABLE = auto()  # earlier rules take every row that could pass it
    SHADOWED = auto()  # earlier rules took all the counted rows that passed it
    IDLE = auto()  # none of the counted rows passed it
    REDUNDANT = auto()  # later rules would give its rows the same answer
    SPARE = auto()  # all these rules can go together, and no counted row changes its answer
    POOR = auto()  # its rows do as those of the decision that they would otherwise get


class Evidence(NamedTuple):
    """The share of one class among the rows that a rule decides, and among other decisions'."""

    label: Label
    rows: int  # that the rule decides, and that have an outcome
    share: float
    otherwise: Mapping[Label, float]  # by each decision that those rows could get without it


@dataclass(frozen=True)
class Finding:
    """A fault of some rules. One that has shadows or evidence is about a single rule."""

    fault: Fault
    rules: Sequence[Rule]
    shadows: Sequence[Rule] = ()  # the earlier rules that take its rows
    evidence: Evidence | None = None

    @property
    def is_misordered(self) -> bool:
        """Whether the rule's rows get another answer than the one it was written to give."""
        return any(shadow.then != self.rules[0].then for shadow in self.shadows)


def find_faults(rule_set: RuleSet, labelled: bool = True) -> list[Finding]:
    """Return the findings in the order of their faults. A poor rule needs `labelled` rows."""
    audits, space = rule_set.counts.audit, Space(rule_set.columns)
    rules = [rule for rule in rule_set.rules if rule.id in audits and not rule.is_fallback]
    dead = [rule for rule in rules if not rule_set.volume(rule)]
    reasons = [_why_dead(rule, rule_set, space, MOST_COMPARISONS // len(dead)) for rule in dead]
    misordered = [finding.rules[0] for finding in reasons if finding.is_misordered]
    groups = {
        fault: [finding.rules[0] for finding in reasons if finding.fault is fault]
        for fault in (Fault.IMPOSSIBLE, Fault.IDLE)
    }
    groups[Fault.REDUNDANT] = [
        rule for rule in rules if rule_set.volume(rule) and not audits[rule.id].changed.volume
    ]
    groups[Fault.SPARE] = _safe_to_drop([r for r in rules if audits[r.id].spare], misordered, space)
    findings = [Finding(fault, group) for fault, group in groups.items() if group]
    findings += [finding for finding in reasons if finding.shadows]
    if labelled:
        findings += _poor_rules(rules, rule_set, space)
    return sorted(findings, key=lambda finding: finding.fault.value)


def _overlap(first: Rule, second: Rule, space: Space) -> bool:
    return space.meet({}, [*first.when, *second.when]) is not None


def _are_proved_to_cover(others: Sequence[Rule], rule: Rule, space: Space, steps: int) -> bool:
    """Whether every row that passes the rule passes one of the others."""
    if (box := space.meet({}, rule.when)) is None:
        return True
    with suppress(RulegenError):  # the proof ran out of steps
        return next(space.outside(box, [other.when for other in others], steps), None) is None
    return False


def _why_dead(rule: Rule, rule_set: RuleSet, space: Space, comparisons: int) -> Finding:
    """Explain a rule that answered no row, naming the earlier rules that are in its way."""
    if space.meet({}, rule.when) is None:
        return Finding(Fault.IMPOSSIBLE, [rule])
    earlier = rule_set.rules[: rule_set.rules.index(rule)]
    steps = comparisons // (len(earlier) + 1) + 2
    # Looking for overlaps takes a comparison for each earlier rule, so it too has to fit the limit.
    if len(earlier) > comparisons:
        return Finding(Fault.IDLE, [rule])
    shadows = [other for other in earlier if _overlap(rule, other, space)]
    if _are_proved_to_cover(shadows, rule, space, steps):
        wider = (other for other in shadows if _are_proved_to_cover([other], rule, space, 2))
        first_wider = next(wider, None)
        return Finding(Fault.UNREACHABLE, [rule], [first_wider] if first_wider else shadows)
    fired = [other for other in shadows if rule_set.volume(other)]
    if fired and rule_set.counts.audit[rule.id].matches.volume:
        # A rule that passes every row is the cause, whichever others took some rows before it.
        catch_all = [other for other in fired if _passes_every_row(other, rule_set)]
        return Finding(Fault.SHADOWED, [rule], catch_all[:1] or fired)
    return Finding(Fault.IDLE, [rule])


def _passes_every_row(rule: Rule, rule_set: RuleSet) -> bool:
    """Whether a rule passes all the counted rows that no guard takes, and so starves later ones."""
    audit, whole = rule_set.audit(rule), rule_set.whole
    guarded = sum(rule_set.volume(other) for other in rule_set.rules if other.role is Role.GUARD)
    return bool(audit and whole and audit.matches.volume >= whole.volume - guarded > 0)


def _safe_to_drop(spare: Sequence[Rule], misordered: Sequence[Rule], space: Space) -> list[Rule]:
    """Leave out the misordered rules, and any rule whose rows could then fall to one of those."""
    kept: list[Rule] = []
    for rule in reversed(spare):
        rivals = (later for later in kept if later.then != rule.then)
        if rule in misordered or any(_overlap(rule, later, space) for later in rivals):
            kept.append(rule)
    return [rule for rule in spare if rule not in kept]


def _poor_rules(rules: Sequence[Rule], rule_set: RuleSet, space: Space) -> Iterator[Finding]:
    """Compare the rows that each rule decides with every decision that they could get instead."""
    outcome = rule_set.outcome
    if not (isinstance(outcome, Classes) and rule_set.answered):
        return
    totals = by_answer(rule_set.answered)
    for rule in rules:
        decided = rule_set.counts.audit[rule.id].changed
        label = rule.then if outcome.positive is None else outcome.positive
        # Where most outcomes are unknown, the known ones are exceptions, such as overrides.
        if label not in outcome.classes or not decided.rows or decided.unlabelled > decided.rows:
            continue
        rivals = totals.keys() - {rule.then}
        alike = {other for other in rivals if _does_as(other, rule, label, rule_set, totals)}
        if alike and (others := _answers_without(rule, rule_set, space)) and set(others) <= alike:
            otherwise = {other: outcome.share(label, totals[other]) for other in others}
            evidence = Evidence(label, decided.rows, outcome.share(label, decided), otherwise)
            yield Finding(Fault.POOR, [rule], evidence=evidence)


def _answers_without(rule: Rule, rule_set: RuleSet, space: Space) -> list[Label]:
    """Return the other answers that a rule's rows could get if it were dropped."""
    answers = []
    for later in rule_set.all_rules[rule_set.all_rules.index(rule) + 1 :]:
        if _overlap(rule, later, space):
            answers.append(later.then)
            if _are_proved_to_cover([later], rule, space, 2):
                break
    return [then for then in dict.fromkeys(answers) if then != rule.then]


def _does_as(
    other: Label, rule: Rule, label: Label, rule_set: RuleSet, totals: Mapping[Label, Statistics]
) -> bool:
    """Whether the rows that a rule decides belong with another decision, by their share of a class.

    Their share must lie on the other decision's side, and chance must not explain its distance from
    the share of the rule's own decision.
    """
    outcome, decided = rule_set.outcome, rule_set.counts.audit[rule.id].changed
    assert isinstance(outcome, Classes)
    if not totals[other].rows:
        return False
    own_share, other_share = (outcome.share(label, totals[then]) for then in (rule.then, other))
    share, (low, high) = outcome.share(label, decided), outcome.interval(label, decided)
    if _is_meant_for_more(rule.then, other, rule_set, own_share > other_share):
        return share <= other_share and (high < own_share or own_share <= other_share)
    return share >= other_share and (low > own_share or own_share >= other_share)


def _is_meant_for_more(then: Label, other: Label, rule_set: RuleSet, has_more: bool) -> bool:
    """Whether a decision is for rows with more cases. Nothing ranks actions but their own rates."""
    outcome = rule_set.outcome
    if outcome.positive is None or then == outcome.positive:
        return True
    rank, other_rank = (rule_set.task.rank(outcome, answer) for answer in (then, other))
    return has_more if rank is None or other_rank is None else rank > other_rank
