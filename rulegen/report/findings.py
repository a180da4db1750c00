"""The audit of an ordered list, in sentences."""

from collections.abc import Sequence

from rulegen.check.findings import Evidence, Fault, Finding, find_faults
from rulegen.errors import plural
from rulegen.interface import how_to, option_name
from rulegen.model.language.words import percent, word
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet

MOST_NAMED = 30
OPENINGS = {
    Fault.IMPOSSIBLE: "Rules that can never fire, as no row can meet their conditions: ",
    Fault.IDLE: "Rules that never fired on these rows: ",
    Fault.REDUNDANT: "Rules that change no answer, as later rules would give the same one: ",
    Fault.SPARE: "These can be removed together, and no answer on these rows changes: ",
}
Sentence = list[str | Rule]  # a page shows each rule as a link, with its name


def findings(rule_set: RuleSet) -> list[str]:
    """Describe the faults that a list's saved counts show."""
    return describe_findings(find_faults(rule_set))


def describe_findings(faults: Sequence[Finding]) -> list[str]:
    """Describe faults to someone who runs rulegen, with the edits that act on them."""
    lines = []
    for finding in faults:
        if finding.fault is Fault.SPARE:
            command = _drop(finding.rules)
            lines.append(f"This edit drops rules and changes no answer on these rows: {command}")
        else:
            parts = _sentence(finding)
            lines.append("".join(part if isinstance(part, str) else part.id for part in parts))
    if poor := [finding.rules[0] for finding in faults if finding.fault is Fault.POOR]:
        rules = "rules that do not set their" if poor[1:] else "rule that does not set its"
        lines.append(f"This edit drops the {rules} rows apart, and changes answers: {_drop(poor)}")
    return lines


def advice(faults: Sequence[Finding]) -> list[Sentence]:
    """Describe faults to the owner of the rules, who reads a page and runs no commands."""
    return [
        [*_sentence(finding), " Consider removing it."] if finding.evidence else _sentence(finding)
        for finding in faults
    ]


def _drop(rules: Sequence[Rule]) -> str:
    return how_to("edit", option_name("drop", [rule.id for rule in rules]))


def _sentence(finding: Finding) -> Sentence:
    if finding.evidence:
        return [finding.rules[0], _comparison(finding.evidence)]
    if finding.shadows:
        return _shadowing(finding)
    return [OPENINGS[finding.fault], *_listed(finding.rules), "."]


def _listed(rules: Sequence[Rule], separator: str = ", ") -> Sentence:
    parts: Sentence = [part for rule in rules[:MOST_NAMED] for part in (separator, rule)]
    rest = [f" and {len(rules) - MOST_NAMED:,} more"] if rules[MOST_NAMED:] else []
    return [*parts[1:], *rest]


def _shadowing(finding: Finding) -> Sentence:
    [rule] = finding.rules
    problem = " never fired: every row that fits it also fits an earlier rule, "
    if finding.fault is Fault.UNREACHABLE:
        problem = " can never fire: every row that fits it goes first to "
    sentence: Sentence = [rule, problem, *_listed(finding.shadows, " or "), "."]
    if finding.is_misordered:
        rival = next(shadow for shadow in finding.shadows if shadow.then != rule.then)
        sentence += [" ", rival, f" gives {word(rival.then)} and ", rule]
        sentence += [f" gives {word(rule.then)}, so their order is the likely mistake."]
    return sentence


def _comparison(evidence: Evidence) -> str:
    shares = evidence.otherwise.items()
    others = ", or ".join(
        f"{word(then)}, where that share is {percent(share)}" for then, share in shares
    )
    return (
        f" does not set its rows apart: it decides {plural(evidence.rows, 'row')} with an outcome,"
        f" and {percent(evidence.share)} of them are {word(evidence.label)}. They would otherwise"
        f" get {others}."
    )
