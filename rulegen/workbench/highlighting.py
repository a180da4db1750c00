"""Code as coloured HTML."""

import re
from functools import lru_cache

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name


@lru_cache(maxsize=8)
def highlighted(text: str, lexer: str) -> Markup:
    """Return the code as HTML, which Pygments escapes. Long lines wrap under their own indent."""
    html = highlight(text, get_lexer_by_name(lexer), HtmlFormatter(nowrap=True))
    if lexer == "shell":  # a browser would break a line between the dashes of a flag
        html = re.sub(
            "(?<=</span>)--?[a-z][a-z-]*", r'<span class="source-flag">\g<0></span>', html
        )
    lines = []
    for line in html.removesuffix("\n").split("\n"):
        plain = re.sub("<[^>]*>", "", line)
        indent = len(plain) - len(plain.lstrip(" "))
        lines.append(f'<span class="source-line" style="--indent:{indent}ch">{line}\n</span>')
    return Markup("".join(lines))
