"""The terms of one text field: how often each row has them, and where."""

from collections import defaultdict
from collections.abc import Callable
from itertools import chain, count
from typing import Self

import numpy as np

from rankloop_ranking.index.analysis import analyzer_for
from rankloop_ranking.index.fields import values_at
from rankloop_ranking.index.memory.arrays import Array, Growing, Rows, found_in, run_starts, spans
from rankloop_ranking.index.memory.columns import Batch, Column, key_of
from rankloop_ranking.index.memory.postings import Postings, Segment
from rankloop_ranking.index.relevance import MOST_REPEATS

_LOW_HALF = 0xFFFF_FFFF


class Terms(Column):
    """Postings whose values are the counts of a term in a row, and each row's length."""

    def __init__(self, path: str, language: str) -> None:
        super().__init__(path, language)
        self.postings = Postings()
        self.lengths = Growing.empty(np.int32)
        self._counted = 0, 0
        """Some number of rows, and the words in them."""

    @property
    def nbytes(self) -> int:
        return self.postings.nbytes + self.lengths.values.nbytes

    def extend(self, batch: Batch, first_row: int) -> None:
        analyzer = analyzer_for(self.language)
        # Each distinct word gets a number, and is stemmed once.
        numbers: dict[str, int] = defaultdict(count().__next__)
        number_of = numbers.__getitem__
        rows = [
            list(map(number_of, self._words(values_at(data, self.path), analyzer.words)))
            for data in batch
        ]
        lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        hashes = np.fromiter(map(key_of, analyzer.stems(list(numbers))), np.int64, len(numbers))
        keys, ranks = np.unique(hashes, return_inverse=True)
        words = np.fromiter(chain.from_iterable(rows), np.int64, lengths.sum())
        self.lengths.extend(lengths)
        self.postings.add(self._segment(keys, ranks.take(words), lengths, first_row))

    def words_below(self, size: int) -> int:
        """In the first `size` rows. It takes time by how far that is from the last one asked."""
        (counted, words), lengths = self._counted, self.lengths.values
        words += int(lengths[counted:size].sum()) - int(lengths[size:counted].sum())
        self._counted = size, words
        return words

    def settle(self) -> None:
        self.postings.settle()

    def renumbered(self, new_rows: Rows) -> Self:
        copy = type(self)(self.path, self.language)
        copy.postings = self.postings.renumbered(new_rows)
        copy.lengths = Growing(self.lengths.values[new_rows[: self.size] >= 0])
        copy.size = len(copy.lengths.values)
        return copy

    def _words(self, values: list[object], split: Callable[[str], list[str]]) -> list[str]:
        return split(" ".join([value for value in values if isinstance(value, str)]))

    def _segment(self, keys: Array, terms: Array, lengths: Array, first_row: int) -> Segment:
        """`terms` are places in `keys`, for all the words of the rows, which have these lengths."""
        # Sorting a term and its row as one number is far faster than sorting by two keys.
        pairs = np.sort(terms << 32 | np.repeat(np.arange(len(lengths)) + first_row, lengths))
        starts = run_starts(pairs)
        repeats = np.diff(starts, append=len(pairs)).clip(max=MOST_REPEATS).astype(np.uint8)
        pairs = pairs.take(starts)
        return Segment.of(keys.take(pairs >> 32), (pairs & _LOW_HALF).astype(np.int32), repeats)


class Positions(Terms):
    """Postings with an entry for each use of a term, whose value is its place in the row."""

    def _words(self, values: list[object], split: Callable[[str], list[str]]) -> list[str]:
        # An empty word after each item of a list keeps phrases from running on into the next.
        return [word for value in values if isinstance(value, str) for word in (*split(value), "")]

    def _segment(self, keys: Array, terms: Array, lengths: Array, first_row: int) -> Segment:
        order = np.sort(terms << 32 | np.arange(len(terms))) & _LOW_HALF
        rows = np.repeat(np.arange(len(lengths), dtype=np.int32) + first_row, lengths)
        places = spans(np.zeros_like(lengths), lengths).astype(np.int32)
        return Segment.of(keys.take(terms.take(order)), rows.take(order), places.take(order))

    def phrase(self, terms: tuple[str, ...], size: int) -> tuple[Rows, Array]:
        """The rows below `size` that have these terms in a row, and how often."""
        rows = (self._starts(terms, size, {}) >> 32).astype(np.int32)
        firsts = run_starts(rows)
        return rows.take(firsts), np.diff(firsts, append=len(rows))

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
