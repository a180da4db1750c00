"""rulegen diff"""

from typing import Any

from rulegen import pipeline
from rulegen.check.diff import Region, compare, with_rows
from rulegen.cli import terminal
from rulegen.data import sources
from rulegen.data.raw import Reading
from rulegen.emit import layout, words
from rulegen.errors import plural


def run(old_file: str, new_file: str, data: str | None, given: dict[str, Any]) -> int:
    old, new = (pipeline.load(sources.open_file(name)) for name in (old_file, new_file))
    difference = compare(old, new)
    if data:
        reading = pipeline.gather(Reading, given)
        difference = with_rows(difference, old, new, sources.read(data, reading), reading)
    lines = [
        "Equivalent: the two give every row the same label."
        if difference.equivalent
        else "The two differ."
    ]
    if difference.regions:
        lines = [f"The two answer differently in {plural(len(difference.regions), 'region')}."]
    if difference.rows and difference.changed_rows is not None and not difference.equivalent:
        share = words.percent(difference.changed_rows / difference.rows)
        lines.append(
            f"The label changes for {difference.changed_rows:,} of {plural(difference.rows, 'row')}"
            f" ({share})."
        )
    if difference.regions:
        rows = [["If", "Was", "Now", *["Rows"] * bool(data)], *map(_cells, difference.regions)]
        lines += ["", *layout.table(rows, (0, 1, 2), 0, terminal.width())]
    if remarks := difference.read_differently + difference.notes:
        lines += ["", *remarks]
    terminal.write("\n".join(lines) + "\n")
    return int(not difference.equivalent)


def _cells(region: Region) -> list[str]:
    when = "\n  and ".join(words.phrases(region.when)) or "any row"
    when += "".join(f"\n  unless {words.sentence(other)}" for other in region.unless)
    answers = [f"{words.word(rule.then)} ({rule.id})" for rule in (region.old, region.new)]
    return [when, *answers, *([] if region.rows is None else [f"{region.rows:,}"])]
