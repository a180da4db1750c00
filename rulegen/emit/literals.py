"""Users' text and numbers as literals of a programming language."""

import json
import re
from typing import Any

from rulegen.model.columns.column import show


def python(value: Any) -> str:
    if isinstance(value, tuple | list):
        items = ", ".join(map(python, value))
        return f"({items},)" if len(value) == 1 else f"({items})"
    if isinstance(value, str) and '"' not in value:
        return f'"{repr(value)[1:-1]}"'
    return repr(value)


def javascript(value: Any) -> str:
    """Return a literal that is also safe inside an HTML script element."""
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(javascript, value))}]"
    text = json.dumps(value, ensure_ascii=False)
    text = "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)
    return re.sub("<(?=[!/sS])", r"\\u003c", text)


def c(value: Any) -> str:
    if not isinstance(value, str):
        return show(value) if isinstance(value, bool) else repr(value)
    # Octal escapes have a fixed length, unlike \x. Two question marks could start a trigraph.
    safe = (
        chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in value.encode()
    )
    return f'"{"".join(safe)}"'
