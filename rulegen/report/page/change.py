"""The page of `diff`: what a change of rules would do, for those who approve it."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from rulegen.check.diff import Difference, Disagreement
from rulegen.check.flows import Impact
from rulegen.check.rule_changes import RuleChange, Verdict, is_reordered, rule_changes, step_between
from rulegen.emit import captions
from rulegen.emit.render import render
from rulegen.emit.task_wording import describe_breach
from rulegen.errors import plural
from rulegen.model.language import words
from rulegen.model.outcomes.base import Sample
from rulegen.model.outcomes.rate import Rate
from rulegen.model.ruleset import RuleSet
from rulegen.report import difference as describe
from rulegen.report import reasons
from rulegen.report.decisions import decision_changes
from rulegen.report.page import drawing, lead, scorecard

MOST_REGIONS = 500
MOST_SWAPS = 100


class Group(NamedTuple):
    """Rows that go from one rule to another, and lie in any of these regions."""

    regions: list[Disagreement]
    rows: int | None


@words.isolating()
def html(difference: Difference, names: tuple[str, str], regions: list[Disagreement]) -> str:
    old, new, impact = difference.old, difference.new, difference.impact
    source, step = lead.file_name(difference.source), step_between(old, new)
    changes, samples = rule_changes(old.snapshot, new, step), _comparable_samples(difference)
    shifts, settings = describe.ups_and_downs(difference), describe.changed_settings(difference)
    topics = {"Effect": shifts, "Purpose": lead.purpose(new)}
    if any(names):
        old_name, new_name = (lead.file_name(name) if name else "" for name in names)
        topics["Files"] = [f"From {old_name or 'the old rules'} to {new_name or 'the new rules'}."]
    topics["Change"] = _what_changed(difference, changes)
    topics["Forced by"] = reasons.describe_broken_limits(step)
    topics["Settings"] = settings + _implied_cutoffs(old, new)
    if samples:
        rows = f"the {plural(samples['Before'].whole.volume, 'row')} of {source}"
        topics["Before"] = [lead.verdict(rows, samples["Before"], "the old rules", task=old.task)]
        topics["After"] = [
            lead.verdict("the same rows", samples["After"], "the new rules", task=new.task)
        ]
        topics["Caution"] = ["Rules score higher on any rows that they were learned from."]
        topics["Limits"] = list(map(describe_breach, new.breaches(samples["After"].answered)))
    topics["Also"] = describe.other_notes(difference)
    topics["Constraints"] = lead.constraints(new)
    topics["No longer stated"] = [text for text in lead.stated(old) if text not in lead.stated(new)]
    all_kept = all(change.verdict is Verdict.KEPT for change in changes)
    is_unchanged = difference.equivalent and all_kept and not settings
    swaps = describe.swap_table(impact, words.grouped if shifts else words.word)
    groups = _groups(regions, impact)
    return render(
        "page/change.html.j2",
        difference=difference,
        rule_set=new,
        source=source,
        is_unchanged=is_unchanged,
        headline=_headline(difference, source, is_unchanged),
        lead=topics,
        changes=describe.by_verdict(changes),
        reason=partial(reasons.describe_reason, step=step),
        verdict=reasons.verdict_word,
        rows=impact and {"old": impact.rows_by_rule("old"), "new": impact.rows_by_rule("new")},
        tiles=scorecard.tiles(samples, new.task),
        decisions=decision_changes(difference),
        palette=drawing.Palette(new.outcome),
        swaps=replace(swaps, rows=swaps.rows[:MOST_SWAPS]),
        swap_count=len(swaps.rows),
        groups=groups[:MOST_REGIONS],
        group_count=len(groups),
        region_count=len(regions),
    )


def _what_changed(difference: Difference, changes: list[RuleChange]) -> list[str]:
    old, new, sentences = difference.old, difference.new, []
    if step := step_between(old, new):
        sentences.append(
            f"This is {'an edit' if step.drifted is None else 'a refresh on new rows'}."
        )
        sentences += reasons.describe_reshaping(step)
    elif step := step_between(new, old):
        sentences.append(f"This undoes the last {'edit' if step.drifted is None else 'refresh'}.")
    elif new.history.edited_by_hand and not old.history.edited_by_hand:
        sentences.append("A person edited the file by hand.")
    sentences.append(f"From {captions.size(old)} to {captions.size(new)}.")
    rules = _count_verdicts([change for change in changes if not change.is_tree_fallback])
    if fallbacks := _count_verdicts([change for change in changes if change.is_tree_fallback]):
        sentences.append(f"Rules: {rules or 'none'}. Fallbacks: {fallbacks}.")
    else:
        sentences.append(f"With the fallbacks: {rules}.")
    if is_reordered(changes, old, new):
        sentences.append("Some are tried in another order.")
    return (
        sentences + describe.changed_readings(difference) + describe.moves_to_fallback(difference)
    )


def _count_verdicts(changes: list[RuleChange]) -> str:
    counts = Counter(map(reasons.verdict_word, describe.by_verdict(changes)))
    return ", ".join(f"{rules:,} {verdict}" for verdict, rules in counts.items())


def _groups(regions: list[Disagreement], impact: Impact | None) -> list[Group]:
    """Return the largest groups first. Regions that were only counted together form one group."""
    flows = {(flow.old.id, flow.new.id): flow.rows for flow in impact.flows} if impact else {}
    groups, uncounted = [], defaultdict(list)
    for region in regions:
        if impact and region.rows is None:
            uncounted[region.old.id, region.new.id].append(region)
        else:
            groups.append(Group([region], region.rows))
    groups += [Group(parts, flows[ids]) for ids, parts in uncounted.items()]
    return sorted(groups, key=lambda group: -(group.rows or 0))


def _implied_cutoffs(old: RuleSet, new: RuleSet) -> list[str]:
    """A cutoff that nobody set is the table's rate, so it moves when the rows do."""
    cutoffs = [
        words.percent(outcome.cutoff_in(rule_set.whole))
        for rule_set in (old, new)
        if isinstance(outcome := rule_set.outcome, Rate)
        and outcome.cutoff is None
        and not rule_set.task.has_limits
        and rule_set.whole
    ]
    if len(set(cutoffs)) < 2:
        return []
    return [f"The cutoff is the table's own rate, which went from {cutoffs[0]} to {cutoffs[1]}."]


def _comparable_samples(difference: Difference) -> dict[str, Sample]:
    """Return both sides' results on the table, in a form that gives them the same scores."""
    before, after = difference.samples
    if not (before and after) or before.outcome.target != after.outcome.target:
        return {}
    if before.outcome.positive != after.outcome.positive:
        before = before._replace(outcome=before.outcome.plain())
        after = after._replace(outcome=after.outcome.plain())
    return {"Before": before, "After": after}


def _headline(difference: Difference, source: str, is_unchanged: bool) -> str:
    if is_unchanged:
        return "Nothing changes: the two rule sets give every possible row the same answer."
    if difference.equivalent:
        return "No answer changes, for any possible row. But the rules or their settings do."
    if not ((impact := difference.impact) and impact.rows):
        return "The answer changes for some rows. No data was given to count them on."
    share = words.percent(impact.changed_rows / impact.rows)
    rows = f"{impact.changed_rows:,} of the {plural(impact.rows, 'row')} of {source}"
    return f"The answer changes for {rows} ({share})."
