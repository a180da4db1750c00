"""The page of `diff`: what a change of rules would do, for those who approve it."""

from collections import Counter

from rulegen.emit import captions
from rulegen.emit.render import render
from rulegen.emit.wording import describe_breach
from rulegen.errors import plural
from rulegen.model.language import words
from rulegen.model.outcomes.base import Sample
from rulegen.model.outcomes.rate import Rate
from rulegen.model.ruleset import RuleSet
from rulegen.report.difference import Difference, Side
from rulegen.report.page import drawing, lead, scorecard
from rulegen.report.revisions import VERDICTS, is_reordered, revisions, step_between

MOST_REGIONS = 500


@words.isolating()
def html(difference: Difference, old: Side, new: Side) -> str:
    source = lead.file_name(difference.source)
    before, after = old.rule_set, new.rule_set
    found = revisions(before, after)
    verdicts = Counter(own.verdict for own in found)
    counts = ", ".join(f"{verdicts[own]:,} {own}" for own in VERDICTS if verdicts[own])
    names = [lead.file_name(name) if name else "" for name in difference.names]
    said = {
        "Effect": difference.ups_and_downs(),
        "Purpose": lead.purpose(after),
        "Files": [f"From {names[0] or 'the old rules'} to {names[1] or 'the new rules'}."]
        * any(names),
        "Change": [
            *_how(before, after),
            f"From {captions.size(before)} to {captions.size(after)}.",
            f"With the fallbacks: {counts}.",
            *["Some are tried in another order."] * is_reordered(found, before, after),
            *difference.read_differently,
            *difference.moves(),
        ],
        "Settings": [*difference.settings, *_cutoffs(before, after)],
    }
    samples = _comparable(old, new)
    if samples:
        rows = f"the {plural(samples['Before'].whole.rows, 'row')} of {source}"
        said["Before"] = [lead.verdict(rows, samples["Before"], "the old rules")]
        said["After"] = [lead.verdict("the same rows", samples["After"], "the new rules")]
        said["Caution"] = ["Rules score higher on any rows that they were learned from."]
    if after.task.has_limits and samples:
        said["Limits"] = list(map(describe_breach, after.breaches(samples["After"].answered)))
    is_unchanged = difference.equivalent and not (difference.settings or verdicts.keys() - {"kept"})
    said["Also"] = difference.notes
    said["Constraints"] = lead.constraints(new.rule_set)
    if dropped := [text for text in lead.stated(old.rule_set) if text not in said["Constraints"]]:
        said["No longer stated"] = dropped
    return render(
        "page/change.html.j2",
        difference=difference,
        old=old.rule_set,
        rule_set=new.rule_set,
        source=source,
        is_unchanged=is_unchanged,
        headline=_headline(difference, source, is_unchanged),
        lead=said,
        revisions=found,
        rows=(old.rows, new.rows),
        tiles=scorecard.tiles(samples),
        palette=drawing.Palette(new.rule_set.outcome),
        regions=difference.shown[:MOST_REGIONS],
    )


def _how(old: RuleSet, new: RuleSet) -> list[str]:
    if step := step_between(old, new):
        return ["This is an edit." if step.drifted is None else "This is a refresh on new rows."]
    if step := step_between(new, old):
        return [f"This undoes the last {'edit' if step.drifted is None else 'refresh'}."]
    return ["A person edited the file by hand."] * (
        new.history.edited_by_hand > old.history.edited_by_hand
    )


def _cutoffs(*rule_sets: RuleSet) -> list[str]:
    """Where none is set, it follows the rows."""
    found = [
        words.percent(own.outcome.cutoff_in(own.whole))
        for own in rule_sets
        if isinstance(own.outcome, Rate)
        and not own.task.has_limits
        and own.outcome.cutoff is None
        and own.whole
    ]
    said = "The cutoff is the table's own rate, which went from {} to {}."
    return [said.format(*found)] if len(set(found)) == 2 else []


def _comparable(old: Side, new: Side) -> dict[str, Sample]:
    """Where only one side ranks a class, both are scored as plain classes."""
    if not (old.sample and new.sample) or old.sample.outcome.target != new.sample.outcome.target:
        return {}
    samples = {"Before": old.sample, "After": new.sample}
    if old.sample.outcome.positive == new.sample.outcome.positive:
        return samples
    return {name: own._replace(outcome=own.outcome.plain()) for name, own in samples.items()}


def _headline(difference: Difference, source: str, is_unchanged: bool) -> str:
    if is_unchanged:
        return "Nothing changes: the two give every possible row the same answer."
    if difference.equivalent:
        return "No answer changes, for any possible row. But the rules or their settings do."
    if not difference.rows or difference.changed_rows is None:
        return "The answer changes for some rows. No data was given to count them on."
    share = words.percent(difference.changed_rows / difference.rows)
    rows = f"{difference.changed_rows:,} of the {plural(difference.rows, 'row')} of {source}"
    return f"The answer changes for {rows} ({share})."
