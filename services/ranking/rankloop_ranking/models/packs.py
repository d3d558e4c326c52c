"""Sharing a call's texts out in packs, each of which is one run of a model on one core."""

import math
from collections.abc import Sequence

# Sizes are in bytes of text, of which a token of prose has about five in most scripts.
BYTES_A_TOKEN = 5
TEXT_OVERHEAD = 20
# A run reads all the weights however few its tokens. Past this size, sharing one saves no more.
PACK_SIZE = 1500


def size_of(text: str, token_limit: int) -> int:
    """A guess at the work, made before the text is tokenised."""
    most = token_limit * BYTES_A_TOKEN
    return TEXT_OVERHEAD + min(len(text[:most].encode()), most)


def pack(sizes: Sequence[int], threads: int) -> list[list[int]]:
    """The texts' indexes. Each round gives every thread an equal pack, and the longest texts go
    first, so the threads end together.
    """
    packs: list[list[int]] = []
    total, taken, end, share = sum(sizes), 0, 0.0, 0.0
    for index in sorted(range(len(sizes)), key=lambda it: -sizes[it]):
        if taken + sizes[index] / 2 > end:
            if len(packs) % threads == 0:
                left = (total - taken) / threads
                end, share = taken, left / math.ceil(left / PACK_SIZE)
            end += share
            packs.append([])
        packs[-1].append(index)
        taken += sizes[index]
    return packs
