import math
import random

import numpy as np
import pandas as pd
import pytest
from helpers import PENGUINS, as_saved, examples, module
from hypothesis import given
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

from rulegen import RuleClassifier, RulegenError, RuleRegressor, from_sklearn, load

pytestmark = pytest.mark.filterwarnings("ignore:Found unknown categories", "ignore:Skipping")


@pytest.mark.parametrize("kind", [RuleClassifier, RuleRegressor])
def test_the_estimator_passes_the_checks_of_scikit_learn(kind):
    statuses = [result["status"] for result in check_estimator(kind())]
    assert statuses.count("passed") > 40
    assert set(statuses) <= {"passed", "skipped"}


def test_grid_search_over_text_and_blanks():
    X = pd.read_csv(PENGUINS)
    y = X.pop("species")
    search = GridSearchCV(RuleClassifier(), {"max_rules": [1, 6]}, cv=3).fit(
        X.sample(frac=1, random_state=0), y.sample(frac=1, random_state=0)
    )
    assert search.best_params_ == {"max_rules": 6}
    assert search.best_score_ > 0.9
    assert search.predict(X).tolist() == search.best_estimator_.model_.predict(X)


NUMERIC = st.sampled_from(
    [
        lambda: "passthrough",
        StandardScaler,
        lambda: SimpleImputer(add_indicator=True),
        lambda: make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
        lambda: make_pipeline(
            StandardScaler(with_mean=False), SimpleImputer(strategy="constant", fill_value=-5)
        ),
    ]
)
DENSE = {"sparse_output": False}
NOMINAL = st.sampled_from(
    [
        lambda: OneHotEncoder(handle_unknown="ignore", **DENSE),
        lambda: OneHotEncoder(handle_unknown="ignore", drop="first", **DENSE),
        lambda: OneHotEncoder(
            handle_unknown="infrequent_if_exist", max_categories=3, drop="if_binary", **DENSE
        ),
        lambda: OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
        lambda: OrdinalEncoder(
            handle_unknown="use_encoded_value",
            unknown_value=np.nan,
            encoded_missing_value=-2,
            max_categories=3,
        ),
        lambda: make_pipeline(
            SimpleImputer(strategy="most_frequent"),
            OneHotEncoder(handle_unknown="ignore", **DENSE),
            StandardScaler(),
        ),
        lambda: make_pipeline(
            SimpleImputer(strategy="constant", fill_value="gap"),
            OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=9),
        ),
    ]
)


def frame(rows):
    return (
        pd.DataFrame(rows).astype({"a": float, "b": float, "c": object, "d": object}).fillna(np.nan)
    )


def test_imported_rules_equal_predict_on_every_row(sqlite, duckdb):
    @examples(50)
    @given(NUMERIC, NOMINAL, st.integers(0, 10**6), st.booleans(), st.booleans())
    def check(numeric, nominal, seed, blanks, bare):
        pick = random.Random(seed)
        pools = {
            "a": [pick.gauss(0, 1) for _ in range(30)],
            "b": [pick.randrange(10**8) / 10 for _ in range(9)],
            "c": list("ppqqrst"),
            "d": ["it's", "NA"],
        }
        rows = [
            {n: pick.choice(pool + [None] * blanks) for n, pool in pools.items()} for _ in range(60)
        ]
        tree = DecisionTreeClassifier(random_state=0)
        steps = make_column_transformer((numeric(), ["a", "b"]), (nominal(), [2, 3]))
        estimator, used = (tree, ["a", "b"]) if bare else (make_pipeline(steps, tree), list(pools))
        model = from_sklearn(estimator.fit(frame(rows)[used], pick.choices("xyz", k=60)))
        for test in (t for rule in model._rule_set.rules for t in rule.when if t.up_to is not None):
            near = [test.up_to, *(math.nextafter(test.up_to, to) for to in (-1e300, 1e300))]
            rows += [
                row | {test.column: value} for value in near for row in pick.sample(rows[:60], 3)
            ]
        rows += [row | {pick.choice("abcd"): None} for row in rows[:60]] + [
            row | {pick.choice("cd"): "new"} for row in rows[:60]
        ]
        wanted = estimator.predict(frame(rows)[used]).tolist()
        assert model.predict(frame(rows)) == wanted
        assert list(map(module(model.emit("python", layout="nested")).predict, rows)) == wanted
        engine = sqlite if seed % 2 else duckdb
        engine.load({"a": "numeric", "b": "numeric", "c": "nominal", "d": "nominal"}, rows)
        assert [
            label for (label,) in engine.run(f"SELECT {model.emit('sql')} FROM t ORDER BY n")
        ] == wanted
        model.save("rules.json")
        assert load("rules.json")._rule_set == as_saved(model._rule_set)

    check()


