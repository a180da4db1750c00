"""The page of `evaluate`: whether approved rules still hold, or how well options would do."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from rulegen.check.cross_validation import CrossValidation
from rulegen.check.observation import Cause
from rulegen.check.periods import STABLE_PSI
from rulegen.check.review import Review, RuleReview
from rulegen.check.scores import QuantityScores
from rulegen.emit import captions
from rulegen.emit.render import render
from rulegen.errors import plural
from rulegen.model.language import words
from rulegen.model.ruleset import RuleSet
from rulegen.model.tasks import AlertTask, Task
from rulegen.report import evaluation_document as document
from rulegen.report.decisions import decision_table, gives_decisions
from rulegen.report.evaluation_json import MOST_CAUSES
from rulegen.report.findings import advice
from rulegen.report.listing import FIGURES, HOLDOUT, Entry
from rulegen.report.page import drawing, figures, lead, scorecard, trends
from rulegen.report.periods import describe_shifts, period_table
from rulegen.report.ranking import gains


class Remark(NamedTuple):
    link: str  # an id on the page, if any
    name: str
    text: str


@words.isolating()
def html(result: CrossValidation | Review, failures: Sequence[str], about_alerts: bool) -> str:
    """Write the page. Actions are called alerts only if the user asked `about_alerts`."""
    source = lead.file_name(result.source)
    rows = f"the {plural(result.rows, 'row')} of {source}"
    task = AlertTask() if about_alerts else None
    if isinstance(result, Review):
        context = _review(result, rows, task or result.rule_set.task)
    else:
        context = _trial(result, rows, task)
    if failures:
        context["lead"] |= {"Failed": [f"{text[0].upper()}{text[1:]}." for text in failures]}
        context["status"] = "bad", "A required check failed."
    return render("page/health.html.j2", result=result, source=source, **context)


def _trial(result: CrossValidation, rows: str, task: Task | None) -> dict[str, Any]:
    """Return the template's context for a cross-validation."""
    assert result.sample
    method = (
        f"Cross-validation: {rows} were split into {result.folds} parts. Each was scored by"
        f" rules that were learned from the others, {result.mean_rules:.1f} rules on average."
    )
    verdict = lead.verdict("rows they never saw", result.sample, task=task)
    topics = {"Method": [method], "How well": [verdict]}
    context: dict[str, Any] = {
        "rule_set": None,
        "status": None,
        "decision_table": None,
        "lead": topics,
        "tiles": scorecard.tiles({"Unseen": result.sample}, task),
        "palette": drawing.Palette(result.sample.outcome),
    }
    if result.sample.outcome.actions or result.sample.outcome.positive is not None:
        context["decision_table"] = decision_table(result.sample.outcome, result.decisions)
    if curve := result.sizes:
        topics["Size"] = [document.size_advice(curve)]
        context["size_table"] = replace(document.size_table(curve), left=())
        context["score_name"], context["score_text"] = document.MEASURES[curve.measure]
    return context


def _review(review: Review, rows: str, task: Task) -> dict[str, Any]:
    """Return the template's context for saved rules."""
    rule_set, now = review.rule_set, review.sample
    before = lead.counted_sample(rule_set)
    unlabelled = f"The outcome of {rows} is unknown, so only shares and volumes are checked."
    topics: dict[str, Sequence[Any]] = {
        "Purpose": lead.purpose(rule_set),
        "Now": [lead.verdict(rows, now, task=task), *document.unlabelled_rows(review)]
        if now
        else [unlabelled],
    }
    if before:
        counted = "were last counted on" if rule_set.counts.recounted else "were learned from"
        old_rows = f"the {plural(before.whole.volume, 'row')} they {counted}"
        topics["Before"] = [lead.verdict(old_rows, before, "they", task)]
    topics["Weights"] = _lacking_weight(review)
    topics["Audit"] = advice(review.findings)
    topics["Edits"] = lead.edits(rule_set)
    remarks = [
        *(Remark("", "Limit:", text) for text in document.breaches(review)),
        *(Remark("", "Not judged:", text) for text in document.unjudged(review)),
        *(Remark("periods", "Stability:", text) for text in describe_shifts(review)),
        *_drifted_rules(review),
        *_new_classes(review),
        *_unusual_rows(review),
    ]
    palette = drawing.Palette(review.all_rows.outcome)
    by_decision = decision_table(review.all_rows.outcome, review.decisions)
    entries = [_entry(rule, order, rule_set) for order, rule in enumerate(review.rules, 1)]
    headings, meanings = _columns(rule_set, labelled=now is not None)
    return {
        "rule_set": rule_set,
        "status": _status(review),
        "remarks": remarks + _overall(review),
        "lead": topics,
        "decision_table": by_decision if gives_decisions(rule_set) else None,
        "period_table": period_table(review),
        "charts": trends.charts(review, palette),
        "stable_psi": STABLE_PSI,
        "tiles": scorecard.tiles({"Before": before, "Now": now}, task),
        "curves": {"Before": gains(rule_set), "Now": now and gains(rule_set, now.figures())},
        "palette": palette,
        "entries": entries,
        "marks": {reviewed.rule.id: _marks(reviewed) for reviewed in review.rules},
        "headings": headings,
        "meanings": meanings,
        "plot": figures.plot(rule_set, entries) if now else None,
    }


def _status(review: Review) -> tuple[str, str]:
    """Return the style and the text of the line at the top."""
    if review.breaches:
        return "bad", "The rules are outside the limits that were set for them. Review the rules."
    if review.drifted:
        return "bad", "Something has changed by more than chance explains. Review the rules."
    if review.unjudged:
        return "bad", "Rules with no earlier figures cannot be judged. Have the rules recounted."
    if review.lacks_dates:
        return "bad", "The budget cannot be judged without the date of each row."
    if review.novel.rows:
        rows = plural(review.novel.rows, "row")
        return "", f"No rule has changed beyond chance, but {rows} had something new."
    return "good", "Nothing has changed by more than chance explains."


