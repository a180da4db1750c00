"""The page of `evaluate`: whether approved rules still hold, or how well options would do."""

from typing import Any

from rulegen.emit.render import render
from rulegen.errors import plural
from rulegen.model import words
from rulegen.model.outcomes.base import Sample
from rulegen.model.ruleset import RuleSet
from rulegen.report.evaluation import MEASURES, Report, Scored, has_figures, size_advice, size_table
from rulegen.report.listing import FIGURES, HOLDOUT, Entry
from rulegen.report.page import drawing, figures, lead, scorecard
from rulegen.report.ranking import gains


@words.isolating()
def html(report: Report, scored: Scored) -> str:
    rule_set, sample, source = scored.rule_set, scored.sample, lead.file_name(scored.source)
    rows = f"the {plural(report['rows'], 'row')} of {source}"
    context: dict[str, Any] = {"report": report, "sample": sample, "source": source}
    if rule_set:
        context |= _review(report, rule_set, sample, rows)
    elif sample:
        context |= _cross_validation(report, sample, rows)
    if failures := report.get("failures"):
        context["lead"] |= {"Failed": [f"{text[0].upper()}{text[1:]}." for text in failures]}
        context["status"] = "bad", "A required check failed."
    return render("page/health.html.j2", rule_set=rule_set, **context)


def _cross_validation(report: Report, sample: Sample, rows: str) -> dict[str, Any]:
    method = (
        f"Cross-validation: {rows} were split into {report['folds']} parts. Each was scored by"
        f" rules that were learned from the others, {report['mean_rules']:.1f} rules on average."
    )
    said = {"Method": [method], "How well": [lead.verdict("rows they never saw", sample)]}
    return {
        "status": None,
        "lead": said | ({"Size": [size_advice(report)]} if "sizes" in report else {}),
        "size_table": size_table(report) if "sizes" in report else None,
        "score_text": MEASURES[report.get("sizes_measure", "auc")][1],
        "tiles": scorecard.tiles({"Unseen": sample}),
        "palette": drawing.Palette(sample.outcome),
    }


def _review(report: Report, rule_set: RuleSet, now: Sample | None, rows: str) -> dict[str, Any]:
    then, entries = lead.own_sample(rule_set), _entries(report, rule_set)
    said = {"Purpose": lead.purpose(rule_set)}
    said["Now"] = [
        lead.verdict(rows, now)
        if now
        else f"The outcome of {rows} is unknown, so only the shares of the rules are checked."
    ]
    if then:
        counted = "were last counted on" if rule_set.provenance.recounted else "were learned from"
        said["Before"] = [
            lead.verdict(f"the {plural(then.whole.rows, 'row')} they {counted}", then, "they")
        ]
    changes = _new_classes(rule_set, now) + _changes(report)
    said |= {"Changes": changes, "Fallbacks": [_fallbacks(report)], "Audit": report["findings"]}
    headings, meanings = _columns(rule_set, labelled=now is not None)
    return {
        "status": _status(report),
        "lead": said | {"Edits": lead.edits(rule_set)},
        "tiles": scorecard.tiles({"Before": then, "Now": now}),
        "curves": {"Before": gains(rule_set), "Now": now and gains(rule_set, now.figures())},
        "palette": drawing.Palette((now or rule_set).outcome),
        "entries": entries,
        "marks": {own["id"]: _drifted(own, rule_set) for own in report["rules"]},
        "headings": headings,
        "meanings": meanings,
        "plot": figures.plot(rule_set, entries) if now else None,
    }


def _status(report: Report) -> tuple[str, str]:
    if report["drift"]:
        return "bad", "Something has changed by more than chance explains. Review the rules."
    if not has_figures(report):
        return "bad", "Changes cannot be judged, as the rules have no figures to compare with."
    return "good", "Nothing has changed by more than chance explains."


def _entries(report: Report, rule_set: RuleSet) -> list[Entry]:
    names = "rows", "coverage", rule_set.outcome.HEADLINE
    return [
        Entry(rule, j, rule_set.figures(rule) | {HOLDOUT + n: now[n] for n in names}, False, "")
        for j, (rule, now) in enumerate(zip(rule_set.body.listed, report["rules"]), 1)
    ]


def _columns(rule_set: RuleSet, labelled: bool) -> tuple[dict[str, str], dict[str, str]]:
    """The heading and the meaning of each figure."""
    headings = {HOLDOUT + "rows": "Rows now"}
    meanings = {HOLDOUT + "rows": "how many of the new rows the rule answers"}
    for name in ("coverage", rule_set.outcome.HEADLINE)[: 1 + labelled]:
        heading = "Rate" if name == "mean" and rule_set.outcome.exposure else FIGURES[name][0]
        headings |= {name: f"{heading} before", HOLDOUT + name: f"{heading} now"}
        meanings[name] = f"{figures.meanings(rule_set)[name]}, as saved with the rules"
        meanings[HOLDOUT + name] = "the same on the new rows"
    return headings, meanings


def _drifted(own: Report, rule_set: RuleSet) -> list[str]:
    names = (what if what == "coverage" else rule_set.outcome.HEADLINE for what in own["drift"])
    return [f"{name} changed" for name in names]


def _new_classes(rule_set: RuleSet, now: Sample | None) -> list[str]:
    new = now.outcome.classes[len(rule_set.outcome.classes) :] if now else ()
    names = words.first_few([words.word(label) for label in new], lead.MOST_NAMED)
    return [f"Some rows have an outcome that the rules never met: {names}."] if new else []


def _changes(report: Report) -> list[str]:
    found = []
    answer = "answer a different share of the rows", "have rows with a different outcome"
    for what, is_coverage in zip(answer, (True, False)):
        ids = [
            own["id"]
            for own in report["rules"]
            if any((name == "coverage") == is_coverage for name in own["drift"])
        ]
        if ids:
            found.append(f"Rules that now {what}: {words.first_few(ids, lead.MOST_NAMED)}.")
    return found or ["No rule has changed beyond chance."] * has_figures(report)


def _fallbacks(report: Report) -> str:
    own = report["fallbacks"]
    if not own["rows"]:
        return "No row had a new value or an unexpected blank."
    rows = f"{plural(own['rows'], 'row')} ({words.percent(own['rows'] / report['rows'])})"
    beyond = ", which is a change beyond chance" if own["drift"] else ""
    return f"{rows} had a new value or an unexpected blank{beyond}."
