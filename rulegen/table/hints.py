"""Notes on what was read faithfully but is probably not what the user meant."""

import re
import unicodedata

import numpy as np
import pyarrow.compute as pc

from rulegen.errors import note, quoted, some
from rulegen.formats.raw import Raw
from rulegen.model.columns import NO_VALUE, SPREADSHEET_ERRORS, SYMBOLS
from rulegen.table.dates import SHAPE
from rulegen.table.features import Feature

FIGURES = rf"[-+−{SYMBOLS} ]*\.?\d[-+\d.,:eE{SYMBOLS} ]*$"  # a number or a time, in any spelling
TIME = re.compile(r"(?i)\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?")


def header_hint(raw: Raw) -> None:
    """A first row of data has numbers for names, or names that come again below."""
    if not raw.header_guessed:
        return

    def like_data(name: str) -> bool:
        below = pc.utf8_trim_whitespace(raw.cells[name][:1000]).to_pylist()
        return name in below or any(
            re.match(shape, name) and any(re.match(shape, cell) for cell in below)
            for shape in (FIGURES, SHAPE)
        )

    names = list(raw.cells)[:200]
    found = [name for name in names if like_data(name)]
    if found and (2 * len(found) >= len(names) or any(re.match(SHAPE, name) for name in found)):
        note(
            f"{raw.name}: the first row looks like data ({some(found, 3)}). If it is, add "
            "--no-header; if the header is repeated further down, remove the copies."
        )


def holds_times(feature: Feature) -> bool:
    return feature.column.kind == "nominal" and all(map(TIME.fullmatch, feature.values))


def value_hints(feature: Feature, raw: Raw) -> None:
    name = quoted(feature.column.name)
    if "%y" in feature.column.spelling.date_format:
        note(
            f"{raw.name}: {name} has two-digit years, read as 1969 to 2068. If that is wrong, write"
            " all four."
        )
    if holds_times(feature) and len(feature.values) > 10:
        note(
            f"{raw.name}: {name} holds times of day, which count as categories. To compare them,"
            " write the hour as a number."
        )
    if feature.column.kind != "nominal" or len(feature.values) > 1000:
        return

    def where(code: int) -> str:
        return raw.where(int((feature.codes == code).argmax()))

    alike: dict[str, list[int]] = {}
    for code, value in enumerate(feature.values):
        alike.setdefault(_outline(value), []).append(code)
    if codes := next((codes for codes in alike.values() if len(codes) > 1), None):
        rows = np.bincount(feature.codes, minlength=len(feature.values))
        rare, *_, common = sorted(codes, key=lambda code: rows[code])
        note(
            f"{where(rare)}: {quoted(feature.values[rare])} and {quoted(feature.values[common])} "
            f"count as different values of {name}. If they are one, spell them alike."
        )
    for code, value in enumerate(feature.values):
        if value.upper() in NO_VALUE:
            what = "a spreadsheet error" if value in SPREADSHEET_ERRORS else "text"
            note(
                f"{where(code)}: {quoted(value)} in {name} is {what} that counts as a value. "
                f"If it means missing, add --missing {quoted(value)}."
            )
            break


def _outline(value: str) -> str:
    """What is left without letter case, width, spacing, invisible marks and a closing stop."""
    text = unicodedata.normalize("NFKC", value).casefold().replace("’", "'")
    return re.sub(r"[\s\x00-\x1f\u200b-\u200d\ufeff]|[.。]$", "", text)
