import json
import math
import random
import re
from collections import Counter, defaultdict
from datetime import date, datetime, timedelta

import pytest
from helpers import cli, on, refused, save

import rulegen

POLICY = "CASE WHEN score < 600 THEN 'decline' WHEN score < 650 THEN 'refer' ELSE 'approve' END"
PERIOD_OF = {
    "day": str,
    "week": lambda day: day.strftime("%G-W%V"),
    "month": lambda day: day.strftime("%Y-%m"),
    "quarter": lambda day: f"{day.year}-Q{'111222333444'[day.month - 1]}",
}


def applicants(seed=0, size=1200, days=150):
    draw, rows = random.Random(seed), []
    for _ in range(size):
        applied, score = (
            date(2024, 11, 1) + timedelta(draw.randrange(days)),
            draw.randrange(500, 800),
        )
        bad = "yes" if draw.random() < (0.6 if score < 560 else 0.1) else "no"
        rows.append({"applied": applied, "score": score, "bad": bad})
    return rows


def loan_book(seed):
    """Declined loans have no outcome, and a few rows have no date."""
    rows = [row | {"bad": None} if row["score"] < 600 else row for row in applicants(seed)]
    return [row | {"applied": None} if j % 97 == 0 else row for j, row in enumerate(rows)]


def without(rows, *names):
    return [{name: cell for name, cell in row.items() if name not in names} for row in rows]


def saved(rows, name="new.csv"):
    return save(name, [list(rows[0]), *(list(row.values()) for row in rows)])


def policy(rows=None):
    data = saved(rows or applicants(), "old.csv")
    model = rulegen.load(save("policy.sql", POLICY), data, target="bad", positive="yes")
    model.save("rules.json")
    return model


def decide(row):
    return "decline" if row["score"] < 600 else "refer" if row["score"] < 650 else "approve"


def recount(rows):
    """Return the rows, the rows with no outcome and the rate of each decision."""
    figures = {}
    for then in ("decline", "refer", "approve"):
        outcomes = [row["bad"] for row in rows if decide(row) == then]
        known = [outcome for outcome in outcomes if outcome]
        rate = known.count("yes") / len(known) if known else None
        figures[then] = len(outcomes), len(outcomes) - len(known), rate
    return figures


def reported(decisions):
    return {d["then"]: (d["rows"], d["unlabelled"], d["rate"]) for d in decisions}


def health(*args, status):
    """Return the style of the page's status, its findings, and the JSON."""
    done = cli("evaluate", "rules.json", *args, "--json", "-o", "h.html", status=status)
    with open("h.html", encoding="utf-8") as file:
        page = file.read()
    style = re.search(r'id="status" class="(\w*)"', page)[1]
    findings = re.search(r'(?s)<ul id="findings">(.*?)</ul>', page)[1]
    return style, re.sub("<[^>]+>", "", findings).strip().splitlines(), json.loads(done.out)


@pytest.mark.parametrize("every", PERIOD_OF)
def test_each_period_agrees_with_a_recount(every):
    rows, by_period = loan_book(1), defaultdict(list)
    for row in rows:
        by_period[row["applied"] and PERIOD_OF[every](row["applied"])].append(row)
    figures = policy().evaluate(saved(rows), time="applied", every=every).figures
    assert reported(figures["decisions"]) == recount(rows)
    assert figures["rows"] == sum(rule["rows"] for rule in figures["rules"]) == len(rows)
    assert [p["period"] for p in figures["periods"]] == [*sorted(filter(None, by_period)), None]
    before = Counter(map(decide, applicants()))
    for period in figures["periods"]:
        part = by_period[period["period"]]
        assert reported(period["decisions"]) == recount(part)
        now = Counter(map(decide, part))
        shares = [(before[then] / 1200, now[then] / len(part) or 0.0001) for then in before]
        assert period["psi"] == pytest.approx(sum((b - a) * math.log(b / a) for a, b in shares))
        assert not period["drift"]


@on("sqlite", "duckdb", "postgres", "mysql", "spark")
def test_a_database_gives_the_periods_of_a_file(engine):
    rows = loan_book(1)
    for row in rows:
        day = row["applied"]
        row["written"] = day and day.strftime("%d/%m/%Y")
        row["stamp"] = day and datetime(day.year, day.month, day.day, 23, 30).isoformat(" ")
    kinds = {"applied": "date", "score": "numeric", "bad": "nominal"}
    engine.load(kinds | {"written": "nominal", "stamp": "nominal"}, rows)
    model = policy()
    expected = model.evaluate(saved(rows), time="applied", every="week").figures["periods"]
    for time in ("applied", "written", "stamp"):
        for data, table in ((engine.url, "t"), ("new.csv", None)):
            figures = model.evaluate(data, table=table, time=time, every="week").figures
            assert figures["periods"] == expected


def test_dates_that_the_rules_never_saw_may_be_typed_or_text():
    model, rows = policy(without(applicants(), "applied")), applicants(1)
    as_text = [row | {"applied": str(row["applied"])} for row in rows]
    for data in (rows, as_text):
        periods = model.evaluate(data, time="applied").figures["periods"]
        months = Counter(PERIOD_OF["month"](row["applied"]) for row in rows)
        assert {period["period"]: period["rows"] for period in periods} == months


def test_one_shifted_month_is_found_without_outcomes():
    policy()
    rows = without(applicants(1), "bad")
    assert health(saved(rows), "--time", "applied", "--fail-on-drift", status=0)[0] == "good"
    for row in rows:
        row["score"] -= 70 * (row["applied"].month == 3)
    style, findings, figures = health(saved(rows), "--time", "applied", "--fail-on-drift", status=1)
    assert [period["period"] for period in figures["periods"] if period["drift"]] == ["2025-03"]
    assert style == "bad"
    assert "2025-03" in findings[0]
    text = cli("evaluate", "rules.json", "new.csv", "--time", "applied").out
    assert re.findall(r"(?m)^(\S+) .*! shifted$", text) == ["2025-03"]


