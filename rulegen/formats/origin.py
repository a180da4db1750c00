"""Where a model was loaded from, and whether that file is still the same."""

import hashlib
import os
from typing import Any, NamedTuple

from rulegen.errors import RulegenError
from rulegen.formats import sources


class Origin(NamedTuple):
    """The call of `rulegen.load` that gave a model, so that it can be repeated."""

    path: str
    digest: bytes  # of the file as it was then
    data: str | None  # the path of the table that it was imported with, or recounted on
    options: dict[str, Any]  # of importing

    @classmethod
    def of(cls, file: sources.File, data: Any, options: dict[str, Any]) -> "Origin | None":
        """Return None where `data` is a frame, as no later call is sure to have the same one."""
        if not isinstance(data, str | os.PathLike | None):
            return None
        path = None if data is None else os.fspath(data)
        return cls(file.name, hashlib.sha256(file.read()).digest(), path, options)

    def is_unchanged(self) -> bool:
        """Whether the file can be read again, and still holds what it did."""
        try:
            file = sources.open_file(self.path) if os.path.isfile(self.path) else None
            return file is not None and self.of(file, self.data, self.options) == self
        except RulegenError:
            return False
