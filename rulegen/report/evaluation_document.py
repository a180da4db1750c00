"""An evaluation as a `Document`. The health page is built from the public parts of it."""

from collections import defaultdict
from collections.abc import Callable

from rulegen.check.cross_validation import CrossValidation, SizeCurve
from rulegen.check.observation import UnusualRows
from rulegen.check.review import Review
from rulegen.check.scores import ClassScores, Evaluation, ExposureScores, QuantityScores
from rulegen.emit.task_wording import describe_breach
from rulegen.emit.wording import wording
from rulegen.errors import plural
from rulegen.interface import how_to, option_name
from rulegen.model.language import words
from rulegen.model.language.words import amount, first_few, percent, word
from rulegen.report.decisions import decision_table, gives_decisions
from rulegen.report.document import Block, Bullets, Document, Facts, Paragraph, Table
from rulegen.report.findings import describe_findings
from rulegen.report.periods import describe_shifts, period_table

MOST_CAUSES = 10
MOST_RULES_NAMED = 12
MEASURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "accuracy": ("Accuracy", "{:.1%}".format),
    "auc": ("AUC", "{:.3f}".format),
    "cost": ("Cost per row", amount),
    "r2": ("R²", "{:.1%}".format),
    "deviance": ("Deviance per row", amount),
}
FOLDS_BY = {
    "row": [],
    "time": ["Each fold is later than the rows that its rules were learned from."],
    "group": ["All the rows of a group are scored together, by rules learned without that group."],
}


def describe(result: CrossValidation | Review, about_alerts: bool = False) -> Document:
    """Describe an evaluation. Actions are called alerts only if the user asked `about_alerts`."""
    if isinstance(result, Review):
        return Document(_review(result, about_alerts))
    return Document(_cross_validation(result, about_alerts))


def _cross_validation(result: CrossValidation, about_alerts: bool) -> list[Block]:
    target = words.target(result.target, result.target_by_default)
    title = (
        f"{result.folds}-fold cross-validation of {target} on {plural(result.rows, 'row')}, with"
        f" {result.mean_rules:.1f} rules on average."
    )
    assert result.sample
    outcome = result.sample.outcome
    opening = [title, *FOLDS_BY[result.folds_by], *unlabelled_rows(result), *_weighting(result)]
    blocks: list[Block] = [Paragraph(opening)]
    if outcome.actions or outcome.positive is not None:
        blocks.append(decision_table(outcome, result.decisions))
    if about_alerts or not outcome.actions:
        blocks.append(Paragraph(_alerts(result)))
    blocks += _scores(result)
    if result.sizes:
        blocks += [size_table(result.sizes), Paragraph([size_advice(result.sizes)])]
    return blocks


def _review(review: Review, about_alerts: bool) -> list[Block]:
    rule_set, target = review.rule_set, words.target(review.target, False)
    opening = [
        f"Rules for {target} (fingerprint {rule_set.fingerprint}) on {plural(review.rows, 'row')}.",
        *(f"! {problem}" for problem in [*breaches(review), *unjudged(review)]),
        *unlabelled_rows(review),
        *_weighting(review),
    ]
    blocks: list[Block] = [Paragraph(opening)]
    if gives_decisions(rule_set):
        blocks.append(decision_table(review.all_rows.outcome, review.decisions))
    if about_alerts or wording(rule_set).gives_alerts:
        blocks.append(Paragraph(_alerts(review, review.value_caught)))
    if review.periods:
        blocks.append(period_table(review))
    remarks = [
        *(f"! {shift}" for shift in describe_shifts(review)),
        *describe_findings(review.findings),
        *_unusual_rows(review),
        *_conclusion(review),
    ]
    return [*blocks, *_scores(review, review.score_before), _rule_table(review), Bullets(remarks)]


def breaches(review: Review) -> list[str]:
    """Describe each broken limit. A budget for each period also gets the days that it spans."""
    sentences = []
    for breach in review.breaches or ():
        sentences.append(describe_breach(breach))
        if breach.limit == "budget" and review.rule_set.task.budget_period and review.days:
            a_day = amount(breach.rows / review.days, 3)
            sentences[-1] += (
                f" These rows span {plural(review.days, 'day')}, so that is {a_day} a day."
            )
    return sentences


