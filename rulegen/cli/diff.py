"""rulegen diff"""

import json
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from rulegen import api
from rulegen.cli import reports, terminal
from rulegen.errors import RulegenError, note, quoted
from rulegen.model.columns.column import NUMBER
from rulegen.report.pull_request import markdown


def _share(text: str) -> Fraction:
    number = text.strip().removesuffix("%").strip()
    if NUMBER.fullmatch(number) and len(number) < 30 and "e" not in number.lower():
        share = Fraction(number) / (100 if "%" in text else 1)
        if 0 <= share < 1 or (share == 1 and "%" in text):
            return share
    raise RulegenError(f"--max-changed needs a share such as 0.5%, not {quoted(text)}.")


def run(
    old: str,
    new: str,
    data: str | None,
    all_regions: bool,
    max_changed: str | None,
    as_json: bool,
    outputs: Sequence[str],
    given: dict[str, Any],
) -> int:
    forms = reports.forms(outputs, [old, new, data], ["markdown"], as_json)
    most = None if max_changed is None else _share(max_changed)
    if most is not None and data is None:
        raise RulegenError("--max-changed is a share of some rows. Name a table after the rules.")
    difference = api.load(old).diff(api.load(new), data, all_regions, **given)
    width = terminal.width() if None in forms else terminal.PIPE_WIDTH
    passed = difference.equivalent
    if most is not None:
        passed = bool(difference.rows) and (difference.changed_rows or 0) <= most * (
            difference.rows or 0
        )

    def written(form: str) -> str:
        if form == "json":
            figures = difference.figures | {"passed": passed}
            return json.dumps(figures, ensure_ascii=False, indent=2) + "\n"
        if form == "markdown":
            return markdown(difference)
        return difference.html() if form == "html" else difference.text(width)

    reports.write({path: written(form) for path, form in forms.items()})
    if most is not None and not passed:
        note(f"Failed: more than {max_changed} of the rows change their answer.")
    return int(not passed)
