"""Splitting a long text into passages of a bounded number of tokens."""

from collections.abc import Callable

from semantic_text_splitter import TextSplitter

from rankloop_ranking.models.caller import Caller

# The splitter can't be stopped, and takes quadratic time where a text has no spaces, so it gets a
# window at a time: this many characters for each token of a passage.
WINDOW = 48


def split_into_passages(
    text: str, count_tokens: Callable[[str], int], capacity: int, caller: Caller
) -> list[str]:
    splitter = TextSplitter.from_callback(count_tokens, capacity)
    passages: list[str] = []
    start = 0
    while start < len(text):
        caller.check()
        end = start + capacity * WINDOW
        found = splitter.chunk_indices(text[start:end])
        # The window's edge may have cut its last passage short, so the next window starts there.
        if end < len(text) and found and found[-1][0] > 0:
            end = start + found.pop()[0]
        passages += (passage for _, passage in found)
        start = end
    return passages