def unjudged(review: Review) -> list[str]:
    """Say which rules and limits cannot be judged, and why."""
    sentences = []
    if ids := review.unjudged:
        names = "The rules" if len(ids) == len(review.rules) else first_few(ids, MOST_RULES_NAMED)
        sentences.append(f"{names} cannot be judged, as no earlier figures were saved.")
    if review.lacks_dates:
        budget = review.rule_set.task.budget
        sentences.append(f"The budget of {budget} cannot be judged, as these rows have no dates.")
    return sentences


def drifts(review: Review) -> list[str]:
    """Say what has changed beyond chance."""
    sentences = describe_shifts(review)
    ids_by_figure = defaultdict(list)
    for reviewed in review.rules:
        for change in reviewed.drifted:
            ids_by_figure[change.figure].append(reviewed.rule.id)
    for figure, ids in ids_by_figure.items():
        names = first_few(ids, MOST_RULES_NAMED)
        sentences.append(f"The {figure} of {names} changed beyond chance.")
    if review.fallen_drifted:
        rows = novel_rows(review) if review.rule_set.body.ends_in_default else fallen_rows(review)
        sentences.append(f"{rows}, which is a change beyond chance.")
    return sentences


def unlabelled_rows(result: Evaluation) -> list[str]:
    if not (unlabelled := result.sample and result.sample.whole.unlabelled):
        return []
    return [
        f"The outcome of {plural(unlabelled, 'row')} is unknown. Rows and shares include"
        " them, but rates and scores do not."
    ]


def _alerts(result: Evaluation, value_caught: float | None = None) -> list[str]:
    if not (alerts := result.alerts):
        return []
    text = f"Alerts    {alerts.alerts:,} ({percent(alerts.flagged)})"
    if result.scores:
        value = "" if value_caught is None else f" and {percent(value_caught)} of their value"
        text += f", with a precision of {percent(alerts.precision)}."
        text += f" They catch {percent(alerts.caught)} of the cases{value}."
    return [text]


def _weighting(result: Evaluation) -> list[str]:
    return wording(result.sample.outcome).describe_weight() if result.sample else []


def _scores(result: Evaluation, score_before: float | None = None) -> list[Block]:
    scores = result.scores
    before = "" if score_before is None else f" ({percent(score_before)} on the earlier rows)"
    if isinstance(scores, ClassScores) and scores.accuracy is not None:
        return _class_scores(scores, before)
    if isinstance(scores, QuantityScores):
        always = "when always answering the mean"
        mean = amount(scores.mean)
        rmse = f"{amount(scores.rmse)} ({amount(scores.baseline_rmse)} {always}, {mean})"
        mae = f"{amount(scores.mae)} ({amount(scores.baseline_mae)} {always})"
        return [Facts([("R²", percent(scores.r2) + before), ("RMSE", rmse), ("MAE", mae)])]
    if isinstance(scores, ExposureScores):
        deviance = "infinite" if scores.deviance is None else amount(scores.deviance)
        always = f"when always answering the mean rate, {amount(scores.mean)}"
        deviance += f" ({amount(scores.baseline_deviance)} {always})"
        ratio = amount(scores.actual_over_expected, 3)
        return [Facts([("Deviance per row", deviance), ("Actual over expected", ratio)])]
    return []


def _class_scores(scores: ClassScores, before: str) -> list[Block]:
    facts = [
        ("Accuracy", percent(scores.accuracy) + before),
        ("Baseline", f"{percent(scores.baseline)} (always answering {word(scores.majority)})"),
    ]
    if scores.cheapest is not None:
        always = f"{amount(scores.baseline_cost, 3)} when always answering {word(scores.cheapest)}"
        facts.append(("Cost", f"{amount(scores.cost, 3)} per row ({always})"))
    if scores.auc is not None:
        facts.append(("AUC", f"{scores.auc:.3f}"))
    head = ["Actual ↓  Predicted →", *map(word, scores.classes), "Rows", "Recall", "Precision"]
    rows = []
    for actual, predicted in zip(scores.per_class, scores.confusion):
        counts = [f"{count:,}" for count in (*predicted, actual.rows)]
        rows.append(
            [word(actual.label), *counts, percent(actual.recall), percent(actual.precision)]
        )
    remark = "Rows that get an action are neither right nor wrong, and have no column here."
    return [Facts(facts), Table(head, rows), Paragraph([remark] if scores.actions else [])]


