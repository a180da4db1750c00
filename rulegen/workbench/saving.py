"""Save the work to the one file that was named at the start, and rescue it on stopping."""

import os
import tempfile
from itertools import count
from pathlib import Path

from rulegen.errors import RulegenError
from rulegen.files import write_atomically
from rulegen.workbench.steps import Step
from rulegen.workbench.workspace import Workspace

DEFAULT_NAME = "rules.json"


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
        return self._workspace.current is self._saved_step

    @property
    def has_unsaved_edits(self) -> bool:
        return self._workspace.position > 0 and not self.is_saved

    def conflict(self) -> str | None:
        """Say why saving would destroy something that the workbench has not seen, if it would."""
        if not (self.path and self.path.is_file()):
            return None
        if self._known_content is None:
            return f"{self.name} already exists, and these rules were not opened from it."
        try:
            is_unchanged = self.path.read_bytes() == self._known_content
        except OSError:
            is_unchanged = False
        if is_unchanged:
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

    def write_recovery_file(self) -> Path:
        """Write the current rules to a new file beside the usual one, or else a temporary one."""
        content = self._workspace.current.model.emit("json").encode()
        usual = self.path or Path(DEFAULT_NAME).absolute()
        try:
            return _write_new(usual, content)
        except OSError:
            pass
        try:
            return _write_new(Path(tempfile.mkdtemp(prefix="rulegen-"), usual.name), content)
        except OSError as error:
            raise RulegenError(
                f"The unsaved edits are lost: no recovery file can be written ({error.strerror})."
            ) from None


def _write_new(usual: Path, content: bytes) -> Path:
    """Write under the first free name: rules.recovered.json, rules.recovered-2.json and so on."""
    numbers = count(2)
    path = usual.with_name(f"{usual.stem}.recovered.json")
    while os.path.lexists(path):
        path = usual.with_name(f"{usual.stem}.recovered-{next(numbers)}.json")
    with open(path, "xb") as stream:
        stream.write(content)
    return path
