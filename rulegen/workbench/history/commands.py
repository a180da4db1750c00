"""The shell commands, and the Python calls, that repeat the steps of a workbench."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from rulegen.api import Model
from rulegen.formats.origin import Origin
from rulegen.formats.sources import File
from rulegen.options.checks import wants_no_holdout
from rulegen.options.command_line import (
    can_spell,
    in_effect,
    is_list_of_texts,
    spell_options,
    spell_path,
)
from rulegen.workbench.steps import Step
from rulegen.workbench.workspace import Workspace

Keywords = Mapping[str, Any]


@dataclass(frozen=True)
class Replay:
    """The last learning or opening, and the edits from there to the current step."""

    first_step: int  # its position among the workspace's steps
    data: str | None  # the table's path. None for a frame, or for what cannot be read again.
    rules: str | None  # the file to open. None if the rules are learned.
    # The rules that the user must first save as that file, because no file is sure to hold them.
    unsaved_rules: Model | None
    options: Keywords  # of `learn` or `load`
    edits: Sequence[Keywords]  # of each `Model.edit`, with the options of reading and the holdout

    @property
    def output(self) -> str:
        """The file that the commands write, which is none of those that they read."""
        inputs = (self.data, self.rules, *self.options.values())
        taken = {os.path.abspath(name) for name in inputs if isinstance(name, str)}
        names = (f"repeated{number if number > 1 else ''}.json" for number in count(1))
        return next(name for name in names if os.path.abspath(name) not in taken)

    def shell(self) -> str | None:
        """Return the commands, or None if something they need exists only in Python."""
        if self.data is None or not all(map(can_spell, [self.options, *self.edits])):
            return None
        data, output = spell_path(self.data), f"-o {self.output}"
        source = [data] if self.rules is None else [spell_path(self.rules), f"--data {data}"]
        commands = [["rulegen compile", *source, *spell_options(self.options), output]]
        for edits in self.edits:
            start = f"rulegen edit {self.output}"
            commands.append([start, *spell_options(edits), f"--data {data}", output])
        # A command that fails stops the rest, which would edit other rules than they are meant for.
        return " &&\n".join(" ".join(command) for command in commands) + "\n"

    def python(self) -> str:
        """Return the calls. What has no literal, such as a frame, is a variable to be set first."""
        variables = [] if self.data else ["data"]

        def arguments(keywords: Keywords) -> list[str]:
            texts = []
            for name, value in keywords.items():
                if is_list_of_texts(value):
                    texts.append(f"{name}={value[0] if len(value) == 1 else value!r}")
                elif isinstance(value, str | int | float):
                    texts.append(f"{name}={value!r}")
                else:
                    variables.append(name)
                    texts.append(f"{name}={name}")
            return texts

        start = ["data"] if self.rules is None else [repr(self.rules), "data"]
        function = "rulegen.learn" if self.rules is None else "rulegen.load"
        calls = [f"model = {function}({', '.join(start + arguments(self.options))})"]
        for edits in self.edits:
            calls.append(f"model = model.edit(data, {', '.join(arguments(edits))})")
        lines = ["import rulegen", ""]
        if variables:
            names = " and ".join(f"`{name}`" for name in dict.fromkeys(variables))
            lines.append(f"# First set {names} to what the workbench was given.")
        if self.data:
            lines.append(f"data = {self.data!r}")
        return "\n".join([*lines, *calls, f"model.save({self.output!r})"]) + "\n"


def counting_options(step: Step) -> dict[str, Any]:
    """Return the options that read a step's table and hold out its rows."""
    holdout = step.options.get("holdout")
    return step.division.reading.given | {"holdout": None if wants_no_holdout(holdout) else holdout}


def replay(
    workspace: Workspace, saves_to: str | None = None, position: int | None = None
) -> Replay:
    """Plan the repetition of a step, by default the current one.

    `saves_to` is the file that Save replaces.
    """
    position = workspace.position if position is None else position
    first = workspace.start_of(position)
    start, data = workspace.steps[first], _path(workspace.source)
    counting = counting_options(start)
    edits = [in_effect({**each, **counting}) for each in workspace.edits_before(position)]
    opened = start.opened
    if opened is None:
        return Replay(first, data, None, None, in_effect({**start.options, **counting}), edits)
    origin = opened._origin
    if origin and _can_open_again(origin, data, saves_to):
        return Replay(first, data, origin.path, None, in_effect(origin.options | counting), edits)
    return Replay(first, data, starting_file(opened), opened, in_effect(counting), edits)


def starting_file(opened: Model) -> str:
    """Name the copy of the opened rules that commands start from, if their file will not do."""
    return f"start-{opened.fingerprint}.json"


def _path(source: Any) -> str | None:
    """Return the path of a table that is a file, and not a frame, stdin or a pipe."""
    if isinstance(source, File):
        is_stdin = source.name == "stdin" and source.content is not None
        source = None if is_stdin else source.name
    is_file = isinstance(source, str | os.PathLike) and source != "-" and os.path.isfile(source)
    return os.fspath(source) if is_file else None


def _can_open_again(origin: Origin, data: str | None, saves_to: str | None) -> bool:
    """Whether the file gives the same rules now, and will still do so after the next Save."""
    is_saved_over = saves_to and os.path.realpath(saves_to) == os.path.realpath(origin.path)
    return not is_saved_over and origin.data in (None, data) and origin.is_unchanged()
