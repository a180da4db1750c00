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
    """Choose each file's form by its extension. Call it first, so that a slip fails early."""
    terminal.protect(outputs, *inputs)
    by_path: Forms = {}
    allowed = ("html", "text", "json", *more)
    for path in outputs:
        suffix = PurePath(path).suffix.lower()
        form = next((name for name, t in TARGETS.items() if suffix in t.extensions), "text")
        if suffix in NOT_TEXT or form not in allowed:
            choices = ", ".join(TARGETS[name].extensions[0] for name in allowed)
            raise RulegenError(f"This report cannot be written as {suffix}. Name one of {choices}.")
        by_path[path] = form
    by_path = by_path or {None: "text"}
    if as_json:  # in place of the text, or else beside the other files
        by_path = {path: form.replace("text", "json") for path, form in by_path.items()}
        by_path |= {} if "json" in by_path.values() else {None: "json"}
    return by_path


def write(texts: dict[str | None, str]) -> None:
    terminal.write(texts)
    if files := [path for path in texts if path not in (None, "-")]:
        note(f"Wrote {', '.join(map(str, files))}.")
