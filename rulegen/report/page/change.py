"""The page of `diff`: what a change of rules would do, for those who approve it."""

from rulegen.emit import captions
from rulegen.emit.render import render
from rulegen.errors import plural
from rulegen.model import words
from rulegen.model.outcomes.base import Sample
from rulegen.report.difference import Difference, Side
from rulegen.report.page import drawing, lead, scorecard

MOST_REGIONS = 500


@words.isolating()
def html(difference: Difference, old: Side, new: Side) -> str:
    source = lead.file_name(difference.source)
    said = {
        "Purpose": lead.purpose(new.rule_set),
        "Change": [
            f"From {captions.size(old.rule_set)} to {captions.size(new.rule_set)}.",
            *difference.read_differently,
            *difference.moves(),
        ],
    }
    samples = _comparable(old, new)
    if samples:
        rows = f"the {plural(samples['Before'].whole.rows, 'row')} of {source}"
        said["Before"] = [lead.verdict(rows, samples["Before"], "the old rules")]
        said["After"] = [lead.verdict("the same rows", samples["After"], "the new rules")]
        said["Caution"] = ["Rules score higher on any rows that they were learned from."]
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
        headline=_headline(difference, source),
        lead=said | {"Edits": lead.edits(new.rule_set)},
        tiles=scorecard.tiles(samples),
        palette=drawing.Palette(new.rule_set.outcome),
        regions=difference.shown[:MOST_REGIONS],
    )


def _comparable(old: Side, new: Side) -> dict[str, Sample]:
    """Where only one side ranks a class, both are scored as plain classes."""
    if not (old.sample and new.sample) or old.sample.outcome.target != new.sample.outcome.target:
        return {}
    samples = {"Before": old.sample, "After": new.sample}
    if old.sample.outcome.positive == new.sample.outcome.positive:
        return samples
    return {name: own._replace(outcome=own.outcome.plain()) for name, own in samples.items()}


def _headline(difference: Difference, source: str) -> str:
    if difference.equivalent:
        return "Nothing changes: the two give every possible row the same answer."
    if not difference.rows or difference.changed_rows is None:
        return "The answer changes for some rows. No data was given to count them on."
    share = words.percent(difference.changed_rows / difference.rows)
    rows = f"{difference.changed_rows:,} of the {plural(difference.rows, 'row')} of {source}"
    return f"The answer changes for {rows} ({share})."