def _marks(reviewed: RuleReview) -> list[str]:
    if reviewed.coverage.before is None:
        return ["not judged"]
    return [f"{change.figure} changed" for change in reviewed.drifted]


def _entry(reviewed: RuleReview, order: int, rule_set: RuleSet) -> Entry:
    """Make a row of the table of rules, in which the new rows take the holdout's place."""
    rule = reviewed.rule
    now = {HOLDOUT + change.figure: change.now for change in (reviewed.coverage, reviewed.headline)}
    shown = rule_set.figures(rule) | now | {HOLDOUT + "rows": reviewed.statistics.volume}
    return Entry(rule, order, shown, weak=False, arrow="", statistics=rule_set.statistics(rule))


def _columns(rule_set: RuleSet, labelled: bool) -> tuple[dict[str, str], dict[str, str]]:
    """Return the heading and the meaning of each figure."""
    headings = {HOLDOUT + "rows": "Rows now"}
    meanings = {HOLDOUT + "rows": "how many of the new rows the rule answers"}
    for name in ["coverage", rule_set.outcome.HEADLINE] if labelled else ["coverage"]:
        heading = "Rate" if name == "mean" and rule_set.outcome.exposure else FIGURES[name][0]
        headings |= {name: f"{heading} before", HOLDOUT + name: f"{heading} now"}
        meanings[name] = f"{figures.meanings(rule_set)[name]}, as saved with the rules"
        meanings[HOLDOUT + name] = "the same on the new rows"
    return headings, meanings


def _new_classes(review: Review) -> list[Remark]:
    known = len(review.rule_set.outcome.classes)
    new = review.sample.outcome.classes[known:] if review.sample else ()
    names = words.first_few([words.word(label) for label in new], lead.MOST_NAMED)
    text = f"Some rows have an outcome that the rules never met: {names}."
    return [Remark("matrix", "New outcomes:", text)] if new else []


def _lacking_weight(review: Review) -> list[str]:
    if not review.lacking_weight:
        return []
    column = words.word(review.lacking_weight)
    lines = [
        f"These rows have no column {column}, so the figures before and now are both unweighted."
    ]
    if isinstance(review.scores, QuantityScores):
        lines.append("The means before were weighted, so they are not judged.")
    return lines


def _figure_name(figure: str, rule_set: RuleSet) -> str:
    if figure == "coverage":
        return f"share of the {rule_set.outcome.measure}"
    return "rate" if rule_set.outcome.exposure else figure


def _drifted_rules(review: Review) -> list[Remark]:
    """Name the rules that drifted: first those whose outcome changed, and then the largest."""
    drifted = [reviewed for reviewed in review.rules if reviewed.drifted]
    drifted.sort(key=lambda reviewed: (not reviewed.headline.drifted, -reviewed.statistics.volume))
    remarks = []
    for reviewed in drifted[: document.MOST_RULES_NAMED]:
        moves = []
        for change in reversed(reviewed.drifted):
            assert change.before is not None and change.now is not None
            before, now = (
                document.figure_text(change.figure, v) for v in (change.before, change.now)
            )
            way = "rose" if change.now > change.before else "fell"
            moves.append(
                f"{_figure_name(change.figure, review.rule_set)} {way} from {before} to {now}"
            )
        rows = plural(reviewed.statistics.volume, "row")
        text = f"Its {', and its '.join(moves)}. It now has {rows}."
        remarks.append(Remark(reviewed.rule.id, f"{captions.title(reviewed.rule)}:", text))
    if more := len(drifted[document.MOST_RULES_NAMED :]):
        remarks.append(Remark("rules", f"{more:,} more", "are marked in the table."))
    if not (drifted or review.unjudged):
        remarks.append(Remark("", "Rules:", "No rule has changed beyond chance."))
    return remarks


def _unusual_rows(review: Review) -> list[Remark]:
    """Count both kinds, as a row with a new value may fit a rule, and one in a gap has none."""

    def cause_text(cause: Cause) -> str:
        test = "is blank" if cause.value is None else f"= {words.word(cause.value)}"
        return f"{words.word(cause.column)} {test} ({cause.rows:,})"

    text, link = document.novel_rows(review), ""
    if causes := list(map(cause_text, review.novel.commonest[:MOST_CAUSES])):
        text, link = f"{text}: {words.first_few(causes, 3)}", "causes"
    remarks = [Remark(link, "New values:", f"{text}.")]
    if not review.rule_set.body.ends_in_default:
        beyond = ", which is a change beyond chance" if review.fallen_drifted else ""
        remarks.append(Remark("", "Fallbacks:", f"{document.fallen_rows(review)}{beyond}."))
    return remarks


def _overall(review: Review) -> list[Remark]:
    if not (move := review.move):
        return []

    def step(size: float) -> str:
        if move.figure == "mean":
            return f"{'+' if size > 0 else ''}{words.amount(size, 3)}"
        return f"{round(100 * size, 1) + 0:+.1f} points"  # adding 0 turns -0.0 into 0.0

    before, now = (document.figure_text(move.figure, value) for value in (move.then, move.now))
    rules = "whose outcome is known before and now" if review.unlabelled else "that had rows before"
    text = (
        f"In the rules {rules}, the {_figure_name(move.figure, review.rule_set)} went"
        f" from {before} to {now}: {step(move.mix)} from the mix of rows among the rules, and"
        f" {step(move.rates)} from changes within them."
    )
    return [Remark("", "Overall:", text)]
