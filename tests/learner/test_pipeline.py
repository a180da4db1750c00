import threading

import numpy as np
import pyarrow as pa
import pytest

import rulegen
from rulegen.learner.data.memory import MemoryHistograms
from rulegen.learner.pipeline import WORKERS, pipelined


def test_results_come_in_order_and_few_items_are_held():
    made = []

    def items():
        for number in range(50):
            made.append(number)
            yield number

    squares = pipelined(lambda number: number**2, items(), lambda number: number % 3 > 0)
    for number, square in enumerate(squares):
        assert square == number**2 and len(made) <= number + WORKERS
    assert number == 49


def test_an_error_in_a_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(pipelined(lambda number: 1 / number, [1, 0, 2], lambda number: True))


def test_the_codes_are_stacked_once_before_threads_count_them(monkeypatch):
    threads, stack = [], MemoryHistograms._stacked_codes

    def watched(histograms):
        threads.append(threading.current_thread())
        return stack(histograms)

    monkeypatch.setattr(MemoryHistograms, "_stacked_codes", watched)
    numbers = np.random.default_rng(0).integers(0, 2, (200, 4000))
    columns = {f"c{j}": column for j, column in enumerate(numbers)}
    rulegen.learn(pa.table(columns), max_depth=1, no_estimate=True)
    assert set(threads) == {threading.current_thread()}
