"""What the owner of the rules states about them. A column's order is on the column."""

import csv
import io
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from rulegen.model.columns.column import clean
from rulegen.model.tasks import AlertTask, BandTask, Task


@dataclass(frozen=True)
class Constraints:
    # For a column, 1 if the rate or quantity never falls as it rises, and -1 if it never rises.
    directions: Mapping[str, int] = field(default_factory=dict)
    first: str | None = None  # the column of the first test
    alerts: AlertTask | None = None  # the limits, where the rules are to be alerts
    bands: BandTask | None = None  # or the bands that they are to give

    @property
    def task(self) -> Task | None:
        """The task that the owner's limits set, if there are any."""
        return self.alerts or self.bands

    def within(self, names: Collection[str]) -> "Constraints":
        """Keep the directions of these columns only."""
        return replace(
            self, directions={n: sign for n, sign in self.directions.items() if n in names}
        )


def parse_values(text: str) -> tuple[str, ...]:
    """Split a list of values at its commas, as in a row of CSV."""
    return tuple(
        clean(cell) for row in csv.reader(io.StringIO(text), skipinitialspace=True) for cell in row
    )


def join_values(values: Iterable[str]) -> str:
    out = io.StringIO()
    csv.writer(out, lineterminator="\r\n").writerow(values)
    return out.getvalue().removesuffix("\r\n")