def test_rules_speak_of_the_original_columns_and_are_recounted(caplog):
    table = pd.read_csv(PENGUINS).assign(heavy=lambda t: t.body_mass_g > 4500)
    steps = make_column_transformer(
        (OneHotEncoder(), ["island"]),
        (StandardScaler(), ["bill_length_mm"]),
        ("passthrough", ["heavy"]),
    )
    pipeline = make_pipeline(
        steps, DecisionTreeClassifier(max_depth=3, class_weight="balanced", random_state=0)
    )
    X, y = table.drop(columns="species"), table.species
    assert from_sklearn(pipeline.fit(X, y)).rules[0].rows is None
    from_sklearn(pipeline).save("rules.json")
    assert "edited" not in str(load("rules.json")) + caplog.text
    model = from_sklearn(pipeline, table, "species")
    assert from_sklearn(pipeline, X, y).rules == model.rules
    assert sum(rule.correct for rule in model.rules) == (pipeline.predict(X) == y).sum()
    assert "island = Dream" in model.emit() or "island = Biscoe" in model.emit()
    assert "bill_length_mm ≤ 4" in model.emit()


def test_arrays_take_names():
    X, y = np.array([[0.0, 1], [0, 3]]), [0, 1]
    model = from_sklearn(DecisionTreeClassifier().fit(X, y), X, y, columns=["a", "b"])
    assert model.rules[0].when == "b ≤ 2.0000001192092896"


@pytest.mark.parametrize(
    ("step", "cells", "message"),
    [
        (MinMaxScaler(), [1, 2], "MinMaxScaler"),
        (OneHotEncoder(), ["a", ""], "category '' of 'c'"),
        (OneHotEncoder(), ["a", "?"], r"category '\?'"),
        (OrdinalEncoder(), ["a", "b "], "category 'b '"),
        (OneHotEncoder(), [None, np.nan], "one missing value"),
        (SimpleImputer(missing_values=-1), [1, 2], "missing_values=-1"),
    ],
)
def test_what_cannot_be_followed_is_refused_by_name(step, cells, message):
    pipeline = make_pipeline(step, DecisionTreeClassifier()).fit(
        pd.DataFrame({"c": pd.Series(cells, dtype=object)}), [0, 1]
    )
    with pytest.raises(RulegenError, match=message):
        from_sklearn(pipeline)


def test_a_regressor_is_imported_with_its_answers_and_figures():
    table = pd.read_csv(PENGUINS).dropna()
    X, y = table[["island", "bill_length_mm"]], table.body_mass_g
    steps = make_column_transformer((OneHotEncoder(), ["island"]), remainder=StandardScaler())
    pipeline = make_pipeline(steps, DecisionTreeRegressor(max_depth=4, random_state=0)).fit(X, y)
    model, recounted = from_sklearn(pipeline), from_sklearn(pipeline, X, y)
    assert model.predict(X) == recounted.predict(X) == pipeline.predict(X).tolist()
    assert [r.sd for r in model.rules] == pytest.approx([r.sd for r in recounted.rules])
    assert model.verify().passed


def test_balanced_class_weights_even_out_the_probabilities():
    X, y = np.zeros((100, 1)), np.arange(100) < 10
    found = RuleClassifier(class_weight="balanced").fit(X, y).predict_proba(X[:1])
    assert found[0] == pytest.approx([0.5, 0.5])


def test_feature_importances_follow_the_columns():
    X = pd.DataFrame({"noise": [1, 2] * 20, "x": range(40)}).astype(float) / 3
    assert RuleClassifier().fit(X, X.x > 5).feature_importances_.tolist() == [0, 1]


def test_a_frame_whose_columns_are_numbered():
    X, y = pd.DataFrame({2019: [0, 1] * 10, 7: range(20)}), [j > 12 for j in range(20)]
    tree = DecisionTreeClassifier().fit(X, y)
    assert from_sklearn(tree).predict(X) == from_sklearn(tree, X, y).predict(X) == y


def test_a_tree_of_medians_says_so():
    X, y = pd.DataFrame({"x": [0, 1] * 6}), [1, 5, 1, 5, 1, 5, 1, 5, 1, 5, 90, 99]
    from_sklearn(DecisionTreeRegressor(criterion="absolute_error").fit(X, y), X, y).save(
        "rules.json"
    )
    assert "A rule answers the median" in load("rules.json").emit()
