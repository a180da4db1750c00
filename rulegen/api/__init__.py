"""The public functions, and the model that they return."""

from rulegen.api.functions import evaluate, learn, load
from rulegen.api.model import Model, _unpickled

__all__ = ["Model", "_unpickled", "evaluate", "learn", "load"]
