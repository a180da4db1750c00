"""The workbench's table, divided into training rows and a holdout."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulegen.formats.raw import Array, RawTable
from rulegen.options import ReadOptions


@dataclass(frozen=True, eq=False)
class Division:
    """How the table is read and divided. Learning makes one, and the edits after it share it."""

    reading: ReadOptions
    held_bits: bytes | None = None  # one bit for each row, where a share is kept back
    other_table: RawTable | None = None  # a holdout that is a table of its own

    @classmethod
    def keeping_back(cls, is_held_out: Array, reading: ReadOptions) -> "Division":
        return cls(reading, np.packbits(is_held_out).tobytes())

    def is_like(self, other: "Division") -> bool:
        is_read_alike = self.reading == other.reading and self.other_table is other.other_table
        return is_read_alike and self.held_bits == other.held_bits


class Tables(NamedTuple):
    division: Division
    training: RawTable
    holdout: RawTable | None

    @classmethod
    def of(cls, raw: RawTable, division: Division) -> "Tables":
        if division.held_bits is None:
            return cls(division, raw, division.other_table)
        bits = np.frombuffer(division.held_bits, dtype=np.uint8)
        is_held_out = np.unpackbits(bits, count=len(raw)).view(bool)
        return cls(division, raw.keep(~is_held_out), raw.keep(is_held_out))
