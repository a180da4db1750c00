"""Tables that several tests use."""

import random
from datetime import date, datetime, timedelta

from helpers import save


def customers(rows=600, seed=0, noise=0.03):
    """Every kind of column, blanks, and a label that needs most of them."""
    pick = random.Random(seed)
    table = [["plan", "Paperless", "charges", "signup", "active", "calls", "churn"]]
    for _ in range(rows):
        plan, paperless = (
            pick.choice(["basic", "Basic", "pro", "max", ""]),
            pick.choice(["Yes", "No"]),
        )
        charges = "" if pick.random() < 0.1 else round(pick.uniform(0, 2500), 2)
        signup = date(2023, 1, 1) + timedelta(pick.randrange(700))
        active, calls = pick.choice(["true", "false"]), pick.randrange(6)
        if plan in ("basic", ""):
            churn = charges == "" or charges > 1100
        elif paperless == "Yes":
            churn = signup > date(2024, 3, 31)
        else:
            churn = active == "false" and calls > 2
        churn ^= pick.random() < noise
        table.append(
            [plan, paperless, charges, signup, active, calls, "left" if churn else "stayed"]
        )
    return table


def customers_file(name="customers.csv", **given):
    return save(name, customers(**given))


def chain(depth=150):
    """ID3 peels off one row a level."""
    return [{"x": float(x), "y": "AB"[x % 2]} for x in range(depth + 1)]


def noise(rows):
    """ID3 needs a leaf for every two or three rows."""
    pick = random.Random(0)
    return [
        {"a": pick.random(), "b": pick.random(), "c": pick.choice("pqr"), "y": pick.choice("AB")}
        for _ in range(rows)
    ]


ORDER_KINDS = {
    "placed": "timestamp",
    "opened": "date",
    "amount": "whole",
    "usual": "whole",
    "remark": "nominal",
    "bad": "nominal",
}
RATIO = "times_usual = amount / usual"


def orders(rows=1500, seed=0, word="urgent"):
    """As they were recorded. Bad are a large ratio, a new account, a weekend night and a word."""
    pick, found = random.Random(seed), []
    words = ["URGENT,", "crypto", "gift", "50%_off", "it's", *(f"w{c}x" for c in "abcdefghijkl")]
    for _ in range(rows):
        placed = datetime(2024, 1, 1) + timedelta(seconds=pick.randrange(300 * 86_400))
        age, amount, usual = pick.randrange(300), pick.randrange(900), pick.randrange(400)
        remark = " ".join(pick.choices(words, k=3))
        bad = amount > 5 * usual > 0 or age < 20 or word in remark.lower()
        bad |= placed.hour < 6 and placed.weekday() >= 5
        cells = (
            placed,
            placed.date() - timedelta(age),
            amount,
            usual,
            remark,
            "yes" if bad else "no",
        )
        found.append(dict(zip(ORDER_KINDS, cells)))
    return found


def orders_file(name="orders.csv", spell=lambda row: row, **given):
    return as_file(name, list(map(spell, orders(**given))))


PAYMENT_KINDS = {
    "paid": "timestamp",
    "amount": "numeric",
    "shop": "nominal",
    "channel": "nominal",
    "last_hour": "whole",
    "fraud": "nominal",
}


def payments(rows=4000, seed=0, web=1, theft="electronics"):
    """Small payments in a row are often fraud, but theft at night costs more."""
    pick, found = random.Random(seed), []
    for _ in range(rows):
        paid = datetime(2025, 1, 1) + timedelta(minutes=pick.randrange(90 * 1440))
        amount, tries = round(pick.lognormvariate(3.8, 1.2), 2), int(pick.expovariate(0.7))
        shop = pick.choices(["food", "fuel", "electronics", "travel"], [5, 2, 2, 2])[0]
        channel = pick.choices(["till", "web"], [2, web])[0]
        testing = amount < 30 and tries >= 2 and channel == "web"
        stolen = shop == theft and amount > 60 and paid.hour < 7
        fraud = pick.random() < 0.005 + 0.7 * testing + 0.4 * stolen
        cells = paid, amount, shop, channel, tries, "yes" if fraud else "no"
        found.append(dict(zip(PAYMENT_KINDS, cells)))
    return found


def as_file(name, rows):
    return save(name, [list(rows[0]), *(list(row.values()) for row in rows)])
