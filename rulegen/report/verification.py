"""What `Model.verify` returns."""

from dataclasses import dataclass

from rulegen.check.execution import Verdict


@dataclass(frozen=True, repr=False)
class Verification:
    """Prints as the report of `verify`."""

    verdicts: list[Verdict]

    @property
    def passed(self) -> bool:
        return all(verdict.passed for verdict in self.verdicts)

    def _repr_html_(self) -> str:
        from rulegen.report import notebook
        from rulegen.report.document import Heading, Paragraph

        heading = Heading("Verification passed" if self.passed else "Verification failed")
        return notebook.html([heading, Paragraph(repr(self).splitlines())])

    def __repr__(self) -> str:
        return "".join(map(str, self.verdicts))
