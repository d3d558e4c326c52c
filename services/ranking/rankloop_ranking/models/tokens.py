"""Turning a text, or a query and a text, into the token ids that a model reads."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tokenizers import Tokenizer

from rankloop_ranking.models.interface import Unloadable

# The workers already use every core.
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")

# Only the start of a long text is tokenised: first as much as prose would need, then more, up to
# a length that only padding with blanks or unreadable runs can reach.
CHARACTERS_A_TOKEN = (8, 32, 128)
# Roughly what a SentencePiece vocabulary takes in memory, which is the dearest kind.
BYTES_A_WORD = 1_100


class Tokens(NamedTuple):
    ids: list[int]
    types: list[int]


class _Piece(NamedTuple):
    """A special token of the model's template, or the place of one of the texts."""

    text: int | None
    id: int
    type: int


class TokenReader:
    """Cuts and joins texts itself: the library would tokenise all of a huge text, and pair up
    every overflowing part of the query with every one of the record."""

    def __init__(self, folder: Path, *, texts: int, limit: int, lower_case: bool) -> None:
        if not (folder / "tokenizer.json").is_file():
            raise Unloadable("it has no tokenizer.json")
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # A user's "[SEP]" is text like any other.
        self.vocabulary_size: int = self._tokenizer.get_vocab_size()
        self.bytes = self.vocabulary_size * BYTES_A_WORD
        self._limit = limit
        self._lower_case = lower_case

        sample = self._tokenizer.encode("a", "a" if texts == 2 else None)
        pieces = map(_Piece, sample.sequence_ids, sample.ids, sample.type_ids)
        self._template: list[_Piece] = []
        for piece in pieces:
            if piece.text is None or all(piece.text != it.text for it in self._template):
                self._template.append(piece)
        self._special_count = len(self._template) - texts
        if not 0 < self._special_count < limit // 2:
            raise Unloadable("its tokenizer's special tokens don't suit its length limit")

    def ids(self, text: str) -> list[int]:
        """The ids of the text's start: all that the model can read, and more if there are more."""
        for characters in CHARACTERS_A_TOKEN:
            start = text[: self._limit * characters]
            # The batch call is the one that lets go of the interpreter's lock.
            [encoding] = self._tokenizer.encode_batch_fast(
                [start.lower() if self._lower_case else start], add_special_tokens=False
            )
            if len(start) == len(text) or len(encoding) > self._limit:
                break
        return list(encoding.ids)

    def count(self, text: str) -> int:
        """The tokens that a text takes alone, or some number past the limit."""
        return self._special_count + len(self.ids(text))

    def join(self, *texts: Sequence[int]) -> Tokens:
        """One sequence within the limit. Of two texts, the longer is cut first."""
        room = self._limit - self._special_count
        first = room
        if len(texts) == 2:
            half = (room + (len(texts[0]) > len(texts[1]))) // 2
            first = min(len(texts[0]), max(half, room - len(texts[1])))
        lengths = first, room - first
        tokens = Tokens([], [])
        for piece in self._template:
            ids = [piece.id] if piece.text is None else texts[piece.text][: lengths[piece.text]]
            tokens.ids.extend(ids)
            tokens.types.extend([piece.type] * len(ids))
        return tokens
