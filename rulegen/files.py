"""Write a file so that a failed run leaves what was there."""

import os
import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path

from rulegen.errors import RulegenError


def write_atomically(path: str | os.PathLike[str], chunks: Iterable[bytes]) -> None:
    given = Path(path)
    temporary = None
    try:
        if given.exists() and not given.is_file():  # a device or a pipe cannot be replaced
            with given.open("wb") as stream:
                stream.writelines(chunks)
            return
        final = given.resolve()
        temporary = final.with_name(f".rulegen-{uuid.uuid4().hex}.tmp")
        with temporary.open("xb") as stream:
            stream.writelines(chunks)
            stream.flush()
            os.fsync(stream.fileno())
        if final.exists():
            shutil.copymode(final, temporary)
        temporary.replace(final)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RulegenError(
            f"Cannot write {given}: {error.strerror}. Choose another place."
        ) from None
    finally:
        if temporary and temporary.exists():
            temporary.unlink()
