"""rulegen diff"""

from collections.abc import Sequence
from typing import Any

from rulegen import api
from rulegen.cli import reports, terminal


def run(
    old: str,
    new: str,
    data: str | None,
    all_regions: bool,
    outputs: Sequence[str],
    given: dict[str, Any],
) -> int:
    forms = reports.forms(outputs, [old, new, data], has_json=False)
    difference = api.load(old).diff(api.load(new), data, all_regions, **given)
    width = terminal.width() if None in forms else terminal.PIPE_WIDTH
    reports.write(
        {
            path: difference.html() if form == "html" else difference.text(width)
            for path, form in forms.items()
        }
    )
    return int(not difference.equivalent)
