"""How the cross-validated score grows with the number of rules, and where that stops paying."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev

from rulegen.errors import RulegenError
from rulegen.model.outcomes.base import Outcome
from rulegen.options import LearnOptions
from rulegen.report.evaluation import Report

SIZES = tuple(base * 2**power for power in range(11) for base in (2, 3))
LOSSES = ("cost", "deviance")


def check(options: LearnOptions) -> None:
    others = ("algorithm", "simplify", "max_rules", "budget", "precision", "value", "start_from")
    for name in (name for name in others if name in options.given):
        raise RulegenError(
            f"--sizes prunes the default tree, so it does not go with --{name.replace('_', '-')}."
        )


def _measure(outcome: Outcome) -> str:
    if not outcome.classes:
        return "deviance" if outcome.exposure else "r2"
    return "cost" if outcome.costs else "accuracy" if outcome.positive is None else "auc"


def summary(folds: Sequence[Sequence[tuple[int, Report]]], outcome: Outcome) -> Report:
    """Each fold has its number of rules and its scores, for each of SIZES."""
    measure, largest = _measure(outcome), max(fold[-1][0] for fold in folds)
    found: list[Report] = []
    for size, trials in zip(SIZES, zip(*folds)):
        scores = [own[measure] for _, own in trials if own[measure] is not None]
        if len(scores) < 2:
            raise RulegenError("--sizes: too few folds have a score. Use fewer --folds.")
        found.append(
            {
                "max_rules": size,
                "mean_rules": fmean(rules for rules, _ in trials),
                "score": fmean(scores),
                "standard_error": stdev(scores) / math.sqrt(len(scores)),
            }
        )
        if size >= largest:
            break
    sign = -1 if measure in LOSSES else 1
    best = max(found, key=lambda own: sign * own["score"])
    close = (
        own for own in found if sign * (best["score"] - own["score"]) <= best["standard_error"]
    )
    return {"sizes": found, "sizes_measure": measure, "suggested_size": next(close)["max_rules"]}
