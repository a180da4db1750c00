"""A decision table, as people type it."""

import io

import openpyxl
import pytest
from helpers import save
from tables import customers_file

import rulegen


def imported(heading, cell):
    rows = [["Name", heading, "Then"], ["First", cell, "left"], ["Otherwise", "", "stayed"]]
    return rulegen.load(save("policy.csv", rows), customers_file(rows=60))


@pytest.mark.parametrize(
    ("heading", "cell", "whens"),
    [
        ("Calls", "<3", ["calls < 3"]),
        ("calls", "2..4", ["2 ≤ calls ≤ 4"]),
        ("calls", "2 - 4", ["2 ≤ calls ≤ 4"]),
        ("calls", "4+", ["calls ≥ 4"]),
        ("calls", "1, 3", ["calls = 1", "calls = 3"]),
        ("calls", "<> 3", ["calls < 3", "calls > 3"]),
        ("calls", ">= 1 and < 4", ["1 ≤ calls < 4"]),
        ("charges", "> 10.5 or missing", ["charges > 10.5 or missing"]),
        ("charges", "1 < charges ≤ 2", ["1 < charges ≤ 2"]),
        ("charges / calls", "> 5", ["charges / calls > 5"]),
        ("signup", "2024-01-01..2024-03-31", ["2023-12-31 < signup ≤ 2024-03-31"]),
        ("weekday(signup)", "Sat, Sun", ["weekday(signup) in (Sat, Sun)"]),
        ("plan", "PRO or max", ["plan in (max, pro)"]),
        ("plan", "not Basic, pro", ["plan not in (Basic, pro)"]),
        ("plan", "is missing", ["plan is missing"]),
        ("plan", "contains a", ["plan contains a"]),
        ("plan contains a", "yes", ["plan contains a"]),
        ("plan contains a", "no", ["plan does not contain a"]),
        ("active", "TRUE", ["active = true"]),
        ("active", "N", ["active = false"]),
        ("calls", "[2..5)", ["2 ≤ calls < 5"]),
        ("calls", "]2..5]", ["2 < calls ≤ 5"]),
        ("calls", "(2, 5]", ["2 < calls ≤ 5"]),
        ("calls", "between 2 and 4", ["2 ≤ calls ≤ 4"]),
        ("calls", "in (1,3)", ["calls = 1", "calls = 3"]),
        ("calls", "3 or more", ["calls ≥ 3"]),
        ("calls", "1 or less, over 4", ["calls ≤ 1", "calls > 4"]),
        ("calls", "not([2..4])", ["calls < 2", "calls > 4"]),
        ("calls", "in (1,3,5)", ["calls = 1", "calls = 3", "calls = 5"]),
        ("charges", "> $25,000", ["charges > 25000"]),
        ("charges", "$10-$1,250.50", ["10 ≤ charges ≤ 1250.5"]),
        ("charges", "is not null", ["charges is present"]),
        ("calls / charges", "> 1.1%", ["calls / charges > 0.011"]),
        ("weekday(signup)", "Mon..Fri", ["weekday(signup) from Mon to Fri"]),
        ("weekday(signup)", "Saturday-Sunday", ["weekday(signup) in (Sat, Sun)"]),
        ("month(signup)", "Dec to Feb", ["month(signup) in (Jan, Feb, Dec)"]),
        ("plan", 'not("max","pro")', ["plan not in (max, pro)"]),
        ("plan", "'max', 'pro'", ["plan in (max, pro)"]),
        ("plan", "<> pro or missing", ["plan ≠ pro or missing"]),
        ("plan", 'pro, "new deal"', ["plan in (new deal, pro)"]),
        ("plan", 'not "gold"', ["plan ≠ gold"]),
        ("plan", 'plan = "gold"', ["plan = gold"]),
        ("plan", '"a/b"', ["plan = a/b"]),
    ],
)
def test_a_cell_is_a_condition_in_full_or_in_short(heading, cell, whens):
    assert [(r.when, r.name) for r in imported(heading, cell).rules] == [
        (w, "First") for w in whens
    ]


@pytest.mark.parametrize(
    ("heading", "cell", "message"),
    [
        ("charges", "> 1,500", "line 2, 'charges': cannot read '1,500'"),
        ("calls", "4..2", "lower end first"),
        ("calls", ">1, <4", "'and' or 'or'"),
        ("plan", "pro & calls>3", "join conditions with 'and'"),
        ("calls", "<4, >1", "'and' or 'or'"),
        ("calls", "<> 1, 2", "unclear"),
        ("calls", "[1, 3]", "cannot read"),
        ("calls", "> 40%", "0.4 or 40"),
        ("weekday(signup)", "Monkey", "expected one of"),
        ("plan", "not pro or missing", "whether a blank passes"),
        ("plan", 'starts with(?, "p")', "expected plain text"),
        *(
            ("plan", cell, "not a known value")
            for cell in ("p*", "max/pro", "max pro", "all but pro", "> 3", "Others", '"pro" x')
        ),
        *(("plan", cell, "not a known value") for cell in ("A-M", "max,,pro", "not Any", "pr_")),
        *(("plan", cell, "not a known value") for cell in ("Not set", "Not provided", "Populated")),
        *(("plan", cell, "not a known value") for cell in ("No plan", "pro, gold", "<> gold")),
        *(
            ("plan", cell, "not a known value")
            for cell in ("plan = Exists", "plan not in (pro, x)")
        ),
        ("Minimum calls", "3", "both ends in one column"),
        ("cals", "3", "Closest match: 'calls'"),
    ],
)
def test_an_unclear_cell_is_refused(heading, cell, message):
    with pytest.raises(rulegen.RulegenError, match=message):
        imported(heading, cell)


