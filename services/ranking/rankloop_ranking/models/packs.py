"""Sharing a call's texts out in packs, each of which is one run of a model on one core."""

from collections.abc import Sequence

# Sizes are in bytes of text, of which a token of prose has about five in most scripts.
BYTES_A_TOKEN = 5
TEXT_OVERHEAD = 20
# A run reads all the weights however few its tokens, so a small one is slow for its size. A large
# one keeps other calls waiting.
SMALL_PACK = 1000
LARGE_PACK = 3000


def size_of(text: str, token_limit: int) -> int:
    """A guess at the work, made before the text is tokenised."""
    most = token_limit * BYTES_A_TOKEN
    return TEXT_OVERHEAD + min(len(text[:most].encode()), most)


def pack(sizes: Sequence[int], threads: int) -> list[list[int]]:
    """The texts' indexes. Long texts and large packs go first, so that the threads end together."""
    packs: list[list[int]] = []
    total, taken, end = sum(sizes), 0, 0.0
    for index in sorted(range(len(sizes)), key=lambda it: -sizes[it]):
        if taken + sizes[index] / 2 > end:
            packs.append([])
            half_of_the_rest = (total - taken) / threads / 2
            end += min(max(half_of_the_rest, SMALL_PACK), LARGE_PACK, total / threads)
        packs[-1].append(index)
        taken += sizes[index]
    return packs
