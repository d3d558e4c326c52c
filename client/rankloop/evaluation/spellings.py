"""Groups the spellings of one query, which are one piece of evidence and not several.

Joining two different queries costs a little precision. Parting two spellings would let a blend
be tested on what it learnt from. So the rules lean towards joining.
"""

import unicodedata
from collections.abc import Iterator, Sequence

import regex

_WORD = regex.compile(r"[\p{L}\p{N}\p{Mc}]+")
_MARK = regex.compile(r"\p{Mn}")
_SLIP_LENGTHS = range(6, 41)
"""A shorter query with a letter less is another word, and a longer one is rarely typed twice."""


def group_spellings(queries: Sequence[str]) -> list[str]:
    """A name for each query's group, which doesn't depend on the queries' order.

    Case, accents, spaces, punctuation and the order of words don't count. Nor does one letter
    more or less (`colour`, `laptops`), or a swap of two neighbours.
    """
    words = [_words(query) for query in queries]
    keys = ["".join(each) for each in words]
    leader = {key: key for key in keys}

    def find(key: str) -> str:
        while leader[key] != key:
            leader[key] = leader[leader[key]]
            key = leader[key]
        return key

    by_words: dict[tuple[str, ...], str] = {}
    for key, its_words in zip(keys, words, strict=True):
        reordered = by_words.setdefault(tuple(sorted(its_words)), key)
        for other in (reordered, *(slip for slip in _slips(key) if slip in leader)):
            first, second = sorted((find(key), find(other)))
            leader[second] = first
    return [find(key) for key in keys]


def _words(query: str) -> list[str]:
    return _WORD.findall(_MARK.sub("", unicodedata.normalize("NFKD", query).casefold()))


def _slips(key: str) -> Iterator[str]:
    """Digits stay as they are: `iphone 7` is not `iphone`."""
    if len(key) in _SLIP_LENGTHS:
        for at, letter in enumerate(key):
            if letter.isalpha():
                yield key[:at] + key[at + 1 :]
                yield key[:at] + key[at + 1 : at + 2] + letter + key[at + 2 :]
