"""Splitting a long text into passages of a bounded number of tokens."""

from collections.abc import Callable

from semantic_text_splitter import TextSplitter

from rankloop_ranking.models.caller import Caller


def split_into_passages(
    text: str, count_tokens: Callable[[str], int], capacity: int, caller: Caller
) -> list[str]:
    def size(part: str) -> int:
        # The splitter can't be interrupted, but it ends at once when everything seems to fit.
        return 0 if caller.seconds_left <= 0 or caller.gone() else count_tokens(part)

    passages = TextSplitter.from_callback(size, capacity).chunks(text)
    caller.check()
    return passages
