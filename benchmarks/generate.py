"""Write a table whose label follows a known tree of 11 leaves.

usage: generate.py FILE ROWS [mixed|nominal|strings|classes|drifted|raw] [NOISE] [COLUMNS] [SEED]
FILE ends in .tsv or .parquet. NOISE is the share of labels drawn at random (default 0.1).
`strings` is the mixed table with one more column of 100,000 strings. `classes` is the mixed table
with 100 classes, each in its own square of two numeric columns. In `drifted` the tree tests
other columns. `raw` adds a timestamp and a text of 100,000 values, which both bear on the label.
"""

import sys
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

BATCH = 250_000
# (column, share of its range, below, above), or a label.
TREE = (
    2, 0.55,
    (5, 0.37, (0, 0.5, "a", "b"), (6, 0.6, "c", (9, 0.71, "a", "b"))),
    (1, 0.4423, (4, 0.3, "b", "c"), (3, 0.6189, (8, 0.5, "a", "c"), (7, 0.25, "b", "a"))),
)  # fmt: skip


def label(node: Any, shares: list[Any]) -> Any:
    if isinstance(node, str):
        return "abc".index(node)
    column, cut, below, above = node
    return np.where(shares[column] <= cut, label(below, shares), label(above, shares))


@cache
def remarks() -> list[str]:
    """Each has four of 2,000 words, and every twentieth is urgent."""
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("bcdfghklmnaeiou"), 6)) for _ in range(2000)]
    texts = (" ".join(words[j] for j in own) for own in random.integers(2000, size=(10**5, 4)))
    return [text + " Urgent" * (j % 20 == 0) for j, text in enumerate(texts)]


def batch(random: np.random.Generator, rows: int, kind: str, noise: float, width: int) -> Any:
    columns, shares = {}, []
    for j in range(width):
        size = 100_000 if kind != "nominal" and j % 2 else 3 + j % 6
        drawn = random.integers(size, size=rows)
        shares.append(drawn / (size - 1))
        names = pa.array([f"v{k}" for k in range(8)])
        columns[f"c{j}"] = drawn / 100 if size > 8 else names.take(drawn)
    if kind == "strings":
        strings = pa.array([f"s{k}" for k in range(100_000)])
        columns["code"] = strings.take(random.integers(len(strings), size=rows))
    classes, labels = list("abc"), label(TREE, shares[2:] if kind == "drifted" else shares)
    if kind == "classes":
        across, down = (np.minimum(shares[j] * 10, 9).astype(int) for j in (1, 3))
        classes, labels = [f"k{k}" for k in range(100)], 10 * across + down
    if kind == "raw":
        seconds, text = (
            random.integers(3 * 365 * 86_400, size=rows),
            random.integers(10**5, size=rows),
        )
        columns["placed"] = pa.array(1_600_000_000 + seconds, pa.timestamp("s"))
        columns["remark"] = pa.array(remarks()).take(text)
        at_night = (1_600_000_000 + seconds) % 86_400 < 3 * 3600
        labels = np.where(at_night, 0, np.where(text % 20 == 0, 1, labels))
    labels = np.where(random.random(rows) < noise, random.integers(len(classes), size=rows), labels)
    return pa.table(columns | {"y": pa.array(classes).take(labels)})


def write(
    path: str, rows: int, kind: str = "mixed", noise: float = 0.1, width: int = 20, seed: int = 0
) -> None:
    random = np.random.default_rng(seed)
    schema = batch(random, 1, kind, noise, width).schema
    tabs = pyarrow.csv.WriteOptions(delimiter="\t", quoting_style="none", quoting_header="none")
    parquet = path.endswith(".parquet")
    with (
        pyarrow.parquet.ParquetWriter(path, schema)
        if parquet
        else pyarrow.csv.CSVWriter(path, schema, write_options=tabs) as out
    ):
        for start in range(0, rows, BATCH):
            out.write_table(batch(random, min(BATCH, rows - start), kind, noise, width))


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    write(*(kind(text) for kind, text in zip((str, int, str, float, int, int), sys.argv[1:])))
