import pytest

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
