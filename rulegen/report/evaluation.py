"""What `evaluate` and `Model.evaluate` return: an evaluation in each of its forms."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rulegen.check.cross_validation import CrossValidation
from rulegen.check.review import Review
from rulegen.report.evaluation_document import describe
from rulegen.report.evaluation_json import as_dict


@dataclass(frozen=True, repr=False)
class EvaluationReport:
    """Prints as the report of `evaluate`."""

    result: CrossValidation | Review
    failures: list[str] | None = None  # of the command's gates. Python has no gates.
    about_alerts: bool = False  # whether the user asked about alerts, so that actions are such

    @cached_property
    def figures(self) -> dict[str, Any]:
        """The dict that the command writes as JSON."""
        gates = {} if self.failures is None else {"failures": self.failures}
        return as_dict(self.result) | gates

    def html(self) -> str:
        """Return the page for a review."""
        from rulegen.report.page import health

        return health.html(self.result, self.failures or [], self.about_alerts)

    def _repr_html_(self) -> str:
        from rulegen.report import notebook

        hint = "print(report) gives the full text, and report.html() returns the whole page."
        return notebook.html(describe(self.result, self.about_alerts).blocks, hint)

    def __repr__(self) -> str:
        return describe(self.result, self.about_alerts).text()
