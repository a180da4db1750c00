"""What the text and Markdown listings show: the score, a few figures, and the audit apart."""

from dataclasses import replace

from rulegen.emit import captions, expected
from rulegen.emit.wording import wording
from rulegen.model.language.words import first_few
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions
from rulegen.report.document import Table
from rulegen.report.listing import Listing, listing, tried_in_order

# The page and the decision table have room for these figures.
DETAILS = (
    "accuracy_low",
    "lift",
    "rate_interval",
    "cumulative_rows",
    "cumulative",
    "mean_low",
    "mean_high",
)
AUDIT_PREFIXES = ("matches", "changed_if_dropped")
AUDIT_HEADING = "Audit: what each rule adds"
AUDIT_REMARK = "A row can fit several rules, so dropping one need not change that row's answer."


def score(rule_set: RuleSet) -> list[str]:
    """Return the opening sentences: how well the rules do, and what to compare that with."""
    lines, outcome = [f"{captions.summary(rule_set)}."], rule_set.outcome
    if estimate := rule_set.expected:
        lines += expected.describe(estimate)
        if estimate.beats_baseline:  # otherwise a caution has said what it is
            lines.append(f"The baseline is the score of {expected.describe_baseline(estimate)}.")
    elif rule_set.whole and rule_set.whole.rows and outcome.classes and outcome.positive is None:
        commonest = wording(rule_set).caption(rule_set.whole)
        lines.append(f"The baseline is the share of the commonest class: {commonest}.")
    return lines


def short_listing(rule_set: RuleSet, options: EmitOptions) -> tuple[Listing, Table]:
    """Return the listing with its main figures, and the table of its audit.

    Fallbacks that only repeat the answer of a later one are left out.
    """
    full = listing(rule_set, options, largest_first=True)
    needed = rule_set.with_fewest_fallbacks().fallbacks
    headings = {
        name: heading
        for name, heading in full.headings.items()
        if name not in DETAILS and not name.startswith(AUDIT_PREFIXES)
    }
    shown = replace(full, headings=headings)
    if not options.sort and rule_set.whole and full.entries[1:] and not tried_in_order(rule_set):
        first = "highest rate" if wording(rule_set).SORT == "lift" else "most rows"
        shown = replace(
            shown, remarks=[*full.remarks, f"The rule with the {first} is listed first."]
        )
    if left_out := [rule.id for rule in full.fallbacks if rule not in needed]:
        remark = (
            f"Not shown: {first_few(left_out, 8)}. A fallback is left out if the ones that are"
            " shown give its rows the same answer."
        )
        shown = replace(shown, fallbacks=needed, legend=[*full.legend, remark])
    return shown, _audit(full)


def _audit(full: Listing) -> Table:
    names = [name for name in full.headings if name.startswith(AUDIT_PREFIXES)]
    audited = [entry for entry in full.entries if any(name in entry.figures for name in names)]
    rows = [[entry.rule.id, *map(entry.text, names)] for entry in audited]
    return Table(["Rule", *(full.headings[name] for name in names)], rows)
