"""Collect the problems of a policy, so that one run reports them all."""

from collections.abc import Iterator
from contextlib import contextmanager

from rulegen.errors import RulegenError

MOST_SHOWN = 50


class Problems:
    """The problems found so far in one file. Each message says for itself where its problem is."""

    def __init__(self, file_name: str) -> None:
        self._file_name = file_name
        self._errors: dict[str, RulegenError] = {}  # by message, as one fault can be met twice

    def __bool__(self) -> bool:
        return bool(self._errors)

    def add(self, error: RulegenError) -> None:
        for problem in error.errors if isinstance(error, _SeveralProblems) else [error]:
            self._errors.setdefault(str(problem), problem)

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Record an error that the block raises, and carry on after the block."""
        try:
            yield
        except RulegenError as error:
            self.add(error)

    def raise_if_any(self) -> None:
        """Raise one error that lists every problem. A single problem is raised as it is."""
        errors = list(self._errors.values())
        if len(errors) == 1:
            raise errors[0]
        if errors:
            lines = [f"{self._file_name} has {len(errors):,} problems:"]
            lines += [f"  {error}" for error in errors[:MOST_SHOWN]]
            if len(errors) > MOST_SHOWN:
                lines.append(f"  … and {len(errors) - MOST_SHOWN:,} more.")
            combined = _SeveralProblems("\n".join(lines))
            combined.errors = errors
            raise combined


class _SeveralProblems(RulegenError):
    """It keeps its parts, so that another collector can take them over one by one."""

    errors: list[RulegenError]
