"""The audit of an ordered list, in sentences."""

from collections.abc import Sequence

from rulegen.check.findings import Fault, Finding, find_faults
from rulegen.interface import how_to, option_name
from rulegen.model.language.words import first_few
from rulegen.model.ruleset import RuleSet

SENTENCES = {
    Fault.UNREACHABLE: ["Can never fire, whatever the rows: {ids}."],
    Fault.IDLE: ["Never fired on these rows: {ids}."],
    Fault.REDUNDANT: ["Change no answer, as later rules would give these rows the same: {ids}."],
    Fault.SPARE: ["No answer on these rows changes with: {drop}"],
    Fault.POOR: [
        "Do no better than the table's rate: {ids}.",
        "Dropping those changes answers: {drop}",
    ],
}


def findings(rule_set: RuleSet) -> list[str]:
    """Describe the faults that a list's saved counts show."""
    return describe_findings(find_faults(rule_set))


def describe_findings(faults: Sequence[Finding]) -> list[str]:
    lines = []
    for finding in faults:
        ids = first_few(finding.rule_ids, 30)
        drop = how_to("edit", option_name("drop", finding.rule_ids))
        lines += [text.format(ids=ids, drop=drop) for text in SENTENCES[finding.fault]]
    return lines
