"""Write files so that a failed run leaves what was there."""

import os
import shutil
import stat
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from rulegen.errors import RulegenError


def write_atomically(
    files: Mapping[str | os.PathLike[str], Iterable[bytes]],
    last_step: Callable[[], None] = lambda: None,
) -> None:
    """Write the files, replacing none until all are replacements and `last_step` has succeeded."""
    replacements: dict[Path, Path] = {}  # from each temporary file to its destination
    try:
        for path, chunks in files.items():
            if _is_special(path):  # a device or a pipe cannot be replaced
                with open(path, "wb") as stream:
                    stream.writelines(chunks)
                continue
            final = Path(os.path.realpath(path))
            temporary = final.with_name(f".rulegen-{os.urandom(16).hex()}.tmp")
            replacements[temporary] = final
            mode = 0o600 if final.exists() else 0o666  # what it replaces may be private
            with open(temporary, "xb", opener=partial(os.open, mode=mode)) as stream:
                stream.writelines(chunks)
                stream.flush()
                os.fsync(stream.fileno())
            if final.exists():
                shutil.copymode(final, temporary)
        last_step()
        for temporary, path in replacements.items():
            temporary.replace(path)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RulegenError(
            f"Cannot write {path}: {error.strerror}. Choose another place."
        ) from None
    finally:
        for temporary in replacements:
            with suppress(OSError):
                temporary.unlink()


def _is_special(path: str | os.PathLike[str]) -> bool:
    try:
        return not stat.S_ISREG(os.stat(path).st_mode)
    except FileNotFoundError:
        return False