def test_the_default_comes_last():
    data = customers_file(rows=60)
    with pytest.raises(rulegen.RulegenError, match="end it with a rule that has no conditions"):
        rulegen.load(save("p.csv", "calls,churn\n>1,left\n"), data)
    with pytest.raises(rulegen.RulegenError, match="line 2: this rule has no conditions"):
        rulegen.load(save("p.csv", "calls,churn\n-,stayed\n>1,left\n"), data)


def test_a_workbook_with_typed_cells():
    book = openpyxl.Workbook()
    for row in (["calls", "plan", "churn", "Note"], [3, "pro", "call", "Why"], [None, "-", "wait"]):
        book.active.append(row)
    book.save("policy.xlsx")
    model = rulegen.load("policy.xlsx", customers_file(rows=60))
    assert [(r["when"], r["then"], r["note"]) for r in model.records()] == [
        ("calls = 3 and plan = pro", "call", "Why"),
        ("otherwise", "wait", ""),
    ]


@pytest.mark.parametrize(
    "way",
    [
        {
            "positive": "left",
            "order": "plan=max,basic,pro,Basic",
            "derive": "each = charges / calls",
        },
        {"simplify": True, "on_unknown": "refer"},
        {"target": "charges"},
        {"max_rules": 1},
    ],
    ids=str,
)
def test_its_own_table_reads_back(way):
    model, others = rulegen.learn(customers_file(), **way), customers_file("others.csv", seed=1)
    back = rulegen.load(save("own.csv", model.emit("csv")), others, target=model.target)
    assert back.predict(others) == model.predict(others)


def test_an_input_may_be_called_then():
    model = rulegen.learn(rows := [{"then": x, "y": "ab"[x > 4]} for x in range(10)] * 4)
    assert rulegen.load(save("own.csv", model.emit("csv")), rows).predict(rows) == model.predict(
        rows
    )


def test_what_could_be_read_two_ways():
    rows = [{"name": "AB"[j % 2], "x": j, "y": "ab"[j % 2]} for j in range(20)]
    [rule] = rulegen.load(save("p.csv", "Name,Then\nA,a\n,b\n"), rows).rules
    assert (rule.when, rule.name) == ("name = A", "")
    assert rulegen.load(save("p.csv", "Name,x,Then\nBig,>3,a\n,,b\n"), rows).rules[0].name == "Big"
    for text, message in (
        ("x;Then\n>1.000;a\n-;b\n", "thousands"),
        ("x,Then\n*,a\n-,b\n", "no cond"),
    ):
        with pytest.raises(rulegen.RulegenError, match=message):
            rulegen.load(save("p.csv", text), rows)


ROWS = [
    {"share": j / 20, "points": 5 * j, "city": ["Bern", "Rome"][j % 2], "y": "ab"[j % 2]}
    for j in range(20)
]


def records(policy, **options):
    model = rulegen.load(policy, ROWS, **options)
    return [(r["when"], r["then"], r["name"], r["note"]) for r in model.records()]


def test_a_percentage_takes_the_scale_of_its_column():
    policy = save("p.csv", "share,points,city,Action\n> 40%,10-20%,Any,a\n")
    assert records(policy, default="b")[0][0] == "share > 0.4 and 10 ≤ points ≤ 20"


def test_describing_columns_become_the_name_and_note():
    text = "Rule ID,Description,City,Decision,Owner,Note Forum\nD1,Swiss,Bern,a,Risk,Board\n"
    assert records(save("p.csv", text), default="b") == [
        ("city = Bern", "a", "Swiss", "Rule ID: D1; Owner: Risk; Note Forum: Board"),
        ("otherwise", "b", "", ""),
    ]


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("Citty", "Oslo"),
        ("Town", "Bern"),
        ("Income", "> 5"),
        ("Status", "retired"),
        ("Exception", "not NY"),
        ("Deleted", "yes"),
        ("Effective from", "2030-01-01"),
        ("Region", "East"),
    ],
)
def test_a_column_that_may_bear_on_the_answer_is_no_note(heading, cell):
    with pytest.raises(
        rulegen.RulegenError, match=f"no column '{heading}'.*'Note {heading}' or remove"
    ):
        records(save("p.csv", f"points,Then,{heading}\n>5,a,{cell}\n"), default="b")


