"""A report, described once as blocks of plain text, and its rendering in each format.

Each renderer escapes the text that it is given. Pages render blocks with the macros in
`templates/page/document.html.j2`.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from rulegen.report import layout


class Markdown(str):
    """Text that is already Markdown, and is not escaped again."""


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 1


@dataclass(frozen=True)
class Paragraph:
    """Sentences that belong together. In a terminal, each starts a new line."""

    lines: Sequence[str]


@dataclass(frozen=True)
class Bullets:
    """Separate remarks. A terminal shows one on each line, with no bullet."""

    lines: Sequence[str]


@dataclass(frozen=True)
class Facts:
    """Pairs of a label and its text, such as ("Accuracy", "93.1%")."""

    rows: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Table:
    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: Collection[int] = (0,)  # the other columns are aligned right, as numbers are
    wrapped: int | None = None  # the column that is wrapped to fit a terminal


Block = Heading | Paragraph | Bullets | Facts | Table


@dataclass(frozen=True)
class Document:
    """Blocks in reading order. A block with no lines or rows is left out when it is rendered."""

    blocks: Sequence[Block]

    def text(self, width: int | None = None) -> str:
        """Render for a terminal. Sentences are wrapped only if a `width` is given."""
        return _joined([text_lines(block, width) for block in self.blocks])

    def markdown(self) -> str:
        return _joined([markdown_lines(block) for block in self.blocks])


def _joined(blocks: Sequence[Sequence[str]]) -> str:
    return "\n\n".join("\n".join(lines) for lines in blocks if lines) + "\n"


def text_lines(block: Block, width: int | None = None) -> list[str]:
    """Return the terminal text of each sentence or row. A table's head comes first."""
    if isinstance(block, Facts):
        return layout.table(block.rows, left=(0, 1))
    if isinstance(block, Table):
        rows = [block.head, *block.rows]
        return layout.table(rows, block.left, block.wrapped, width or 100) if block.rows else []
    lines = [block.text] if isinstance(block, Heading) else list(block.lines)
    return ["\n".join(layout.wrap(line, width)) for line in lines] if width else lines


def markdown_lines(block: Block) -> list[str]:
    if isinstance(block, Heading):
        return [f"{'#' * block.level} {escape_markdown(block.text)}"]
    if isinstance(block, Paragraph):
        return [escape_markdown(line) for line in block.lines]
    if isinstance(block, Bullets):
        return [f"- {escape_markdown(line)}" for line in block.lines]
    if isinstance(block, Facts):
        return [f"- {escape_markdown(f'{label}: {text}')}" for label, text in block.rows]
    if not block.rows:
        return []
    alignments = ("---" if j in block.left else "--:" for j in range(len(block.head)))
    return [_markdown_row(block.head), f"|{'|'.join(alignments)}|", *map(_markdown_row, block.rows)]


def _markdown_row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(escape_markdown, cells))} |".replace("\n", "<br>")


def escape_markdown(text: str) -> str:
    """Escape only what could start markup, so that the source stays readable."""
    if isinstance(text, Markdown):
        return text
    return re.sub(
        r"[\\`*\[\]|&~$@#]|<(?! )|(?<![^\W_])_|_(?![^\W_])|(?<=\w):(?=//|\w+:)|(?<=www)\.",
        r"\\\g<0>",
        text,
    )
