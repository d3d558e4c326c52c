"""The terms of BM25F that both engines share, so that a text search scores the same on each."""

import math

K1 = 1.2
B = 0.75
# BM25 hardly tells more repeats of a word apart.
MOST_REPEATS = 255


def rarity(matches: int, objects: int) -> float:
    """The most that a phrase can score, if that many of the collection's objects hold it."""
    return math.log(1 + (objects - matches + 0.5) / (matches + 0.5))