@pytest.mark.parametrize("headings", ["#,city,Route", "U,in:city,out:team", "F,City (in),To (out)"])
def test_the_answers_may_have_a_heading_of_their_own(headings):
    policy = save("p.csv", f"{headings}\n1,Bern,a\n2,-,b\n")
    assert records(policy) == [("city = Bern", "a", "", ""), ("otherwise", "b", "", "")]


def test_its_own_table_reads_back_where_a_value_is_gone():
    rows = [{"city": city, "y": "ab"[city == "Oslo"]} for city in ("Oslo", "Bern", "Rome")] * 20
    model = rulegen.learn(rows, no_estimate=True)
    later = [{**row, "city": row["city"].replace("Oslo", "Riga")} for row in rows]
    assert rulegen.load(save("own.csv", model.emit("csv")), later).predict(rows) == model.predict(
        rows
    )


def test_an_unknown_column_added_to_its_own_table_is_refused():
    head, *lines = rulegen.learn(ROWS, no_estimate=True).emit("csv").splitlines()
    text = "\n".join([f"{head},Deleted", *(f"{line},yes" for line in lines)])
    with pytest.raises(rulegen.RulegenError, match="no column 'Deleted'"):
        records(save("own.csv", text))


def test_a_markdown_table_is_refused_by_name():
    with pytest.raises(rulegen.RulegenError, match="is a Markdown table"):
        records(save("p.md", "| city | Then |\n|:---:|---|\n| Bern | a |\n| - | b |\n"))


def test_all_problems_are_reported_in_one_run():
    with pytest.raises(rulegen.RulegenError) as error:
        records(save("p.csv", "points,citty,city,Then\nlots,Bern,,a\n>1,,B*,\n"))
    parts = ("5 problems", "'citty'", "line 2, 'points'", "line 3, 'city'", "default=LABEL")
    assert [part for part in parts if part not in str(error.value)] == []


@pytest.mark.parametrize("merged", [["B1:C1"], ["A1:A2", "B1:C1", "D1:D2"]])
def test_a_merged_header(merged):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Policy")
    sheet.append(["Name", "Conditions", None, "Decision"])
    sheet.append([None, "points", "city", None])
    sheet.append(["High", ">50", "Bern", "a"])
    sheet.append(["Rest", "Otherwise", None, "b"])
    for cells in merged:
        sheet.merge_cells(cells)
    book.save("p.xlsx")
    assert records("p.xlsx", policy_sheet="Policy") == [
        ("points > 50 and city = Bern", "a", "High", ""),
        ("otherwise", "b", "Rest", ""),
    ]


def test_the_header_and_rows_of_a_policy_can_be_named():
    policy = save("p.csv", "Draft,two\ncity,Then\nBern,a\n-,b\nSigned,by,us\n")
    assert len(records(policy, policy_header=2, policy_rows="3:4")) == 2
    with pytest.raises(rulegen.RulegenError, match="policy_rows=FIRST:LAST"):
        records(policy, policy_header=2)


@pytest.mark.parametrize(
    ("name", "text", "engine"),
    [
        ("p.xml", '<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/">', "DMN"),
        ("p.drl", "/* Discounts */ package shop", "Drools"),
        ("p.csv", "RuleSet,shop\nRuleTable Discounts,\nCONDITION,ACTION\n", "Drools"),
    ],
)
def test_another_engines_file_is_refused_by_name(name, text, engine):
    with pytest.raises(rulegen.RulegenError, match=f"is a {engine} file"):
        records(save(name, text))


@pytest.mark.parametrize(
    "when", ["weekday(signup) = Mon..Fri", "plan = max/pro", "plan = not(pro)", "plan contains p*"]
)
def test_an_added_rule_is_refused_unless_its_value_is_wholly_understood(when):
    model = rulegen.learn(customers_file(rows=60), no_estimate=True)
    with pytest.raises(rulegen.RulegenError, match=r"expected one of|in (double )?quotes"):
        model.edit(add=f"{when} -> left")


def test_a_long_list_has_a_right_example_of_each_rule_in_excel():
    text = "points,Then\n" + "".join(f"[{k}..{k + 2}),a\n" for k in range(120))
    model = rulegen.load(save("p.csv", text), ROWS, default="b")
    book = openpyxl.load_workbook(io.BytesIO(model.emit("excel")), data_only=True)
    examples = [row[:3] for row in book["Try"].iter_rows(min_row=2, values_only=True)]
    assert [rule_id for _, _, rule_id in examples] == [*(f"R{k + 1}" for k in range(120)), "F1"]
    for points, _, rule_id in examples[:-1]:
        assert rule_id == f"R{max(int(points), 1)}"


def test_a_rule_that_says_any_may_take_the_place_of_the_default():
    assert records(save("p.csv", "city,Then\nAny,a\n-,b\n")) == [("otherwise", "a", "", "")]
