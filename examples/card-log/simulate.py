"""Simulate a log of card payments. Run `python simulate.py > payments.csv` to write it again.

Cardholders pay at random times, and sometimes several times on one shopping trip. A thief uses a
stolen card several times within minutes, more often on the web and for larger amounts.
"""

import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

SEED = 1
CARDS = 300
START = datetime(2025, 1, 1)
DAYS = 90
TRIPS_PER_CARD = 16
STOLEN_SHARE = 0.15
SHOPS = ["food", "fuel", "clothes", "electronics"]


class Payment(NamedTuple):
    paid: datetime
    card: str
    amount: float
    shop: str
    channel: str
    fraud: int


class Habits(NamedTuple):
    """How a cardholder or a thief pays."""

    median_amount: float
    shop_weights: list[int]
    web_share: float
    mean_gap_minutes: float
    fraud: int


def run_of_payments(
    generator: random.Random, card: str, habits: Habits, count: int
) -> Iterator[Payment]:
    """Yield `count` payments that follow one another, from a random starting time."""
    paid = START + timedelta(seconds=generator.randrange((DAYS - 1) * 24 * 3600))
    for _ in range(count):
        amount = round(habits.median_amount * generator.lognormvariate(0, 0.7), 2)
        shop = generator.choices(SHOPS, habits.shop_weights)[0]
        channel = "web" if generator.random() < habits.web_share else "till"
        yield Payment(paid, card, amount, shop, channel, habits.fraud)
        gap_minutes = generator.expovariate(1 / habits.mean_gap_minutes)
        paid += timedelta(seconds=1 + round(60 * gap_minutes))


def simulate(generator: random.Random) -> Iterator[Payment]:
    """Yield the payments of every card."""
    for number in range(1, CARDS + 1):
        card = f"C{number:03}"
        median_amount = 30 * generator.lognormvariate(0, 0.5)
        holder = Habits(median_amount, [5, 2, 2, 1], 0.3, 45, 0)
        for _ in range(TRIPS_PER_CARD):
            count = generator.choices([1, 2, 3], [80, 15, 5])[0]
            yield from run_of_payments(generator, card, holder, count)
        if generator.random() < STOLEN_SHARE:
            thief = Habits(2 * median_amount, [2, 1, 3, 4], 0.8, 8, 1)
            yield from run_of_payments(generator, card, thief, generator.randint(2, 7))


if __name__ == "__main__":
    print(*Payment._fields, sep=",")
    for payment in sorted(simulate(random.Random(SEED))):
        print(*payment, sep=",")
