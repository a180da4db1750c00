"""rulegen diff"""

import json
import re
from collections.abc import Sequence
from typing import Any

from rulegen import api
from rulegen.cli import reports, terminal
from rulegen.errors import RulegenError, note, quoted
from rulegen.options import checks


def _allowed_share(text: str) -> float:
    """Read `--max-changed`. Unlike other shares it may be 0, and a bare 1 could mean one row."""
    if re.fullmatch(r" *0*\.?0+ *%? *", text):
        return 0
    if (share := checks.share(text, "--max-changed")) == 1 and "%" not in text:
        raise RulegenError(f"--max-changed needs a share such as 0.5%, not {quoted(text)}.")
    return share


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
    allowed = None if max_changed is None else _allowed_share(max_changed)
    if allowed is not None and data is None:
        raise RulegenError(
            "--max-changed needs rows to count. Name a table after the two rule files."
        )
    report = api.load(old).diff(api.load(new), data, all_regions, **given)
    width = terminal.width() if None in forms else terminal.PIPE_WIDTH
    passed = report.equivalent
    if allowed is not None and (impact := report.difference.impact):
        passed = impact.rows > 0 and impact.changed_rows / impact.rows <= allowed

    def written(form: str) -> str:
        if form == "json":
            figures = report.figures | {"passed": passed}
            return json.dumps(figures, ensure_ascii=False, indent=2) + "\n"
        if form == "markdown":
            return report.markdown()
        return report.html() if form == "html" else report.text(width)

    reports.write({path: written(form) for path, form in forms.items()})
    if allowed is not None and not passed:
        note(f"Failed: more than {max_changed} of the rows change their answer.")
    return int(not passed)
