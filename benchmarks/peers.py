"""What rulegen is timed against, each from a TSV file to its own result.

usage: peers.py sklearn|ydf FILE
"""

import sys

DEPTH, MOST_DUMMIES = 8, 1000


def sklearn(path: str) -> None:
    import m2cgen
    import pandas as pd
    from sklearn.tree import DecisionTreeClassifier

    table = pd.read_csv(path, sep="\t")
    labels = table.pop(table.columns[-1])
    for name in table.select_dtypes(exclude="number"):
        if table[name].nunique() > MOST_DUMMIES:  # one-hot, it would not fit in memory
            table[name] = table[name].factorize()[0]
    tree = DecisionTreeClassifier(max_depth=DEPTH).fit(pd.get_dummies(table), labels)
    print(m2cgen.export_to_python(tree))


def ydf(path: str) -> None:
    import pandas as pd
    import ydf

    table = pd.read_csv(path, sep="\t")
    # Its depth counts the root.
    learner = ydf.CartLearner(label=table.columns[-1], max_depth=DEPTH + 1)
    learner.train(table, verbose=0).print_tree(max_depth=None)


if __name__ == "__main__":
    {"sklearn": sklearn, "ydf": ydf}[sys.argv[1]](sys.argv[2])
