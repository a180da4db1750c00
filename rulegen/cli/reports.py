"""Where the reports of `evaluate` and `diff` go, and in which form."""

from collections.abc import Sequence
from pathlib import PurePath

from rulegen.cli import terminal
from rulegen.errors import RulegenError, note
from rulegen.targets import NOT_TEXT, TARGETS

Forms = dict[str | None, str]  # for each path, or None for stdout: the name of a target


def forms(
    outputs: Sequence[str], inputs: Sequence[str | None], more: Sequence[str], as_json: bool
) -> Forms:
    """By each file's extension. Asked before the work, so that a slip does not cost its time."""
    terminal.protect(outputs, *inputs)
    found: Forms = {}
    allowed = ("html", "text", "json", *more)
    for path in outputs:
        suffix = PurePath(path).suffix.lower()
        form = next((name for name, t in TARGETS.items() if suffix in t.extensions), "text")
        if suffix in NOT_TEXT or form not in allowed:
            choices = ", ".join(TARGETS[name].extensions[0] for name in allowed)
            raise RulegenError(f"This report cannot be written as {suffix}. Name one of {choices}.")
        found[path] = form
    found = found or {None: "text"}
    if as_json:  # in place of the text, or else beside the other files
        found = {path: form.replace("text", "json") for path, form in found.items()}
        found |= {} if "json" in found.values() else {None: "json"}
    return found


def write(texts: dict[str | None, str]) -> None:
    terminal.write(texts)
    if files := [path for path in texts if path not in (None, "-")]:
        note(f"Wrote {', '.join(map(str, files))}.")
