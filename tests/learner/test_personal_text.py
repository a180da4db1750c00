"""Rules are about kinds of rows: text that points to a person is neither tested nor saved."""

import random
from itertools import product

import pandas as pd
import pytest
from helpers import cli, on, save

import rulegen
from rulegen.learner.screening.personal import CONTACTS, NAMES, SENTENCES, personal_content

SYLLABLES = ["ba", "do", "fi", "gu", "ke", "lo", "mi", "nu"]
WORDS = ["".join(parts).title() + "x" for parts in product(SYLLABLES, repeat=3)]
PEOPLE = [f"{WORDS[k]} {WORDS[k + 100]}" for k in range(60)]
PERSONAL = {
    "name": lambda k, n: PEOPLE[k],
    "phone": lambda k, n: f"(030) 555-{7001 + k}",
    "email": lambda k, n: f"{WORDS[k]}@example.com",
    "street": lambda k, n: f"{k + 1} {WORDS[k]} Road",
    "same remark": lambda k, n: f"call {PEOPLE[k]} on 555-{7001 + k}",
    "new remarks": lambda k, n: f"call {PEOPLE[k]} about order {n}",
}


def customers(text_of):
    """Sixty repeat customers, of whom the first five are always late."""
    drawn = random.Random(0).choices(range(60), k=2400)
    return [{"x": text_of(k, n), "y": "late" if k < 5 else "fine"} for n, k in enumerate(drawn)]


def published(model):
    text = "".join(model.emit(target) for target in ("json", "html", "sql", "cases")).lower()
    secrets = [*WORDS[:160], *(f"555-{7001 + k}" for k in range(60))]
    return [secret for secret in secrets if secret.lower() in text]


def statuses(pattern):
    states = ["active"] * 30 + ["inactive"] + ["closed"] * 60
    return [
        {"x": pattern.format(state=state, n=n), "y": "yes" if state == "active" else "no"}
        for n, state in enumerate(states * 4)
    ]


@pytest.mark.parametrize("kind", PERSONAL)
def test_repeat_customers_are_not_published(kind):
    rows = [row | {"x": row["x"] + "\u00a0"} for row in customers(PERSONAL[kind])]
    assert published(rulegen.learn(rows)) == []


@on("duckdb")
def test_a_database_keeps_them_out_too(engine):
    rows = customers(PERSONAL["same remark"])
    rows = [row | {"x": f"{row['x']} {row['y']}ly"} for row in rows + customers(PERSONAL["name"])]
    engine.load({"x": "nominal", "y": "nominal"}, rows)
    model = rulegen.learn(engine.url, table="t", target="y", ignore="n")
    assert published(model) == [] and "ly" in model.rules[0].when
    model.save("rules.json")
    assert "100.0%" in cli("evaluate", "rules.json", engine.url, "--table", "t").out


def test_a_column_that_is_named_as_nominal_is_kept():
    assert WORDS[0] in published(rulegen.learn(customers(PERSONAL["name"]), nominal="x"))


@pytest.mark.parametrize(
    ("name", "pattern", "content"),
    [
        ("x", "Stainless Steel {} Bottle with Lid, 750 ml", None),
        ("x", "senior vice president of {} and marketing", None),
        ("x", "{} Engineer", None),
        ("product_name", "Dried {}", None),
        ("city", "San {}", None),
        ("customer_state", "{}", None),
        ("LastName", "{}", NAMES),
        ("x", "Smith, Mrs. {}", NAMES),
        ("x", "{}strasse 12", CONTACTS),
        ("x", "The parcel for {} was damaged.", SENTENCES),
    ],
)
def test_what_a_column_holds(name, pattern, content):
    assert personal_content(name, [pattern.format(word) for word in WORDS[:40]]) == content


@pytest.mark.parametrize("kind", PERSONAL)
def test_an_imported_policy_saves_no_personal_values(kind):
    frame = pd.DataFrame(customers(PERSONAL[kind])).assign(via="web")
    frame.assign(x=frame.x + "\u00a0").to_csv("rows.csv", index=False)
    save("policy.sql", "CASE WHEN x IS NULL OR via = 'post' THEN 'late' ELSE 'fine' END")
    model = rulegen.load("policy.sql", data="rows.csv", target="y")
    assert published(model) == []
    assert model._rule_set.column["via"].seen.values == ("web",)


@pytest.mark.parametrize("pattern", ["account {n} {state}", "{state} since {n}", "a {state} {n}x"])
def test_a_piece_matches_no_other_word(pattern):
    rows = statuses(pattern)
    model = rulegen.learn(rows)
    assert list(model.predict(rows)) == [row["y"] for row in rows]
    model.save("rules.json")
    assert rulegen.load("rules.json").verify(dialect="sqlite").passed


