"""The page of `evaluate`: whether approved rules still hold, or how well options would do."""

from collections.abc import Callable
from typing import Any, NamedTuple

from rulegen.emit import captions
from rulegen.emit.render import render
from rulegen.errors import plural
from rulegen.model.language import words
from rulegen.model.outcomes.base import Sample
from rulegen.model.ruleset import RuleSet
from rulegen.report.evaluation import MEASURES, Report, Scored, has_figures, size_advice, size_table
from rulegen.report.listing import FIGURES, HOLDOUT, Entry
from rulegen.report.page import drawing, figures, lead, scorecard
from rulegen.report.ranking import gains

MOST_FINDINGS = 12


class Finding(NamedTuple):
    link: str  # an id on the page, if any
    name: str
    text: str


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
        counted = "were last counted on" if rule_set.counts.recounted else "were learned from"
        said["Before"] = [
            lead.verdict(f"the {plural(then.whole.rows, 'row')} they {counted}", then, "they")
        ]
    said |= {"Weights": _weights(report), "Audit": report["findings"]}
    said["Limits"] = report.get("breaches", [])
    findings = [*_rule_findings(report, rule_set), *_new_classes(rule_set, now)]
    findings += [*_arrivals(report), *_overall(report, rule_set)]
    headings, meanings = _columns(rule_set, labelled=now is not None)
    return {
        "status": _status(report),
        "findings": findings,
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
    if rows := report["new_values"]["rows"]:
        return (
            "",
            f"No rule has changed beyond chance, but {plural(rows, 'row')} had something new.",
        )
    if report.get("breaches"):
        return "bad", "No rule has changed beyond chance, but the alerts are outside their limits."
    return "good", "Nothing has changed by more than chance explains."


def _entries(report: Report, rule_set: RuleSet) -> list[Entry]:
    names = "rows", "coverage", rule_set.outcome.HEADLINE
    return [
        Entry(
            rule,
            j,
            rule_set.figures(rule) | {HOLDOUT + n: now[n] for n in names},
            False,
            "",
            False,
            rule_set.statistics(rule),
        )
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


def _new_classes(rule_set: RuleSet, now: Sample | None) -> list[Finding]:
    new = now.outcome.classes[len(rule_set.outcome.classes) :] if now else ()
    names = words.first_few([words.word(label) for label in new], lead.MOST_NAMED)
    text = f"Some rows have an outcome that the rules never met: {names}."
    return [Finding("matrix", "New outcomes:", text)] if new else []


def _weights(report: Report) -> list[str]:
    if not (name := report.get("lacking_weight")):
        return []
    said = f"These rows have no column {words.word(name)}, so before and now both count plain rows."
    return [said, *["The means before were weighted, so they are not judged."] * ("mean" in report)]


def _written(figure: str) -> Callable[[float], str]:
    return words.amount if figure == "mean" else words.percent


def _name(figure: str, rule_set: RuleSet) -> str:
    if figure == "coverage":
        return f"share of the {rule_set.outcome.measure}"
    return "rate" if rule_set.outcome.exposure else figure


def _rule_findings(report: Report, rule_set: RuleSet) -> list[Finding]:
    """A changed outcome first, and then by the rows that it concerns."""
    flagged = [own for own in report["rules"] if own["drift"]]
    flagged.sort(key=lambda own: (own["drift"] == ["coverage"], -own["rows"]))
    names, found = {rule.id: captions.title(rule) for rule in rule_set.all_rules}, []
    for own in flagged[:MOST_FINDINGS]:
        moves = []
        for what in reversed(own["drift"]):
            figure = what if what == "coverage" else rule_set.outcome.HEADLINE
            was, now, written = own[f"{figure}_then"], own[figure], _written(figure)
            way = "rose" if now > was else "fell"
            moves.append(f"{_name(figure, rule_set)} {way} from {written(was)} to {written(now)}")
        text = f"Its {', and its '.join(moves)}. It now has {plural(own['rows'], 'row')}."
        found.append(Finding(own["id"], f"{names[own['id']]}:", text))
    if more := len(flagged[MOST_FINDINGS:]):
        found.append(Finding("rules", f"{more:,} more", "are marked in the table."))
    if not flagged and has_figures(report):
        found.append(Finding("", "Rules:", "No rule has changed beyond chance."))
    return found


def _arrivals(report: Report) -> list[Finding]:
    """A row with a new value may still fit a rule, and one that falls in a gap has none."""

    def rows(own: Report) -> str:
        share = words.percent(own["rows"] / report["rows"])
        return f"{plural(own['rows'], 'row')} ({share})" if own["rows"] else "No row"

    def cause(own: Report) -> str:
        value = "is blank" if own["value"] is None else f"= {words.word(own['value'])}"
        return f"{words.word(own['column'])} {value} ({own['rows']:,})"

    new, fallen = report["new_values"], report["fallbacks"]
    causes = f": {words.first_few(list(map(cause, new['causes'])), 3)}" * bool(new["causes"])
    said = f"{rows(new)} had a new value or an unexpected blank{causes}."
    found = [Finding("causes" * bool(causes), "New values:", said)]
    if not fallen["by_default"]:
        beyond = ", which is a change beyond chance" * fallen["drift"]
        found.append(Finding("", "Fallbacks:", f"{rows(fallen)} fell to a fallback{beyond}."))
    return found


def _overall(report: Report, rule_set: RuleSet) -> list[Finding]:
    if not (move := report.get("move")):
        return []

    def step(size: float) -> str:
        if move["figure"] == "mean":
            return "+" * (size > 0) + words.amount(size, 3)
        return f"{round(100 * size, 1) + 0:+.1f} points"

    written, name = _written(move["figure"]), _name(move["figure"], rule_set)
    text = (
        f"In the rules that had rows before, the {name} went from {written(move['then'])} to"
        f" {written(move['now'])}: {step(move['mix'])} from the mix of rows among the rules, and"
        f" {step(move['rates'])} from changes within them."
    )
    return [Finding("", "Overall:", text)]
