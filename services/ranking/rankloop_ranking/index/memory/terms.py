"""The terms of one text field: how often each row has them, and where."""

from collections.abc import Callable
from itertools import repeat
from typing import Self, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankloop_ranking.index.analysis import analyzer_for
from rankloop_ranking.index.fields import values_at
from rankloop_ranking.index.memory.arrays import Array, Growing, Rows, found_in, run_bounds, spans
from rankloop_ranking.index.memory.columns import Batch, Column, key_of
from rankloop_ranking.index.memory.postings import Postings, Segment
from rankloop_ranking.index.relevance import MOST_REPEATS

_LOW_HALF = 0xFFFF_FFFF
_KEPT_WORDS = 1 << 18


class Terms(Column):
    """Postings whose values are the counts of a term in a row, and each row's length."""

    def __init__(self, path: str, language: str) -> None:
        super().__init__(path, language)
        self.postings = Postings()
        self.lengths = Growing.empty(np.int32)
        self._counted = 0, 0
        """Some number of rows, and the words in them."""
        self._known: dict[str, int] = {}
        """The keys of words, while a run of `extend` lasts."""

    @property
    def nbytes(self) -> int:
        return self.postings.nbytes + self.lengths.values.nbytes

    def extend(self, batch: Batch, first_row: int) -> None:
        spaced = analyzer_for(self.language).spaced
        texts = [self._text(values_at(data, self.path), spaced) for data in batch]
        words, places, lengths = _split(texts)
        keys, ranks = np.unique(self._keys(words), return_inverse=True)
        self.lengths.extend(lengths)
        self.postings.add(self._segment(keys, ranks.take(places), lengths, first_row))

    def words_below(self, size: int) -> int:
        """In the first `size` rows. It takes time by how far that is from the last one asked."""
        (counted, words), lengths = self._counted, self.lengths.values
        words += int(lengths[counted:size].sum()) - int(lengths[size:counted].sum())
        self._counted = size, words
        return words

    def settle(self) -> None:
        self._known = {}
        self.postings.settle()

    def renumbered(self, new_rows: Rows) -> Self:
        copy = type(self)(self.path, self.language)
        copy.postings = self.postings.renumbered(new_rows)
        copy.lengths = Growing(self.lengths.values[new_rows[: self.size] >= 0])
        copy.size = len(copy.lengths.values)
        return copy

    def _text(self, values: list[object], spaced: Callable[[str], str]) -> str:
        return spaced(" ".join([value for value in values if isinstance(value, str)]))

    def _keys(self, words: list[str]) -> Array:
        if len(self._known) > _KEPT_WORDS:
            self._known = {}
        keys = np.fromiter(map(self._known.get, words, repeat(0)), np.int64, len(words))
        unknown = (keys == 0).nonzero()[0]
        new = [words[place] for place in unknown.tolist()]
        keys[unknown] = found = list(map(key_of, analyzer_for(self.language).stems(new)))
        self._known.update(zip(new, found, strict=True))
        return keys

    def _segment(self, keys: Array, terms: Array, lengths: Array, first_row: int) -> Segment:
        """`terms` are places in `keys`, for all the words of the rows, which have these lengths."""
        # Sorting a term and its row as one number is far faster than sorting by two keys.
        pairs = terms << 32 | np.arange(first_row, first_row + len(lengths)).repeat(lengths)
        pairs.sort()
        bounds = run_bounds(pairs)
        repeats = np.minimum(bounds[1:] - bounds[:-1], MOST_REPEATS).astype(np.uint8)
        pairs = pairs.take(bounds[:-1])
        return Segment.of(keys.take(pairs >> 32), (pairs & _LOW_HALF).astype(np.int32), repeats)


class Positions(Terms):
    """Postings with an entry for each use of a term, whose value is its place in the row."""

    def _text(self, values: list[object], spaced: Callable[[str], str]) -> str:
        # A word that no query has keeps a phrase from running on into a list's next item.
        return " | ".join([spaced(value) for value in values if isinstance(value, str)])

    def _segment(self, keys: Array, terms: Array, lengths: Array, first_row: int) -> Segment:
        order = np.sort(terms << 32 | np.arange(len(terms))) & _LOW_HALF
        rows = np.repeat(np.arange(len(lengths), dtype=np.int32) + first_row, lengths)
        places = spans(np.zeros_like(lengths), lengths).astype(np.int32)
        return Segment.of(keys.take(terms.take(order)), rows.take(order), places.take(order))

    def phrase(self, terms: tuple[str, ...], size: int) -> tuple[Rows, Array]:
        """The rows below `size` that have these terms in a row, and how often."""
        rows = (self._starts(terms, size, {}) >> 32).astype(np.int32)
        bounds = run_bounds(rows)
        return rows.take(bounds[:-1]), np.diff(bounds)

    def _starts(
        self, terms: tuple[str, ...], size: int, known: dict[tuple[str, ...], Array]
    ) -> Array:
        """Each row and place as one number. Going by halves makes a repetitive phrase cheap."""
        if terms in known:
            return known[terms]
        if half := len(terms) // 2:
            starts = self._starts(terms[:half], size, known)
            if len(starts):
                rest = self._starts(terms[half:], size, known) - half
                fewer, more = sorted((starts, rest), key=len)
                starts = fewer.take(found_in(more, fewer)[1])
        else:
            rows, places = self.postings.get(key_of(terms[0]), size)
            starts = (rows.astype(np.int64) << 32) + places
        known[terms] = starts
        return starts


def _split(texts: list[str]) -> tuple[list[str], Array, Array]:
    """The distinct words, the place there of every word in turn, and each text's number of words.

    Arrow does it in a fifth of the time, since it makes no Python object for each word.
    """
    joined = pa.array([f"# {' # '.join(texts)} #"], pa.large_string())
    found = pc.ascii_split_whitespace(joined).values.dictionary_encode()
    places = found.indices.to_numpy()
    bounds = (places == 0).nonzero()[0]  # No text has the first word, which stands between them.
    words = cast("list[str]", found.dictionary.to_pylist())
    return words, places[places > 0], bounds[1:] - bounds[:-1] - 1
