"""How an option's help names another option, which each interface writes in its own way."""

import re
from collections.abc import Callable


def with_names(help: str, name_of: Callable[[str], str]) -> str:
    """Replace each keyword in backticks, such as `positive`, with its name in an interface."""
    return re.sub("`([a-z_]+)`", lambda mention: name_of(mention[1]), help)
