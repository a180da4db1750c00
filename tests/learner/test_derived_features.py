"""What is derived from a raw table, asked and unasked."""

import random
from datetime import date, datetime, timedelta

import pandas as pd
import pytest
from helpers import cli, in_node, module, on, read_rows, refused, save
from pmml_engines import in_engine
from tables import ORDER_KINDS, RATIO, orders, orders_file

import rulegen

PLANTED = {
    "times_usual",
    "placed - opened",
    "remark contains urgent",
    "hour(placed)",
    "weekday(placed)",
}
SERIAL_ZERO = datetime(1899, 12, 30)


def used(model):
    return set(model._rule_set.tests)


def offered(model):
    return {
        column.name
        for column in model._rule_set.columns
        if column.formula and column.use == "input"
    }


def events(rate, days=400, rows=4000, seed=0):
    """`rate` takes the day, and a draw that all its rows share."""
    pick = random.Random(seed)
    luck = [pick.random() for _ in range(days)]
    drawn = ((date(2022, 1, 1) + timedelta(n), luck[n]) for n in pick.choices(range(days), k=rows))
    return [{"at": row[0], "x": pick.random(), "y": pick.random() < rate(*row)} for row in drawn]


@pytest.mark.parametrize("way", [{}, {"simplify": True}, {"positive": "yes"}], ids=str)
def test_planted_values_are_found_in_a_file_as_in_a_frame(way):
    model, new = rulegen.learn(orders_file(), derive=RATIO, **way), orders(seed=1)
    assert used(model) == PLANTED
    assert sum(then == row["bad"] for then, row in zip(model.predict(new), new)) > 0.98 * len(new)
    assert rulegen.learn(pd.DataFrame(orders()), derive=RATIO, **way).rules == model.rules
    assert "hour(placed) < 6" in str(model) and f"{RATIO}." in str(model)


def test_noise_does_not_get_in():
    rows = [row | {"bad": other["bad"]} for row, other in zip(orders(), orders(seed=1))]
    model = rulegen.learn(rows, positive="yes")
    assert not used(model) and not any("contains" in name for name in offered(model))


def test_textbook_algorithms_get_only_what_is_named():
    assert offered(rulegen.learn(orders(200), algorithm="c45", derive=RATIO)) == {"times_usual"}


def test_single_days_are_not_memorised_but_a_real_change_is_found():
    def stormy(day, luck):
        return 0.1 + 0.7 * (luck > 0.8)

    assert "at" not in used(rulegen.learn(events(stormy, rows=20_000), positive=True))
    changed = events(
        lambda day, luck: stormy(day, luck) / 2 + 0.4 * (day > date(2022, 9, 30)), rows=20_000
    )
    [cut] = {test.up_to for test in rulegen.learn(changed, positive=True)._rule_set.tests["at"]} - {
        None
    }
    assert abs((date.fromisoformat(cut) - date(2022, 9, 30)).days) < 4
    born = events(lambda day, luck: 0.2 + 0.3 * (day.year > 2060), days=20_000)
    assert used(rulegen.learn(born, positive=True)) == {"at"}


@pytest.mark.parametrize(
    ("days", "rate", "parts"),
    [
        (5, lambda day, luck: 0.3, set()),
        (400, lambda day, luck: luck, {"weekday"}),
        (400, lambda day, luck: 0.1 + 0.6 * (day.day == 15), {"weekday", "day"}),
        (731, lambda day, luck: 0.3, {"weekday", "month"}),
    ],
)
def test_a_part_is_offered_where_it_comes_round(days, rate, parts):
    assert offered(rulegen.learn(events(rate, days))) == {f"{part}(at)" for part in parts}


SPELLINGS = {
    "us": lambda moment: moment.strftime("%m/%d/%Y %I:%M:%S %p").lstrip("0"),
    "sas": lambda moment: moment.strftime("%d%b%Y:%H:%M:%S").upper(),
    "zoned": lambda moment: moment.isoformat() + "-05:00",
    "named": lambda moment: f"{moment} {('America/Lima', 'Europe/Amsterdam')[moment.second % 2]}",
    "halves": lambda moment: moment.strftime("%Y-%m-%d %I:%M:%S %p"),
    "seconds": lambda moment: int((moment - datetime(1970, 1, 1)).total_seconds()),
    "milliseconds": lambda moment: (
        int((moment - datetime(1970, 1, 1)).total_seconds()) * 1000 + 999
    ),
    "serial": lambda moment: round((moment - SERIAL_ZERO) / timedelta(1), 6),
}


def spelt(how):
    """The model, its file's rows, and the rule of each."""

    def spell(row):
        return {"placed_at": SPELLINGS[how](row["placed"]), **row}

    only = "placed_at,opened,remark"
    model = rulegen.learn(orders_file(spell=spell, rows=700), only=only, derive="day(placed_at)")
    return model, read_rows("orders.csv"), [rule.id for rule in model.explain("orders.csv")]


