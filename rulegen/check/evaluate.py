"""Serves `api.py` until it calls `check.review` and `report.evaluation` itself."""

from rulegen.check.observation import Observed
from rulegen.check.review import review
from rulegen.report.evaluation import EvaluationReport

Evaluation = EvaluationReport


def evaluate(observed: Observed) -> EvaluationReport:
    return EvaluationReport(review(observed))
