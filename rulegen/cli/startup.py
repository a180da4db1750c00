"""PyArrow imports pandas on first use if it can, which would double the time of a short run."""

import sys


class NoPandas:
    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ImportError(name)


def start_arrow() -> None:
    import pyarrow

    sys.meta_path.insert(0, NoPandas())
    try:
        pyarrow.array([])
    finally:
        del sys.meta_path[0]
