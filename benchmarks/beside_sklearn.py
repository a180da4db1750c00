"""Learning time, one-row prediction and AUC, beside scikit-learn's tree on the one-hot table.

usage: beside_sklearn.py FILE [POSITIVE_LABEL [COLUMN_TO_IGNORE]]
FILE is a TSV table with the class last. Row i is tested in fold i % 5.
"""

import statistics
import sys
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

import rulegen

LEAVES = 12


def best_of(work: Callable[[], object], number: int = 1) -> float:
    return min(timeit.repeat(work, timer=time.perf_counter, number=number, repeat=3)) / number


def times(table: Any, one_hot: Any, labels: Any) -> None:
    theirs = best_of(lambda: DecisionTreeClassifier().fit(one_hot, labels))
    for name, simplify in (("default", False), ("--simplify", True)):
        ours = best_of(lambda simplify=simplify: rulegen.learn(table, simplify=simplify))
        print(
            f"learning, {name}: {ours:.2f} s, {ours / theirs:.1f} times scikit-learn's"
            f" {theirs:.2f} s"
        )
    generated: dict[str, Any] = {"__name__": __name__}
    exec(rulegen.learn(table).emit("python"), generated)
    tree = DecisionTreeClassifier().fit(one_hot.to_numpy(float), labels)
    rows, array = table[:1000].to_dict("records"), one_hot[:1].to_numpy(float)
    ours = best_of(lambda: list(map(generated["predict"], rows)), 10) / len(rows)
    theirs = best_of(lambda: tree.predict(array), 2000)
    print(
        f"one row: {ours * 1e6:.1f} µs, {theirs / ours:.0f} times faster than scikit-learn's"
        f" {theirs * 1e6:.0f} µs"
    )


def areas(table: Any, one_hot: Any, labels: Any, positive: str) -> None:
    found: dict[str, list[float]] = {"rulegen": [], "gini": [], "entropy": []}
    for fold in range(5):
        held = np.arange(len(table)) % 5 == fold
        model = rulegen.learn(table[~held], positive=positive, max_rules=LEAVES)
        scores = {"rulegen": [shares[positive] for shares in model.predict_proba(table[held])]}
        for criterion in ("gini", "entropy"):
            tree = DecisionTreeClassifier(
                criterion=criterion, max_leaf_nodes=LEAVES, random_state=0
            )
            scores[criterion] = tree.fit(one_hot[~held], labels[~held] == positive).predict_proba(
                one_hot[held]
            )[:, 1]
        for name, score in scores.items():
            found[name].append(roc_auc_score(labels[held] == positive, score))
    print("AUC:", ", ".join(f"{name} {statistics.fmean(area):.4f}" for name, area in found.items()))


def main(path: str, positive: str = "", *ignore: str) -> None:
    table = pd.read_csv(path, sep="\t").drop(columns=list(ignore))
    one_hot, labels = pd.get_dummies(table.iloc[:, :-1]), table.iloc[:, -1]
    if positive:
        areas(table, one_hot, labels, positive)
    else:
        times(table, one_hot, labels)


if __name__ == "__main__":
    main(*(sys.argv[1:] or sys.exit(__doc__)))