def size_table(curve: SizeCurve) -> Table:
    heading, written = MEASURES[curve.measure]
    rows = [
        [f"{p.max_rules:,}", f"{p.mean_rules:.1f}", written(p.score), written(p.standard_error)]
        for p in curve.points
    ]
    return Table(["At most", "Rules", heading, "Standard error"], rows)


def size_advice(curve: SizeCurve) -> str:
    option = option_name("max_rules", curve.suggested)
    return f"The smallest size within a standard error of the best is {curve.suggested}: {option}"


def figure_text(figure: str, value: float | None) -> str:
    return amount(value) if figure == "mean" else percent(value)


def _rule_table(review: Review) -> Table:
    head = ["Rule", "Answer", "Rows", "Coverage before", "now"]
    shows_labelled = review.scores and review.unlabelled
    if shows_labelled:
        head.insert(3, "With outcome")
    if review.scores:
        head += [f"{review.rule_set.outcome.HEADLINE.title()} before", "now"]
    rows = []
    for reviewed in review.rules:
        row = [reviewed.rule.id, word(reviewed.rule.then), f"{reviewed.statistics.volume:,}"]
        if shows_labelled:
            row.append(f"{reviewed.statistics.rows:,}")
        for change in (
            [reviewed.coverage, reviewed.headline] if review.scores else [reviewed.coverage]
        ):
            row += [figure_text(change.figure, value) for value in (change.before, change.now)]
        drifted = " and ".join(change.figure for change in reviewed.drifted)
        rows.append([*row, f"! {drifted} changed" if drifted else ""])
    return Table([*head, ""], rows, left=(0, 1, len(head)))


def novel_rows(review: Review) -> str:
    return f"{_share_of_rows(review.novel, review)} had a new value or an unexpected blank"


def fallen_rows(review: Review) -> str:
    return f"{_share_of_rows(review.fallen, review)} fell to a fallback"


def _share_of_rows(part: UnusualRows, review: Review) -> str:
    if not part.rows:
        return "No row"
    return f"{plural(part.rows, 'row')} ({percent(part.rows / review.rows)})"


def _unusual_rows(review: Review) -> list[str]:
    """A list has no fallbacks to count, so there a drift marks the rows with new values."""
    if review.rule_set.body.ends_in_default:
        return _with_causes(novel_rows(review), review.novel, review.fallen_drifted)
    novel = _with_causes(novel_rows(review), review.novel, drifted=False)
    return novel + _with_causes(fallen_rows(review), review.fallen, review.fallen_drifted)


def _with_causes(clause: str, part: UnusualRows, drifted: bool) -> list[str]:
    mark = "! " if drifted and part.rows else ""
    lines = [f"{mark}{clause}{':' if part.causes else '.'}"]
    for column, value, rows in part.commonest[:MOST_CAUSES]:
        test = "is missing" if value is None else f"= {word(value)}"
        lines.append(f"  {word(column)} {test}: {plural(rows, 'row')}")
    if len(part.causes) > MOST_CAUSES:
        lines.append("  and more values, which the JSON figures list")
    return lines


def _conclusion(review: Review) -> list[str]:
    lines = []
    if review.lacking_weight:
        means = " Means are not compared." if isinstance(review.scores, QuantityScores) else ""
        lines.append(
            f"These rows have no {word(review.lacking_weight)}, so the figures before and now are"
            f" both unweighted.{means}"
        )
    if review.lacks_dates:
        lines.append(f"Name the column of dates with {option_name('time', placeholder='COLUMN')}.")
    if review.unjudged:
        lines.append(f"To give every rule figures, recount on earlier rows: {how_to('recount')}")
    if review.drifted:
        lines.append("Drift: each ! marks a change beyond chance.")
    elif review.breaches:
        lines.append("A limit is broken: see the ! at the top.")
    elif not review.unjudged:
        lines.append("No change is beyond chance.")
    return lines
