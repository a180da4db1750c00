"""What the comparisons of alerts and of bands share."""

from pathlib import Path

import numpy as np
import pandas as pd


def encoded(table):
    """One column for each value of a category, and the median for a blank."""
    parts = []
    for _, cells in table.iloc[:, :-1].items():
        numbers = pd.to_numeric(cells.replace({"": None, "?": None}), errors="coerce")
        is_numeric = numbers.notna().sum() > cells.nunique() / 2
        common = cells.where(cells.isin(cells.value_counts().index[:100]))
        parts.append(numbers.fillna(numbers.median()) if is_numeric else pd.get_dummies(common))
    columns = pd.concat(parts, axis=1).astype(float)
    return columns.set_axis([f"c{j}" for j in range(columns.shape[1])], axis=1)


def print_comparison(given, methods, score, form):
    """Print each method's score on each FILE=LABEL, in this number format, as a Markdown table."""
    pairs = [text.split("=", 1) for text in given]
    tables = [
        (pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False, quoting=3), label)
        for path, label in pairs
    ]
    print("| Method | Mean |", *(f"{Path(path).stem} |" for path, _ in pairs))
    print("|---|" + "--:|" * (len(pairs) + 1))
    for name, method in methods.items():
        scores = [score(method, table, label) for table, label in tables]
        cells = (f"{figure:{form}} |" for figure in (np.mean(scores), *scores))
        print(f"| {name} |", *cells, flush=True)
