"""The words of free text that say something about the target."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulegen.formats.raw import Array
from rulegen.learner.data.dataset import Profile
from rulegen.learner.data.histograms import ValueCounts
from rulegen.learner.objectives.base import Objective
from rulegen.learner.objectives.information import BITS_BY_CHANCE, gain_in_bits
from rulegen.learner.screening import personal
from rulegen.learner.screening.identifiers import FEW
from rulegen.model.columns.formulas import Formula
from rulegen.model.columns.operators import lowered

PHRASES = 1 / 3  # a column is text if this share of its values have several words
# Text is free text, not categories, if it has more values, or this share of its rows are unique.
MOST_CATEGORIES, ALONE = 1000, 0.05
COMMON, MOST_PIECES = 10, 30  # rows, and different texts, with a word; pieces that are offered
FEWEST_TEXTS = 3  # with a word, where the column has too few values to ask for COMMON

# A word in this share of the texts is a stock phrase's, even if they differ only in their numbers.
STOCK_SHARE = 0.1
NO_LETTER = r"[^\pL\pM]"
# The code points of scripts without spaces: Thai and Lao, Myanmar, Khmer, kana, and Han.
UNSPACED = ((0xE01, 0xEFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3041, 0x30FF), (0x3400, 0x9FFF))
UNSPACED_LETTER = "[" + "".join(f"{chr(first)}-{chr(last)}" for first, last in UNSPACED) + "]"
MATCHERS = {
    "contains": pc.match_substring,
    "starts with": pc.starts_with,
    "ends with": pc.ends_with,
}


class Vocabulary(NamedTuple):
    formulas: list[Formula]
    is_free: bool  # free text, whose whole values are of no use as categories


class Piece(NamedTuple):
    operator: str  # a key of MATCHERS
    text: str


def may_be_text(profile: Profile) -> bool:
    column = profile.column
    return (
        column.kind == "nominal"
        and profile.distinct > FEW
        and not (column.order or profile.has_clock)
    )


def of(
    profile: Profile, counts: ValueCounts, objective: Objective, content: str | None
) -> Vocabulary | None:
    """Return the features that a column's words give, or None if its values are not phrases.

    `content` is what `personal_content` says of the column.
    """
    values, sums = counts.values[: profile.distinct], counts.sums[:, : profile.distinct]
    sample = personal.sample_of(values)
    is_unspaced = personal.share_matching(sample, UNSPACED_LETTER + "{4}") >= PHRASES
    if not is_unspaced and personal.share_matching(sample, r"\pL\pL\S*\s.*\pL") < PHRASES:
        return None
    name, rows = profile.column.name, objective.rows(sums)
    pieces = PieceSearch(values, sums, objective, content).informative_pieces(is_unspaced)
    formulas = [Formula(piece.operator, (name, piece.text)) for piece in pieces]
    is_varied = profile.distinct > MOST_CATEGORIES or (rows == 1).sum() > ALONE * profile.present
    is_free = bool(content or is_varied)
    if is_free and None in counts.values[-1:]:
        formulas.append(Formula("is filled in", (name,)))
    return Vocabulary(formulas, is_free)


class PieceSearch:
    """Finds the pieces of a column's distinct texts that bear on the target."""

    def __init__(
        self, values: list[str], sums: Array, objective: Objective, content: str | None
    ) -> None:
        self.written, self.texts = pa.array(values), pa.array(list(map(lowered, values)))
        self.sums, self.objective, self.content = sums, objective, content
        # One customer's remarks may differ only in an order number, so those count as one text.
        wordings = pc.replace_substring_regex(self.texts, r"\d+", "") if content else self.texts
        encoded = pc.dictionary_encode(wordings)
        self.wording = np.asarray(encoded.indices, dtype=np.int64)
        self.fewest_texts = min(COMMON, max(FEWEST_TEXTS, len(encoded.dictionary) // COMMON))

    def informative_pieces(self, is_unspaced: bool) -> list[Piece]:
        """Return the pieces that gain more than the best word would by chance, best first."""
        split = _letter_pairs if is_unspaced else _words
        words, totals = self._common(*split(self.texts))
        bits = gain_in_bits(totals, self.objective.whole, self.objective).round(6)
        by_chance = math.log2(len(words) or 1) + BITS_BY_CHANCE
        # Of pieces that match the same texts, only the first is kept.
        chosen: dict[bytes, Piece] = {}
        for j in sorted(np.flatnonzero(bits > by_chance), key=lambda j: -bits[j]):
            for piece, matched in self._pieces_for(words[j], is_unspaced):
                total = self.sums[:, matched].sum(axis=1, keepdims=True)
                if gain_in_bits(total, self.objective.whole, self.objective)[0] > by_chance:
                    chosen.setdefault(matched.tobytes(), piece)
            if len(chosen) >= MOST_PIECES:
                break
        return list(chosen.values())[:MOST_PIECES]

    def _common(self, words: pa.Array, text: Array, word: Array) -> tuple[list[str], Array]:
        """Return the words that enough rows and different texts have, and those rows' sums."""
        if not len(words):
            return [], self.sums[:, :0]
        pairs = np.sort(text * len(words) + word)
        text, word = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(words))
        totals = np.array([np.bincount(word, term.take(text)) for term in self.sums], np.int64)
        wordings = np.bincount(np.unique(self.wording[text] * len(words) + word) % len(words))
        is_stock_phrase = np.bincount(word) >= max(STOCK_SHARE * len(self.texts), COMMON)
        is_stock_phrase &= not personal.may_name_someone(self.texts[: personal.SAMPLE])
        kept = self.objective.rows(totals) >= COMMON
        kept &= (wordings >= self.fewest_texts) | is_stock_phrase
        kept &= np.asarray(pc.utf8_length(words)) > 1
        return words.filter(kept).to_pylist(), totals[:, kept]

    def _pieces_for(self, word: str, is_unspaced: bool) -> Iterator[tuple[Piece, Array]]:
        """Yield pieces that find this word and no other, each with the texts that it matches."""
        positions = np.flatnonzero(np.asarray(pc.match_substring(self.texts, word)))
        if is_unspaced:
            if not self._is_personal(word, positions):
                yield Piece("contains", word), positions
            return
        texts = self.texts.take(positions)
        as_a_word = f"(^|{NO_LETTER}){word}($|{NO_LETTER})"
        has_word = np.asarray(pc.match_substring_regex(texts, as_a_word))
        if self._is_personal(word, positions[has_word]):
            return
        matches = {}
        for piece in _pieces_around(word):
            matched = np.asarray(MATCHERS[piece.operator](texts, piece.text))
            if has_word[matched].all():
                matches[piece] = matched
        # One piece may not find the word everywhere, as at both the start and the end of a text.
        unfound = has_word
        while matches:
            newly_found = {piece: (matched & unfound).sum() for piece, matched in matches.items()}
            best = max(newly_found, key=newly_found.__getitem__)
            if newly_found[best] < self.fewest_texts:
                return
            yield best, positions[matches[best]]
            unfound = unfound & ~matches[best]

    def _is_personal(self, word: str, positions: Array) -> bool:
        """Check whether a word is someone's name, as one customer may have many different texts."""
        if self.content == personal.NAMES:
            return word not in personal.TITLES
        return bool(self.content) and personal.is_part_of_a_name(word, self.written.take(positions))


def _pieces_around(word: str) -> Iterator[Piece]:
    """Yield the ways to look for a word, the plainest first."""
    for before in ("", " "):
        for after in ("", ".", " ", ",", ":"):
            yield Piece("contains", before + word + after)
    yield from (Piece("starts with", word), Piece("starts with", word + " "))
    yield from (Piece("ends with", word), Piece("ends with", " " + word))


def _words(texts: pa.Array) -> tuple[pa.Array, Array, Array]:
    """Return the distinct words, and for each occurrence the index of its text and of its word."""
    spaced = pc.ascii_split_whitespace(texts)
    # Distinct tokens are few, so the slow pattern is applied only to them.
    tokens = pc.dictionary_encode(spaced.flatten())
    parts = pc.split_pattern_regex(tokens.dictionary, NO_LETTER + "+").take(tokens.indices)
    words = pc.dictionary_encode(parts.flatten())
    text = np.asarray(pc.list_parent_indices(spaced))[np.asarray(pc.list_parent_indices(parts))]
    return words.dictionary, text, np.asarray(words.indices)


def _letter_pairs(texts: pa.Array) -> tuple[pa.Array, Array, Array]:
    """Return what `_words` does for a script without spaces, with neighbouring letters as words."""
    joined = "\n".join(texts.to_pylist())
    letters = np.frombuffer(joined.encode("utf-32-le"), np.uint32).astype(np.int64)
    is_letter = np.any([(first <= letters) & (letters <= last) for first, last in UNSPACED], axis=0)
    starts = np.flatnonzero(is_letter[:-1] & is_letter[1:])
    encoded = pc.dictionary_encode(pa.array(letters[starts] << 16 | letters[starts + 1]))
    pairs = [chr(key >> 16) + chr(key & 0xFFFF) for key in encoded.dictionary.to_pylist()]
    ends = np.cumsum(np.asarray(pc.utf8_length(texts), dtype=np.int64) + 1)
    text = ends.searchsorted(starts, side="right")
    return pa.array(pairs, pa.string()), text, np.asarray(encoded.indices)
