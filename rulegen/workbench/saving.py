"""Save the work to the one file that was named at the start, and rescue it on stopping."""

import os
import tempfile
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from rulegen.errors import RulegenError
from rulegen.files import write_atomically
from rulegen.workbench.history.commands import replay
from rulegen.workbench.steps import Step
from rulegen.workbench.workspace import Workspace

DEFAULT_NAME = "rules.json"


class Recovery(NamedTuple):
    """The files that rescue one step."""

    rules: Path
    commands: Path | None


class Destination:
    """Where a workspace is saved. Without a `path`, the browser downloads the rule file.

    `opened` is what the file held when the workspace's rules were read from it, if they were.
    """

    def __init__(
        self, workspace: Workspace, path: str | None = None, opened: bytes | None = None
    ) -> None:
        self._workspace = workspace
        self.path = Path(path).absolute() if path else None
        self.name = self.path.name if self.path else DEFAULT_NAME
        self._known_content = opened
        self._saved_step: Step | None = workspace.steps[0] if opened else None

    @property
    def is_saved(self) -> bool:
        """Whether the file holds the current step."""
        return self._holds(self._workspace.current)

    @property
    def has_unsaved_edits(self) -> bool:
        """Whether stopping would lose the current step."""
        return self._workspace.position in self.positions_at_risk()

    def _holds(self, step: Step) -> bool:
        return step is self._saved_step and self._is_unchanged()

    def _is_unchanged(self) -> bool:
        try:
            return not self.path or self.path.read_bytes() == self._known_content
        except OSError:
            return False

    def positions_at_risk(self) -> list[int]:
        """Return the steps that stopping would lose, among the current one and the last one."""
        steps = self._workspace.steps
        positions = sorted({self._workspace.position, len(steps) - 1})
        if self._saved_step is None:  # the command that made the first step will make it again
            positions = [position for position in positions if position]
        return [position for position in positions if not self._holds(steps[position])]

    def conflict(self) -> str | None:
        """Say why saving would destroy something that the workbench has not seen, if it would."""
        if not (self.path and self.path.is_file()):
            return None
        if self._known_content is None:
            return f"{self.name} already exists, and these rules were not opened from it."
        if self._is_unchanged():
            return None
        return f"{self.name} has changed on disk since it was last opened or saved here."

    def save(self) -> str:
        """Write the current rules to the file, if there is one, and return their JSON."""
        step = self._workspace.current
        text: str = step.model.emit("json")
        if self.path:
            write_atomically({self.path: [text.encode()]})
        self._known_content, self._saved_step = text.encode(), step
        return text

    def write_recovery_files(self, position: int) -> Recovery:
        """Write a step's rules, and beside them the commands that repeat it."""
        path = self._write_rules(self._workspace.steps[position].model.emit("json").encode())
        try:
            return Recovery(path, self._write_commands(position, path))
        except OSError:  # the rules are safe, and the user must still hear where they are
            return Recovery(path, None)

    def _write_rules(self, content: bytes) -> Path:
        """Write to a new file beside the usual one, or else to a temporary one."""
        usual = self.path or Path(DEFAULT_NAME).absolute()
        name = f"{usual.stem}.recovered.json"
        with suppress(OSError):
            return _write_new(usual.with_name(name), content)
        try:
            return _write_new(Path(tempfile.mkdtemp(prefix="rulegen-"), name), content)
        except OSError as error:
            raise RulegenError(
                f"The unsaved edits are lost: no recovery file can be written ({error.strerror})."
            ) from None

    def _write_commands(self, position: int, recovered: Path) -> Path:
        plan = replay(self._workspace, str(self.path) if self.path else None, position)
        if plan.unsaved_rules:
            start = plan.unsaved_rules.emit("json").encode()
            plan = replace(plan, rules=str(_write_new(recovered.with_suffix(".start.json"), start)))
        shell = plan.shell()
        suffix, script = (".sh", shell) if shell else (".py", plan.python())
        return _write_new(recovered.with_suffix(suffix), script.encode(errors="surrogateescape"))


def _write_new(wanted: Path, content: bytes) -> Path:
    """Write under the first free name: rules.recovered.json, rules.recovered-2.json and so on."""
    numbers = count(2)
    path = wanted
    while os.path.lexists(path):
        path = wanted.with_stem(f"{wanted.stem}-{next(numbers)}")
    with open(path, "xb") as stream:
        stream.write(content)
    return path
