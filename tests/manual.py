"""Runs the examples on a page of the manual, and follows its links.

Blocks of `sh` and `python` are run in order. A block that comes after one of these comments is
not run, and shows what the last block that ran wrote to stdout:

    <!-- output -->                                  everything
    <!-- output from "Rule " -->                     from the line that starts so to a blank line
    <!-- output from "Rule " through "Audit" -->     to the blank line after that second line
    <!-- output from "Rule " lines 4 -->             four lines
    <!-- output lines 4 -->                          the first four lines

A command must exit with status 0, unless it ends in the comment `# exits 1`.
"""

import contextlib
import io
import re
import shlex
import subprocess
from string import Template

# The command turns off Arrow's support for pandas, unless pandas is already imported. A page's
# Python runs in the same process as its commands, and needs that support.
import pandas  # noqa: F401
from helpers import cli, need

BLOCK = re.compile(
    r"^(?:<!-- output(?P<excerpt>[^\n]*) -->\n)?```(?P<language>\w*)\n(?P<body>.*?)^```$",
    re.DOTALL | re.MULTILINE,
)
EXCERPT = re.compile(r'(?: from "([^"]+)")?(?: through "([^"]+)"| lines (\d+))?')


class Reader:
    """Runs a page's blocks in the current folder, and keeps their variables between blocks."""

    def __init__(self):
        self.shell_variables = {}
        self.python_variables = {}
        self.output = ""

    def follow(self, text):
        """Run the page, and return its text with the real output in each block of output."""
        return BLOCK.sub(self._block, text)

    def _block(self, block):
        if block["excerpt"] is not None:
            opening = block.string[block.start() : block.start("body")]
            return f"{opening}{excerpt_of(self.output, block['excerpt'])}```"
        if block["language"] == "sh":
            self.output = self.run_shell(block["body"])
        elif block["language"] == "python":
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(block["body"], self.python_variables)
            self.output = printed.getvalue()
        return block[0]

    def run_shell(self, script):
        """Run each command, rulegen's in this process, and return what they print."""
        return "".join(map(self._command, script.replace("\\\n", "").splitlines()))

    def _command(self, line):
        if assignment := re.fullmatch(r"(\w+)=(\S+)", line):
            self.shell_variables[assignment[1]] = assignment[2]
            return ""
        line = Template(line).safe_substitute(self.shell_variables)
        program, *arguments = shlex.split(line, comments=True)
        if program == "pip":  # CI installs the package in a step of its own.
            return ""
        if program == "rulegen":
            return cli(*arguments, status=1 if line.endswith("# exits 1") else 0).out
        if program == "sqlite3":
            need(program)
        done = subprocess.run(line, shell=True, capture_output=True, encoding="utf-8", check=False)
        assert not done.returncode, f"{line}\n{done.stderr}"
        return done.stdout


def excerpt_of(output, description):
    """Return the lines of `output` that a comment describes."""
    parsed = EXCERPT.fullmatch(description)
    assert parsed, f"The comment <!-- output{description} --> is not understood."
    first, last, count = parsed.groups()
    lines = output.rstrip("\n").split("\n")
    if first:
        lines = lines[index_of(first, lines) :]
    if count:
        lines = lines[: int(count)]
    elif first or last:
        blank = [*lines, ""].index("", index_of(last or first, lines))
        lines = lines[:blank]
    assert any(lines), "The block before this one printed nothing."
    return "".join(f"{line.rstrip()}\n" for line in lines)


def index_of(start, lines):
    """Return the index of the first line that starts with `start`, after any indentation."""
    indexes = [index for index, line in enumerate(lines) if line.lstrip().startswith(start)]
    assert indexes, f"No line starts with {start!r} in:\n" + "\n".join(lines)
    return indexes[0]


def prose_of(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors_of(page):
    """Return the anchors that GitHub gives to a page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    """Return the page's links to files or headings that do not exist."""
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    return broken
