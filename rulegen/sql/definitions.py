"""The values that a statement works out once for each row, so that its rules can name them."""

import re
from collections.abc import Iterable

from rulegen.sql.syntax import Dialect

# Each stage may use the values of those before it. Beside it is how its values' names start.
TEXT, CLEANED, DERIVED = "text_rows", "cleaned_rows", "derived_rows"
STAGES = {TEXT: "text", CLEANED: "clean", DERIVED: "derived"}
MATCHED_RULE = "matched_rule"  # the lateral subquery that holds the rules, where there is one
SIGNS = {" + ": " plus ", " - ": " minus ", " * ": " times ", " / ": " over "}
LONGEST_NAME = 56  # in bytes, which leaves room for a number in every dialect


class Definitions:
    def __init__(self, dialect: Dialect, taken: Iterable[str]) -> None:
        """`taken` are the names of the table's columns and of the statement's outputs."""
        self._dialect, self._taken = dialect, {name.lower() for name in taken}
        self._names: dict[str, dict[str, str]] = {stage: {} for stage in STAGES}

    @property
    def stages(self) -> dict[str, dict[str, str]]:
        """The stages that define something, each with its values' names by their SQL."""
        return {stage: names for stage, names in self._names.items() if names}

    def name(self, stage: str, subject: str, sql: str) -> str:
        """Return the name that stands for this SQL. A new one is called after `subject`."""
        names = self._names[stage]
        if sql not in names:
            names[sql] = self._dialect.identifier(self._new_name(STAGES[stage], subject))
        return names[sql]

    def _new_name(self, prefix: str, subject: str) -> str:
        for sign, word in SIGNS.items():
            subject = subject.replace(sign, word)
        whole = "_".join([prefix, *re.findall(r"[^\W_]+", subject.lower())])
        name = stem = whole.encode()[:LONGEST_NAME].decode(errors="ignore")
        number = 1
        while name in self._taken:
            number += 1
            name = f"{stem}_{number}"
        self._taken.add(name)
        return name
