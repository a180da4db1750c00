"""AUC, beside scikit-learn's tree on the one-hot table.

usage: beside_sklearn.py FILE POSITIVE_LABEL [COLUMN_TO_IGNORE]
FILE is a TSV table with the class last. Row i is tested in fold i % 5.
"""

import statistics
import sys
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

import rulegen

LEAVES = 12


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


def main(path: str, positive: str, *ignore: str) -> None:
    table = pd.read_csv(path, sep="\t").drop(columns=list(ignore))
    one_hot, labels = pd.get_dummies(table.iloc[:, :-1]), table.iloc[:, -1]
    areas(table, one_hot, labels, positive)


if __name__ == "__main__":
    main(*(sys.argv[1:] or sys.exit(__doc__)))