def test_text_without_spaces_has_pieces():
    pick = random.Random(0)
    noise = ["".join(pick.choices("天地人日月山水火木金土", k=8)) for _ in range(300)]
    rows = [
        {"x": text[:4] + ("" if n % 3 else "退款") + text[4:], "y": n % 3 == 0}
        for n, text in enumerate(noise)
    ]
    assert set(rulegen.learn(rows)._rule_set.tests) == {"x contains 退款"}


@pytest.mark.parametrize("simplify", [False, True])
def test_a_blank_text_is_unexpected_unless_training_had_one(simplify):
    rows, new = statuses("account {n} {state}"), [{"x": ""}, {"x": "a new one, closed"}]
    rulegen.learn(rows, simplify=simplify, on_unknown="refer").save("rules.json")
    model = rulegen.load("rules.json")
    assert bool(model._rule_set.tree) != simplify
    assert list(model.predict(new)) == ["refer", "no"] and model.verify().passed
    assert all("refer" in model.emit(target) for target in ("text", "html", "sql"))
    assert list(model.edit(on_unknown="ask").predict(new)) == ["ask", "no"]
    assert list(model.refresh(rows).predict(new)) == ["refer", "no"]
    with_blanks = rows + [{"x": "", "y": "no"}] * 5
    model = rulegen.learn(with_blanks, simplify=simplify, on_unknown="refer")
    assert list(model.predict(new)) == ["no", "no"]


def test_a_rule_added_on_personal_text_saves_no_other_values():
    rows = [row | {"x": row["x"] + "\u00a0", "k": 1} for row in customers(PERSONAL["email"])]
    model = rulegen.learn([{"k": 1, "y": row["y"]} for row in rows])
    assert published(model.edit(add="x is missing -> late", data=rows)) == []


def test_a_few_sentences_with_names_are_free_text():
    sentences = [f"Please call {person} about her late payment." for person in PEOPLE[:15]]
    assert personal_content("x", sentences) == SENTENCES
    assert personal_content("x", ["It was too late.", "I did not like the price."]) is None


@pytest.mark.parametrize(
    "pattern", ["please call {} about order {} today.", "请联系{}处理订单{}号。"]
)
def test_order_numbers_do_not_make_one_remark_many(pattern):
    people = ["hans meier", "ivan petrov", "lena fuchs"]
    if not pattern.isascii():
        people = ["王小明", "李建国", "张秀英"]
    rows = [{"x": pattern.format(people[n % 3], n), "k": 1, "y": n % 3 == 0} for n in range(300)]
    assert not rulegen.learn(rows)._rule_set.tests


@pytest.mark.parametrize("name", ["automobile", "smartphone", "type_of_customer", "mobile"])
def test_a_heading_needs_whole_words_and_values_that_fit(name):
    assert personal_content(name, [f"kind{k}" for k in range(25)]) is None


def test_a_textbook_algorithm_notes_ids_and_people():
    pd.DataFrame(customers(PERSONAL["email"])).to_csv("people.csv", index=False)
    assert "holds contact details" in cli("compile", "people.csv", "--algorithm", "c45").err
    rows = [{"terminal_id": 1000 + n % 12, "y": n % 12 < 4} for n in range(120)]
    pd.DataFrame(rows).to_csv("ids.csv", index=False)
    assert "named like an ID" in cli("compile", "ids.csv", "--algorithm", "cart").err


@pytest.mark.parametrize(("has_constant_column", "group"), [(True, "id"), (False, None)])
def test_an_id_that_fixes_another_column_is_a_subject(has_constant_column, group):
    pick, rows = random.Random(0), []
    for person in range(100):
        school, chance = pick.randrange(5), pick.choice([0.2, 0.8])
        for _ in range(8):
            school = school if has_constant_column else pick.randrange(5)
            rows.append({"id": person, "school": school, "y": pick.random() < chance})
    rule_set = rulegen.learn(rows)._rule_set
    assert rule_set.outcome.group == group
    assert ("id" in rule_set.tests) == (group is None)


def test_stock_sentences_that_differ_only_in_a_number_keep_their_words():
    states = ["was sent on time", "was sent late", "was sent on time", "was sent on time"]
    rows = [{"remark": f"order {n} {states[n % 4]}", "y": n % 4 == 1} for n in range(200)]
    assert rulegen.learn(rows).predict([{"remark": "order 999 was sent late"}]) == [True]
