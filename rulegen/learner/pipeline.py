"""Work on a stream of items in threads, while the caller makes the next and uses the last."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from rulegen.cores import CORES

A = TypeVar("A")
B = TypeVar("B")
WORKERS = min(CORES, 4)  # one caller cannot feed more, and each holds an item in memory


def pipelined(
    work: Callable[[A], B], items: Iterable[A], is_large: Callable[[A], bool]
) -> Iterator[B]:
    """Yield the work's results in order. Only a large item is worth handing to a thread."""
    pending: deque[Callable[[], B]] = deque()
    with ThreadPoolExecutor(WORKERS) as pool:
        for item in items:
            pending.append(
                pool.submit(work, item).result if is_large(item) else partial(work, item)
            )
            if len(pending) >= WORKERS:
                yield pending.popleft()()
        while pending:
            yield pending.popleft()()
