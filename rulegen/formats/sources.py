"""Open a file, stdin or frame, and hand it to the reader for its format."""

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from rulegen.errors import RulegenError, note, option_error, quoted, suggest, warn
from rulegen.formats import rule_engines
from rulegen.interface import option_name
from rulegen.model import limits
from rulegen.options import ReadOptions

# The readers are imported on use, so that opening a rule file needs neither NumPy nor Arrow.
if TYPE_CHECKING:
    from rulegen.formats.raw import RawTable

# Detection is limited to these. With mainframe and mail encodings, `~{` would read as Chinese.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))),
    *("gb18030", "big5", "euc-jp"),
)
DETECTED_BYTES = 20_000
CONTROL_CHARACTER = re.compile(rb"[\x00-\x08\x0e-\x1f]")
ARFF_COMMENTS = r"(?:\s|%[^\r\n]*+)*+"
GZIP = b"\x1f\x8b"
START = 4096  # the number of bytes that are read to recognise a format
LAYOUT_OPTIONS = ("no_header", "header", "rows")
# How files start that rulegen recognises only to say what to do with them.
STATISTICS_FILES = {
    "a Stata": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",  # up to Stata 12: version, byte order, 1
    "an SPSS": rb"\$FL[23]@",
    "a SAS": rb"\x00{12}\xc2\xea\x81|HEADER RECORD\*{7}LIB",
}
DATABASE_FILES = {"sqlite": rb"SQLite format 3", "duckdb": rb"(?s).{8}DUCK"}


@dataclass(frozen=True)
class File:
    """An input file. A plain one is read on demand, so that its bytes do not stay in memory."""

    name: str
    start: bytes
    content: bytes | None = None  # kept only if it was unpacked or cannot be read again

    @classmethod
    def of(cls, name: str, data: bytes) -> "File":
        return cls(name, data[:START], data)

    @contextmanager
    def opened(self) -> Iterator[BinaryIO]:
        with _open_path(self.name) if self.content is None else io.BytesIO(self.content) as stream:
            yield stream

    def read(self) -> bytes:
        with self.opened() as stream:
            return stream.read()

    @property
    def is_workbook(self) -> bool:
        return self.start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))

    @property
    def is_parquet(self) -> bool:
        return self.start.startswith(b"PAR1") and b"\0" in self.start

    @property
    def holds_rules(self) -> bool:
        start = self.start[:400].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
        return self.name.lower().endswith(".json") or bool(re.match(rb'\s*\{\s*("|$)', start))


def is_url(text: str) -> bool:
    """Whether the text is a URL or a connection string. Either may hold a password."""
    return bool(re.match(r"(?i)\s*([a-z][\w+]+:)+//|\s*(jdbc|odbc):|.*\b(password|pwd)\s*=", text))


def open_file(path: str | os.PathLike[str] | File) -> File:
    if isinstance(path, File):
        return path
    name = os.fspath(path)
    if name == "-":
        if sys.stdin is None:
            raise RulegenError("stdin is closed. Name a file instead of -.")
        return File.of("stdin", _unpacked(sys.stdin.buffer.read(), "stdin"))
    if is_url(name):  # not repeated, as it may hold a password
        raise RulegenError(
            "A file is needed here, not a URL. To answer rows in a database, compile with"
            f" {option_name('select')}."
        )
    with _open_path(name) as stream:
        if name.lower().endswith(".json"):
            return File.of(name, stream.read(limits.RULE_FILE_BYTES + 1))
        start = stream.read(START)
        if os.path.isfile(name) and not start.startswith(GZIP):
            return File(name, start)
        return File.of(name, _unpacked(start + stream.read(), name))


@contextmanager
def _open_path(name: str) -> Iterator[BinaryIO]:
    file = Path(name)
    try:
        with file.open("rb") as stream:
            yield stream
    except FileNotFoundError:
        beside = [other.name for other in file.parent.glob("*")]
        hint = suggest(file.name, beside)
        hint = hint if hint.startswith("Closest") else "Check the path."
        raise RulegenError(f"{name}: no such file. {hint}") from None
    except OSError as error:
        raise RulegenError(f"{name}: {error.strerror}. Name a file that you can read.") from None


def _unpacked(data: bytes, name: str) -> bytes:
    if not data.startswith(GZIP):
        return data
    try:
        # Seeking unpacks without keeping, so the limit is checked in little memory.
        size = gzip.GzipFile(fileobj=io.BytesIO(data)).seek(limits.UNPACKED_BYTES + 1)
        if size > limits.UNPACKED_BYTES:
            raise RulegenError(
                f"{name} unpacks to over the limit of {limits.UNPACKED_BYTES >> 30} GB. "
                "Unpack it first, or learn through DuckDB."
            )
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise RulegenError(f"{name}: a damaged gzip file ({error}). Copy it again.") from None