def test_outcomes_that_are_no_longer_known_do_not_move_the_rate():
    rows = [row | {"bad": None} if row["score"] < 600 else row for row in applicants()]
    move = policy().evaluate(saved(rows)).figures["move"]
    assert (move["mix"], move["rates"]) == pytest.approx((0, 0))


def test_the_charts_have_a_point_for_each_known_figure():
    page = policy().evaluate(saved(loan_book(1)), time="applied").html()
    charts = re.findall(r'(?s)<figure class="curve trend".*?</figure>', page)
    # There are five months. Shares have three decisions, and rates two, as declines have none.
    assert [chart.count('class="point') for chart in charts] == [15, 10, 5]
    heights = [float(y) for y in re.findall(r'd="M\S+ (\S+)h0"', "".join(charts))]
    assert 0 <= min(heights) < max(heights) <= 100


def test_a_quantity_has_its_mean_in_each_period():
    rows = [row | {"loss": row["score"] - 700.5} for row in without(applicants(), "bad")]
    report = rulegen.learn(rows, max_rules=3, no_estimate=True).evaluate(rows, time="applied")
    march = [row["loss"] for row in rows if row["applied"].month == 3]
    assert re.search(rf"2025-03 +{len(march)} +{sum(march) / len(march):.4g} ", str(report))
    assert report.html().count('class="point') == 10


@pytest.mark.parametrize("outcomes", ["absent", "blank", "known"])
def test_a_broken_budget_is_the_first_finding(outcomes):
    rows = applicants()
    model = rulegen.learn(rows, positive="yes", only="score", budget=250, no_estimate=True)
    model.save("rules.json")
    rows = [row | {"bad": None} for row in rows] if outcomes == "blank" else rows
    rows = without(rows, "bad") if outcomes == "absent" else rows
    assert health(saved(rows), "--fail-on-drift", status=0)[0] == "good"
    doubled = [*rows, *rows, rows[0] | {"score": None}]
    style, findings, figures = health(saved(doubled), status=0)
    assert (style, figures["new_values"]["rows"]) == ("bad", 1)
    assert findings[0].startswith(f"Limit: {model.predict(doubled).count('yes')} alerts")
    [failure] = health("new.csv", "--fail-on-drift", status=1)[2]["failures"]
    assert "budget of 250" in failure


def test_rules_without_earlier_figures_fail_the_gate():
    policy().edit(add="score > 750 -> refer").save("rules.json")
    data = saved(applicants(1))
    style, findings, figures = health(data, "--time", "applied", "--fail-on-drift", status=1)
    assert style == "bad"
    assert f"{figures['unjudged'][0]}" in findings[0]
    assert "cannot be judged" in findings[0]
    assert {period["psi"] for period in figures["periods"]} == {None}
    assert "No change is beyond chance" not in cli("evaluate", "rules.json", data).out
    cli("compile", "rules.json", "--data", "old.csv", "-o", "recounted.json")
    cli("evaluate", "recounted.json", data, "--fail-on-drift")


def test_actions_are_alerts_only_when_a_gate_asks():
    policy()
    data = saved(loan_book(1))
    text = cli("evaluate", "rules.json", data).out
    assert "alert" not in text.lower()
    assert text.split("\n\n")[1].startswith("Decision")
    alerts = sum(row["score"] < 650 for row in loan_book(1))
    done = cli("evaluate", "rules.json", data, "--max-flagged", alerts - 1, status=1)
    assert f"Alerts    {alerts} " in done.out


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["rules.json", "old.csv", "--every", "week"], "Add --time COLUMN"),
        (["rules.json", "old.csv", "--time", "applied", "--every", "year"], "not 'year'"),
        (["rules.json", "old.csv", "--time", "score"], "'score' holds no dates"),
        (["rules.json", "old.csv", "--time", "aplied"], "'applied'"),
        (["old.csv", "--time", "applied", "--every", "week"], "--every is for saved rules"),
    ],
)
def test_a_bad_calendar_is_refused(args, message):
    policy()
    assert message in refused("evaluate", *args)


def test_a_budget_for_each_day_is_judged_by_the_days_that_the_rows_span():
    options = {"positive": "yes", "time": "applied", "budget": "2/day", "no_estimate": True}
    rulegen.learn(saved(applicants(), "old.csv"), **options).save("rules.json")
    twice_as_long = without(applicants(1, size=2400, days=300), "bad")
    assert health(saved(twice_as_long), status=0)[2]["breaches"] == []
    twice_as_busy = without(applicants(1, size=1200, days=75), "bad")
    _, findings, figures = health(saved(twice_as_busy), "--fail-on-drift", status=1)
    assert figures["alerts"] > 2 * figures["days"] == 150
    assert "75 days" in findings[0]
    undated = without(applicants(1), "applied")
    assert "have no dates" in health(saved(undated), "--fail-on-drift", status=1)[1][0]


def test_the_shares_of_bands_are_judged_without_outcomes_and_beyond_chance():
    bands = "decline 20%, approve"
    model = rulegen.learn(without(applicants(), "applied"), positive="yes", bands=bands)
    rows = without(applicants(1), "applied", "bad")
    assert model.predict(rows[:12]).count("decline") / 12 != pytest.approx(0.2, abs=0.02)
    assert model.evaluate(rows[:12]).figures["breaches"] == []
    worse = [{"score": row["score"] - 40} for row in rows]
    assert "decline" in model.evaluate(worse).figures["breaches"][0]
