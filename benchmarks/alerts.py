"""Precision at a budget, on unseen rows: rulegen beside LightGBM, a scikit-learn tree and Iguanas.

usage: alerts.py FILE=LABEL...

Each FILE is a TSV whose last column is the outcome. Row i is in fold i % 5. Precision is taken at
exactly the budget: an excess is cut at random, and a shortfall filled at random.
Needs the `benchmarks` extra.
"""

import logging
import sys

import numpy as np
import polars as pl
from comparison import encoded, print_comparison
from iguanas.rule_combination import combine_rules_budgeted
from iguanas.rule_evaluation import apply_rules
from iguanas.rule_generation import rule_grid_search
from lightgbm import LGBMClassifier
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import rulegen

BUDGETS = (0.02, 0.05, 0.1)


def by_rulegen(table, numbers, cases, train, label):
    rows, unseen = (table[own].to_dict("records") for own in (train, ~train))
    for budget in BUDGETS:
        model = rulegen.learn(rows, positive=label, budget=budget)
        yield np.array([str(own) == label for own in model.predict(unseen)])


def by_scores(model):
    def flag(table, numbers, cases, train, label):
        scores = model.fit(numbers[train], cases[train]).predict_proba(numbers)[:, 1]
        for budget in BUDGETS:
            yield scores[~train] >= np.quantile(scores[~train], 1 - budget)

    return flag


def by_iguanas(table, numbers, cases, train, label):
    seen, unseen = (pl.from_pandas(numbers[own]) for own in (train, ~train))
    y, trees = pl.Series(cases[train]), XGBClassifier(n_estimators=20, max_depth=4, n_jobs=1)
    found = rule_grid_search(
        trees, seen, y, [0.3, 1, 3, 10], n_jobs=1, leaf_selection="all_positive"
    )
    fired = apply_rules(seen, found["rule"].unique(maintain_order=True).to_list())
    for budget in BUDGETS:
        chosen = combine_rules_budgeted(fired, y, max_alert_rate=budget, max_rules=5).columns
        yield (
            apply_rules(unseen, chosen).to_numpy()[:, 0] if chosen else np.zeros(len(unseen), bool)
        )


METHODS = {
    "LightGBM's top scores": by_scores(
        LGBMClassifier(learning_rate=0.05, num_leaves=15, verbose=-1)
    ),
    "rulegen": by_rulegen,
    "scikit-learn's tree of depth 4, best leaves first": by_scores(
        DecisionTreeClassifier(max_depth=4, min_samples_leaf=10, random_state=0)
    ),
    "Iguanas, five rules of depth 4": by_iguanas,
}


def at_budget(flagged, cases, budget):
    room = budget * len(cases)
    if flagged.sum() >= room:
        return cases[flagged].mean()
    return (cases[flagged].sum() + (room - flagged.sum()) * cases[~flagged].mean()) / room


def precision(method, table, label):
    numbers, cases = encoded(table), (table.iloc[:, -1] == label).to_numpy()
    flagged = np.zeros((len(BUDGETS), len(table)), dtype=bool)
    for fold in range(5):
        train = np.arange(len(table)) % 5 != fold
        flagged[:, ~train] = list(method(table, numbers, cases, train, label))
    return np.mean([at_budget(own, cases, budget) for own, budget in zip(flagged, BUDGETS)])


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    print_comparison(sys.argv[1:] or sys.exit(__doc__), METHODS, precision, ".1%")