@pytest.mark.parametrize("how", SPELLINGS)
def test_any_spelling_of_a_timestamp_gives_the_same_rules(how):
    model, rows, ids = spelt(how)
    clean = rulegen.learn(orders(700), only="placed,opened,remark", derive="day(placed)")
    assert [r.when.replace("_at", "") for r in model.rules] == [r.when for r in clean.rules]
    assert "hour(placed)" in used(clean)
    assert [module(model.emit("python")).explain(rows[0]).id] == ids[:1]
    assert [answer[0] for answer in in_node([model.emit("javascript")], [rows])[0]] == ids
    assert model.verify(data="orders.csv", dialect="sqlite").passed


@on("sqlite", "duckdb", "postgres", "mysql", "spark")
def test_sql_reads_the_hour_of_any_spelling(engine):
    for how in ("us", "sas", "named", "halves", "milliseconds"):
        model, rows, ids = spelt(how)
        engine.load(dict.fromkeys(rows[0], "nominal"), rows[:150])
        select = model.emit("sql", dialect=engine.dialect, untyped=True, select="t")
        assert engine.run(f"SELECT rule_id FROM (\n{select}) AS q ORDER BY n") == [
            (rule_id,) for rule_id in ids[:150]
        ]


def test_numbers_stay_numbers_unless_name_and_range_agree():
    rows = [
        {
            "amount": 45_000 + n,
            "time": 45_000 + n,
            "date": n,
            "sales_to_date": 45_000 + n,
            "due_date": 45_000 + n,
            "y": n % 2,
        }
        for n in range(9)
    ]
    for numeric, dates in (((), {"due_date"}), ("due_date", set())):
        columns = rulegen.learn(rows, numeric=numeric)._rule_set.columns
        assert {column.name for column in columns if column.kind == "date"} == dates


def test_times_of_day_have_an_hour():
    def spell(row):
        return {"at": row["placed"].strftime("%I:%M %p"), "y": row["placed"].hour >= 22}

    model = rulegen.learn(orders_file(spell=spell))
    assert [rule.when for rule in model.rules] == ["hour(at) < 22", "hour(at) ≥ 22"]
    model.save("rules.json")
    assert "needs a time such as 17:30, not 'noon'" in refused(
        "predict", "rules.json", save("new.csv", "at,n\nnoon,1\n")
    )


def test_options_take_derived_values():
    def learn(**given):
        return rulegen.learn(orders(), **{"derive": RATIO, "positive": "yes"} | given)

    assert used(
        learn(ignore="weekday( placed ),remark contains URGENT,amount,usual")
    ) == PLANTED - {"weekday(placed)", "remark contains urgent"}
    assert used(learn(time="placed")) == PLANTED
    assert all(r.when.startswith("month(placed)") for r in learn(split_first="month(placed)").rules)
    assert "times_usual" in used(learn(increasing="amount/usual"))
    assert not used(learn(decreasing="times_usual")) & {"amount", "usual"}
    assert not any("placed" in name for name in offered(learn(increasing="placed")))
    for given, message in [
        ({"increasing": "amount"}, "does not go with derive= of 'times_usual'"),
        ({"derive": "bad contains y"}, "derived from the target"),
        ({"derive": "amount = usual * 2"}, "cannot name a new value"),
        ({"ignore": "hour(plced)"}, "Closest match: 'placed'"),
        ({"nominal": "times_usual"}, "is derived"),
    ]:
        with pytest.raises(rulegen.RulegenError, match=message):
            learn(**given)


def test_inspect_shows_what_is_offered():
    out = cli("inspect", orders_file(), "--derive", RATIO).out
    derived = {line.split("  ")[1].strip() for line in out.splitlines() if line.endswith("derived")}
    assert derived == PLANTED - {"times_usual"} | {RATIO, "weekday(opened)"}


def test_inspect_tells_a_source_from_a_column_that_is_left_out():
    lines = cli("inspect", orders_file(), "--time", "opened").out.splitlines()
    [opened] = [line for line in lines if line.split()[1:3] == ["opened", "date"]]
    assert opened.endswith("only to derive from")


@on("duckdb", "postgres", "spark")
def test_a_database_learns_and_refreshes_as_memory_does(engine):
    given = {"derive": RATIO, "max_depth": 2 if engine.dialect == "spark" else 5}
    engine.load(ORDER_KINDS, orders(800))
    inside = rulegen.learn(engine.url, table="t", ignore="n", **given)
    model = rulegen.learn(orders(800), **given)
    assert inside.rules == model.rules
    assert inside.evaluate(engine.url, table="t").figures == model.evaluate(orders(800)).figures
    if engine.dialect == "duckdb":
        engine.load(ORDER_KINDS, new := orders(800, 1, "crypto"))
        assert inside.refresh(engine.url, table="t").rules == model.refresh(new).rules


