"""Most runs are short, so starting and stopping are much of their time.

Each step here saves 5% to 15% of a small compile's time, or of a large one's memory.
"""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def tune() -> None:
    # Imports make many objects and little garbage.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # With huge pages, Arrow's allocator cannot give back the gaps between its arrays.
    os.environ.setdefault("MIMALLOC_ALLOW_THP", "0")


class NoPandas:
    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ImportError(name)


@contextmanager
def without_pandas() -> Iterator[None]:
    """PyArrow imports pandas on first use if it can, which takes longer than a small compile."""
    finder = NoPandas()
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


def start_arrow() -> None:
    """Get PyArrow's first use over with, before work that may need pandas for itself."""
    import pyarrow

    with without_pandas():
        pyarrow.array([])


def let_arrow_find_pandas() -> None:
    """Make PyArrow look for pandas again, for a program that ran a command in its own process.

    PyArrow remembers that it found no pandas, and would then misread a Series without an error.
    It has no public way to forget this.
    """
    if pandas_api := getattr(sys.modules.get("pyarrow.lib"), "_pandas_api", None):
        pandas_api.__init__()
