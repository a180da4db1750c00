"""Work on several cores. NumPy and Arrow release the interpreter's lock, so threads will do."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from rulegen.errors import checkpoint

A = TypeVar("A")
B = TypeVar("B")
CORES = min(os.cpu_count() or 1, 8)
# With shorter arrays, or fewer cells in all, passing the lock around costs more than it gains.
LONG, MANY = 5_000, 200_000
BATCHES_PER_CORE = 8  # at least, so that the cores finish at about the same time


def across_cores(work: Callable[[A], B], items: Iterable[A], rows: int) -> list[B]:
    """`rows` is the length of the arrays that each item has."""

    def run(batch: list[A]) -> list[B]:
        results = []
        for item in batch:
            checkpoint()
            results.append(work(item))
        return results

    items = list(items)
    if rows < LONG or rows * len(items) < MANY or len(items) < 2:
        return run(items)
    # Handing over a short item costs much of what its work does, so several go together.
    step = max(1, min(MANY // rows, len(items) // (BATCHES_PER_CORE * CORES)))
    batches = [items[start : start + step] for start in range(0, len(items), step)]
    with ThreadPoolExecutor(CORES) as pool:
        # The caller's context says where notes and progress go, and how messages name options.
        futures = [pool.submit(copy_context().run, run, batch) for batch in batches]
        try:
            return [result for future in futures for result in future.result()]
        finally:
            pool.shutdown(cancel_futures=True)  # after an error, the rest is not needed