def test_edits_and_a_refresh_take_raw_rows():
    model = rulegen.learn(orders(), derive=RATIO)
    add = ["amount - usual > 850 -> no", "remark contains gift and hour(placed) > 22 -> yes"]
    add.append("remark contains urgent care and remark contains urgent -> no")
    edited = model.edit(orders(), add=add, move=["hour(placed)=6:5", "amount/usual=5:6"])
    new = edited.refresh(rows := orders(seed=1, word="crypto"))
    assert used(new) >= {"amount - usual", "remark contains gift", "remark contains crypto"}
    assert "times_usual > 6" in str(new)
    assert new.verify(data=rows).passed


def test_diff_compares_expressions_and_not_their_names():
    def learn(derive):
        return rulegen.learn(orders(), derive=derive, only="remark")

    first = learn("r = amount / usual")
    assert first.diff(learn("other = amount / usual")).equivalent
    first.save("rules.json")
    with open("rules.json") as file:
        changed = rulegen.load(
            save("new.json", file.read().replace('"amount / usual"', '"amount * usual"'))
        )
    assert changed.fingerprint != first.fingerprint
    assert "amount * usual > 5" in str(first.diff(changed, orders()))


@pytest.mark.parametrize(
    "wrong",
    [
        "CAST(amount AS DOUBLE) / NULLIF(CAST(usual AS DOUBLE), 0)|amount // usual",
        "ISODOW|DAYOFWEEK",
        "LOWER(remark)|remark",
        "< 6|< 7",
        ", 0)|, -1)",
    ],
)
def test_verify_catches_the_usual_slips_in_sql(wrong):
    model = rulegen.learn(orders(), derive=RATIO)
    sql = model.emit("sql", dialect="duckdb", select="t")
    assert model.verify(save("right.sql", sql)).passed
    assert not model.verify(save("wrong.sql", sql.replace(*wrong.split("|")))).passed


def accents_typed_as_marks():
    rows = [
        {"s": text, "y": "caf" in text and "e " not in text}
        for text in ("cafe\u0301 x", "café", "cafe x", "tea\t")
    ] * 9
    return rulegen.learn(rows, derive="s contains café", ignore="s"), rows


def test_accents_typed_as_marks_are_found_in_sql(sqlite):
    model, rows = accents_typed_as_marks()
    sqlite.load({"s": "nominal"}, rows)
    wanted = [row["y"] for row in rows]
    assert [
        answer for (answer,) in sqlite.run(f"SELECT\n{model.emit('sql')} FROM t ORDER BY n")
    ] == wanted


def test_accents_typed_as_marks_are_found_in_pmml():
    model, rows = accents_typed_as_marks()
    [answers] = in_engine(
        "jpmml_evaluator", [model.emit("pmml")], [[{"s": row["s"]} for row in rows]]
    )
    assert [answer["prediction"] for answer in answers] == [row["y"] for row in rows]


def test_plain_sql_has_guards_for_what_training_had(duckdb):
    def spell(row):
        ending = "urgent\t" if row["amount"] % 2 else "later"
        at = row["placed"].strftime("%Y-%m-%d %I:%M:%S %p")
        return {"at": at, "s": f"{row['amount']} is {ending}", "y": row["placed"].hour > 17}

    model = rulegen.learn(orders_file(spell=spell)).edit(add="s ends with urgent -> true")
    duckdb.load({"at": "nominal", "s": "nominal"}, rows := read_rows("orders.csv"))
    answers = duckdb.run(f"SELECT\n{model.emit('sql', dialect='duckdb')} FROM t ORDER BY n")
    assert [answer for (answer,) in answers] == model.predict(rows)


def test_what_would_mislead_is_said():
    cli("compile", orders_file(), "--ignore", "opened - placed", "-o", "rules.json")
    assert "placed - opened" not in offered(rulegen.load("rules.json"))
    days = orders_file("days.csv", lambda row: row | {"placed": row["placed"].date()})
    assert "'placed' has no times" in cli("predict", "rules.json", days).err
    odd = orders_file("odd.csv", lambda row: row | {"placed": f"{row['placed']}p"})
    assert "needs a time such as 17:30" in refused("predict", "rules.json", odd)
    with open("rules.json") as file:
        text = file.read().replace('"derived": "hour(', '"derived": "day(')
    assert "name does not match its formula" in refused("compile", save("new.json", text))
    assert "not a derived value" in refused("compile", "orders.csv", "--group", "month(placed)")
