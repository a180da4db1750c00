"""Whole numbers that name things, and those that measure or count them."""

import numpy as np
import pytest
from helpers import cli, on, refused, save, table_of

import rulegen


def rows_of(**columns):
    cells = (np.asarray(column).tolist() for column in columns.values())
    return [dict(zip(columns, row)) for row in zip(*cells)]


def shops(name, risky=lambda shop: shop * shop % 23 == 3):
    draw = np.random.default_rng(0)
    shop, size = draw.integers(1000, 1100, 3000), draw.integers(1, 100, 3000)
    chance = np.where(risky(shop), 0.9, np.where(size > 90, 0.8, 0.02))
    return rows_of(**{name: shop}, x=size, y=np.where(draw.random(3000) < chance, "yes", "no"))


def kinds(rows, **options):
    return [feature.column.kind for feature in table_of(rows, **options).features]


@pytest.mark.parametrize("name", ["TERMINAL_ID", "shopId", "branch no", "shop"])
def test_numbers_without_an_order_are_codes(name, caplog):
    assert kinds(shops(name)) == ["nominal", "numeric"]
    assert f"{name!r}" in caplog.text and "never cut into ranges" in caplog.text
    assert kinds(shops(name), numeric=name) == ["numeric", "numeric"]


@pytest.mark.parametrize(
    ("name", "risky", "kind"),
    [
        ("shop", lambda shop: shop > 1060, "numeric"),
        ("risk_code", lambda shop: shop > 1060, "numeric"),
        ("shop_id", lambda shop: shop > 1060, "nominal"),
        ("calls", lambda calls: calls == 1000, "numeric"),
        ("calls", lambda calls: calls < 0, "numeric"),
        ("amount", lambda amount: amount % 10 == 9, "numeric"),
    ],
)
def test_the_name_and_the_neighbours_decide(name, risky, kind):
    assert kinds(shops(name, risky))[0] == kind


def test_a_missing_number_is_no_code():
    cells = [list(row.values()) for row in shops("shop_id")]
    cells[0][0] = "NA"
    feature = table_of(save("t.csv", [["shop_id", "x", "y"], *cells])).features[0]
    assert feature.cells()[:2] == [None, str(cells[1][0])]


@on("duckdb", "postgres")
@pytest.mark.parametrize("stored", ["whole", "numeric"])
def test_a_database_finds_the_same_codes(engine, stored):
    rows = shops("shop")
    engine.load({"shop": stored, "x": "whole", "y": "nominal"}, rows)
    model = rulegen.learn(engine.url, table="t", ignore="n")
    assert model.rules == rulegen.learn(rows).rules and "shop in" in str(model)


@on("sqlite", "duckdb", "postgres", "mysql")
@pytest.mark.parametrize("stored", ["whole", "numeric"])
def test_sql_tests_codes_that_are_stored_as_numbers(engine, stored):
    rows = shops("shop")
    engine.load({"shop": stored, "x": "whole", "y": "nominal"}, rows)
    model = rulegen.learn(rows)
    case = model.emit("sql", dialect=engine.dialect)
    assert [answer for (answer,) in engine.run(f"SELECT {case} FROM t ORDER BY n")] == list(
        model.predict(rows)
    )


def with_a_stray(name, numbers):
    rows = [[number, "ab"[j % 2], "xy"[j % 2]] for j, number in enumerate([*numbers, "tbd"])]
    return save("t.csv", [[name, "via", "y"], *rows])


@pytest.mark.parametrize(
    ("name", "numbers"), [("ref", range(500, 1200, 7)), ("case_id", [k * k for k in range(100)])]
)
def test_a_stray_cell_in_an_id_does_not_stop_the_run(name, numbers):
    assert f"Left out {name!r}" in cli("compile", with_a_stray(name, numbers)).err


@pytest.mark.parametrize("numbers", [[*range(50)] * 2, [k * k for k in range(100)]])
def test_a_stray_cell_in_a_measurement_is_refused(numbers):
    assert "'tbd' is not a number" in refused("compile", with_a_stray("x", numbers))


def targets():
    draw = np.random.default_rng(0)
    x = draw.integers(0, 30, 2000)
    yield rows_of(x=x, y=draw.normal(3 * x, 8).astype(int)), False
    yield rows_of(x=x, y=draw.integers(0, 50, 2000)), False
    yield rows_of(x=x + draw.random(2000), y=draw.permutation(30)[x] + 101), True


def test_many_whole_numbers_are_a_quantity_unless_they_behave_as_codes():
    for rows, are_codes in targets():
        assert bool(table_of(rows).response.outcome.classes) == are_codes
    assert table_of(rows_of(x=range(300), product_code=[*range(30)] * 10)).response.outcome.classes


@on("duckdb", "postgres")
def test_a_database_judges_the_target_alike(engine):
    for rows, are_codes in targets():
        engine.load({"x": "numeric", "y": "whole"}, rows)
        model = rulegen.learn(engine.url, table="t", ignore="n", max_depth=1)
        assert bool(model._rule_set.outcome.classes) == are_codes
