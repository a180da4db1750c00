"""What reports say about the score to expect on new rows."""

from rulegen.interface import option_name
from rulegen.model.expected import OF_ONE_CLASS, Expected
from rulegen.model.language.words import amount, percent, word
from rulegen.model.tasks import Task

HIGH_BASELINE = 0.9  # from here on, accuracy says too little to come first
PHRASES = {
    "accuracy": "{score} right",
    "precision": "a precision of {score}",
    "last_band_rate": "a rate of {score} in the band {band}",
    "r2": "R² {score}",
    "cost": "a cost of {score} per row",
    "deviance": "a deviance of {score} per row",
}
METHODS = {
    "cross-validation": "by cross-validation",
    "holdout": "from the holdout",
    "training": "from the training rows, which are too many for so few rules to overfit",
}


def figure(expected: Expected, number: float) -> str:
    return amount(number, 3) if expected.measure in ("cost", "deviance") else percent(number)


def headline(expected: Expected, task: Task) -> str:
    """Give the score beside its baseline, in words that follow "expect"."""
    band = word(task.bands[-1].name) if task.bands else ""
    score = PHRASES[expected.measure].format(score=figure(expected, expected.value), band=band)
    score += f" on new rows (baseline {figure(expected, expected.baseline)})"
    if expected.rare and expected.baseline >= HIGH_BASELINE:
        label, recall = expected.rare
        share_found = f"{percent(recall)} of the rows of class {word(label)}"
        return f"the rules to find {share_found}. Over all classes, expect {score}"
    return score


def describe(expected: Expected | None) -> list[str]:
    """Give the range and the method, and then any cautions."""
    if expected is None:
        return []
    span = f"{figure(expected, expected.low)} to {figure(expected, expected.high)}"
    return [
        f"The 95% range on new rows is {span}, {METHODS[expected.method]}.",
        *cautions(expected),
    ]


def describe_baseline(expected: Expected) -> str:
    """Say what the baseline is the score of."""
    return (
        "picking rows at random" if expected.measure in OF_ONE_CLASS else "always giving one answer"
    )


def cautions(expected: Expected) -> list[str]:
    lines = []
    if not expected.beats_baseline:
        baseline = describe_baseline(expected)
        lines.append(f"These rules do not clearly beat the baseline, which is {baseline}.")
    if expected.rare and expected.rare.is_mostly_missed:
        label, recall = expected.rare
        share_found = f"only {percent(recall)}" if recall else "none"
        lines.append(f"The rules find {share_found} of the rare class {word(label)}.")
    return lines


def advice(expected: Expected) -> str:
    """Return what to try next if the score calls for caution, and otherwise nothing."""
    if not cautions(expected):
        return ""
    if expected.measure == "accuracy":
        positive = option_name("positive", placeholder="LABEL")
        if expected.rare:
            positive = option_name("positive", expected.rare.label)
        return f"To find where one class is more common, add {positive}."
    return "More rows or columns may help." if expected.measure in OF_ONE_CLASS else ""