def read(source: Any, reading: ReadOptions) -> "RawTable":
    """Read a path, `-` for stdin, an opened File, a frame or a list of dicts."""
    from rulegen.formats import frames
    from rulegen.formats.raw import RawTable

    if isinstance(source, RawTable):
        return source
    if isinstance(source, str | os.PathLike):
        source = open_file(source)
    if not isinstance(source, File):
        _check_options("The table", reading, "a frame", "header", "rows")
        return frames.read(source)
    raw = _read_file(source, reading)
    if not len(raw):
        raise RulegenError(f"{raw.name} has a header but no rows. Export it again with its data.")
    return raw


def _read_file(file: File, reading: ReadOptions) -> "RawTable":
    """Recognise the format by the file's first bytes, whatever its extension says."""
    from rulegen.formats import arff, delimited, frames, workbook

    if file.is_workbook:
        _check_options(file.name, reading, "a workbook", "delimiter", "encoding")
        return workbook.read(file.read(), file.name, reading)
    if file.is_parquet:
        inapplicable = ("delimiter", "encoding", *LAYOUT_OPTIONS, "sheet")
        _check_options(file.name, reading, "Parquet", *inapplicable)
        return frames.read_parquet(file.read(), file.name)
    _refuse_other_formats(file)
    _check_options(file.name, reading, "text", "sheet")
    if opening := _opening_of_long_table(file, reading):
        raw = delimited.read_undecoded(file.opened, opening, file.name, reading)
        if raw is not None:
            return raw
    text = decode(file.read(), file.name, reading.encoding)
    if re.match(ARFF_COMMENTS + r"@relation\b", text, re.IGNORECASE):
        _check_options(file.name, reading, "ARFF", "delimiter", *LAYOUT_OPTIONS)
        return arff.read(text, file.name)
    return delimited.read(text, file.name, reading)


def _opening_of_long_table(file: File, reading: ReadOptions) -> str | None:
    """Return the first lines, if they are UTF-8, cannot start an ARFF file, and more follow."""
    from rulegen.formats import delimited

    if reading.encoding and reading.encoding.lower() not in ("utf-8", "utf8"):
        return None
    with file.opened() as stream:
        opening = b"".join(islice(stream, delimited.OPENING_LINES))
        text = _plain_utf8(opening) if stream.read(1) else None
    return None if text is None or re.match(ARFF_COMMENTS + "(@|$)", text) else text


def _plain_utf8(data: bytes) -> str | None:
    """Decode UTF-8, unless control characters suggest UTF-16 or a binary file."""
    if CONTROL_CHARACTER.search(data, 0, DETECTED_BYTES):
        return None
    try:
        return data.decode("utf-8-sig").removeprefix("\ufeff")  # some exports mark it twice
    except UnicodeError:
        return None


def _refuse_other_formats(file: File) -> None:
    rule_engines.refuse_if_recognised(file.name, file.start)
    for program, signature in STATISTICS_FILES.items():
        if re.match(signature, file.start):
            raise RulegenError(
                f"{file.name} is {program} file, which rulegen does not read. Export it as CSV."
            )
    for scheme, signature in DATABASE_FILES.items():
        if re.match(signature, file.start):
            raise RulegenError(
                f"{file.name} is a database. Name it by its URL: {scheme}:///{file.name}"
                f" {option_name('table', placeholder='NAME')}"
            )
    if file.holds_rules:
        raise RulegenError(
            f"{file.name} is JSON, but a table is needed: CSV, TSV, ARFF, Parquet or a workbook."
            " A rule file goes before the table."
        )


def _check_options(name: str, reading: ReadOptions, kind: str, *inapplicable: str) -> None:
    """Note options that mean nothing for this format, or refuse them if they select a part."""
    for option in (option for option in inapplicable if option in reading.given):
        spelled = option_name(option)
        if option in ("sheet", "header", "rows"):
            raise RulegenError(f"{name} is {kind}, so it has no {spelled}. Leave it out.", option)
        note(f"{name} is {kind}, so {spelled} is not used for it.", choice=("unused", option))


def decode(data: bytes, name: str, given: str | None = None) -> str:
    """Decode in the given encoding or else a detected one, noting any that is not UTF-8."""
    if not given and (text := _plain_utf8(data)) is not None:
        return text
    import chardet  # slow to load, and most files are UTF-8

    enough = DETECTED_BYTES if data.isascii() else len(data)  # an accent may come in the last row
    encoding = (
        given or chardet.detect(data, max_bytes=enough, include_encodings=ENCODINGS)["encoding"]
    )
    if encoding is None:
        raise RulegenError(
            f"{name} is a binary file, not a table. Save it as CSV, TSV, ARFF, Parquet or xlsx; "
            f"if it is text, name its {option_name('encoding')}.",
            "encoding",
        )
    try:
        text = data.decode(encoding)
    except LookupError:
        raise option_error(
            "encoding", f"{quoted(encoding)} is unknown. Try utf-8, utf-16, cp1252 or gb18030."
        ) from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise RulegenError(
            f"{name}, line {line}: not {encoding} text. Name the right {option_name('encoding')}.",
            "encoding",
        ) from None
    if not given and not codecs.lookup(encoding).name.startswith(("ascii", "utf-8")):
        warn(
            f"{name}: read as {encoding}. If its text looks wrong, name the"
            f" {option_name('encoding')}.",
            choice=("encoding", encoding),
        )
    return text.removeprefix("\ufeff")
