"""Bands beside LightGBM and a scikit-learn tree.

usage: bands.py FILE=LABEL...

Each FILE is a TSV whose last column is the outcome. Row i is in fold i % 5. The score is the rate
among exactly 65% of the unseen rows: an excess is cut at random, and a shortfall filled from the
next band. A library that is not installed is left out.
"""

import logging
import sys
from contextlib import suppress

import numpy as np
import pandas as pd
from comparison import encoded, print_comparison

import rulegen

BANDS, APPROVED = "decline 25%, refer 10%, approve", 0.65
RISK = {"approve": 0, "refer": 1, "decline": 2}


def by_rulegen(table, cases, train, label):
    rows, unseen = (table[part].to_dict("records") for part in (train, ~train))
    model = rulegen.learn(rows, positive=label, bands=BANDS, no_estimate=True)
    return np.array([RISK[band] for band in model.predict(unseen)])


def by_scores(model):
    def risks(table, cases, train, label):
        numbers = encoded(table)
        return model.fit(numbers[train], cases[train]).predict_proba(numbers[~train])[:, 1]

    return risks


def methods():
    installed = {"rulegen": by_rulegen}
    with suppress(ImportError):
        from lightgbm import LGBMClassifier

        boosted = LGBMClassifier(learning_rate=0.05, num_leaves=15, verbose=-1)
        installed["LightGBM's lowest scores"] = by_scores(boosted)
    with suppress(ImportError):
        from sklearn.tree import DecisionTreeClassifier

        tree = DecisionTreeClassifier(max_leaf_nodes=12, min_samples_leaf=10, random_state=0)
        installed["scikit-learn's tree of 12 leaves"] = by_scores(tree)
    return installed


def approved_rate(risks, cases):
    by_risk = pd.Series(cases).groupby(risks).agg(["size", "sum"]).cumsum()
    approved = APPROVED * len(cases)
    return np.interp(approved, [0, *by_risk["size"]], [0, *by_risk["sum"]]) / approved


def score(method, table, label):
    cases = (table.iloc[:, -1] == label).to_numpy()
    folds = (np.arange(len(table)) % 5 != fold for fold in range(5))
    return np.mean(
        [approved_rate(method(table, cases, train, label), cases[~train]) for train in folds]
    )


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    given = sys.argv[1:] or sys.exit(__doc__)
    print_comparison(given, methods(), score, ".2%")
