"""A cache with a limit on its size."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """Keeps the most recently used values, until their sizes add up to `limit`."""

    def __init__(self, limit: int, size: Callable[[Any], int] = lambda value: 1) -> None:
        self._limit, self._size = limit, size
        self._values: OrderedDict[Hashable, Value] = OrderedDict()
        self.total = 0

    def find(self, key: Hashable) -> Value | None:
        if (value := self._values.get(key)) is not None:
            self._values.move_to_end(key)
        return value

    def store(self, key: Hashable, value: Value) -> Value:
        if (earlier := self._values.pop(key, None)) is not None:
            self.total -= self._size(earlier)
        self._values[key] = value
        self.total += self._size(value)
        while self.total > self._limit:
            self.total -= self._size(self._values.popitem(last=False)[1])
        return value

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Return the value for this key, and compute it only if it is not kept."""
        value = self.find(key)
        return self.store(key, compute()) if value is None else value
