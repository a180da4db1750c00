"""Learn readable rules from a table, and compile them to Python, SQL and JSON."""

# Editors and type checkers read __init__.pyi in place of this file.

from importlib import import_module
from typing import Any

from rulegen.errors import RulegenError
from rulegen.release import __version__ as __version__

__all__ = [
    "Model",
    "RuleClassifier",
    "RuleRegressor",
    "RulegenError",
    "Workbench",
    "evaluate",
    "from_sklearn",
    "learn",
    "load",
]

_HOMES = {
    "RuleClassifier": "interop.estimator",
    "RuleRegressor": "interop.estimator",
    "Workbench": "workbench.bench",
    "from_sklearn": "interop.trees",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `rulegen --help` does not wait for NumPy."""
    if name not in __all__:
        raise AttributeError(f"module 'rulegen' has no attribute {name!r}")
    return getattr(import_module(f"rulegen.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
