"""Show a report compactly in a notebook, as HTML that has no scripts and no style sheet."""

from collections.abc import Iterator, Sequence
from html import escape

from rulegen.errors import plural
from rulegen.report.document import Block, Bullets, Facts, Heading, Paragraph, Table

MOST_ROWS = 12  # in one table


def html(blocks: Sequence[Block], hint: str = "") -> str:
    """Render the blocks with long tables cut short, and end with a hint on how to see more."""
    parts = [part for block in blocks for part in _rendered(block)]
    if hint:
        parts.append(f"<p><small>{escape(hint)}</small></p>")
    # Without these classes, Jupyter would typeset the text between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _rendered(block: Block) -> Iterator[str]:
    if isinstance(block, Heading):
        yield f"<p><strong>{escape(block.text)}</strong></p>"
    elif isinstance(block, Paragraph | Bullets):
        if block.lines:
            yield _element("p", "\n".join(block.lines))
    elif isinstance(block, Facts):
        yield from _table(Table((), block.rows, left=(0, 1)), len(block.rows))
    else:
        yield from _table(block, MOST_ROWS)


def _table(table: Table, most_rows: int) -> Iterator[str]:
    def row(tag: str, cells: Sequence[str]) -> str:
        elements = (
            _element(tag, cell, "left" if position in table.left else "right")
            for position, cell in enumerate(cells)
        )
        return f"<tr>{''.join(elements)}</tr>"

    if not table.rows:
        return
    head = f"<thead>{row('th', table.head)}</thead>" if table.head else ""
    body = "".join(row("td", cells) for cells in table.rows[:most_rows])
    yield f"<table>{head}<tbody>{body}</tbody></table>"
    if (hidden := len(table.rows) - most_rows) > 0:
        yield _element("p", f"This table has {plural(hidden, 'more line')}.")


def _element(tag: str, text: str, alignment: str = "left") -> str:
    return f'<{tag} style="text-align:{alignment};white-space:pre-wrap">{escape(text)}</{tag}>'
