"""Where the reports of `evaluate` and `diff` go, and in which form."""

from collections.abc import Sequence
from pathlib import PurePath

from rulegen.cli import terminal
from rulegen.errors import RulegenError, note
from rulegen.targets import NOT_TEXT, TARGETS

Forms = dict[str | None, str]  # for each path, or None for stdout: "text", "json" or "html"


def forms(outputs: Sequence[str], inputs: Sequence[str | None], has_json: bool) -> Forms:
    """By each file's extension. Asked before the work, so that a slip does not cost its time."""
    terminal.protect(outputs, *inputs)
    found: Forms = {}
    for path in outputs:
        suffix = PurePath(path).suffix.lower()
        form = next((name for name, t in TARGETS.items() if suffix in t.extensions), "text")
        if suffix in NOT_TEXT or form not in ("text", "html", "json" if has_json else "text"):
            choices = ".html, .txt or .json" if has_json else ".html or .txt"
            raise RulegenError(f"This report cannot be written as {suffix}. Name a {choices} file.")
        found[path] = form
    return found or {None: "text"}


def write(texts: dict[str | None, str]) -> None:
    terminal.write(texts)
    if files := [path for path in texts if path not in (None, "-")]:
        note(f"Wrote {', '.join(map(str, files))}.")
