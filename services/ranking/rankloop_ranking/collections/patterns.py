"""A schema's regular expressions, bounded in size and in the time that they take on one object."""

import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import regex

from rankloop_common.errors import InvalidArgument

MAX_SIZE = 100_000
MAX_SECONDS = 1.0

_TOKEN = re.compile(
    r"""
      (?P<count> \{ (?P<least>\d{1,9}) (?:,(?P<most>\d{0,9}))? \} )
    | (?P<opening> \( (?:\?(?:[:=!]|<[=!]|P?<\w+>))? )
    | (?P<set> \[ (?:\\.|[^\]\\])* \]? )
    | \\[pP]\{[\w=]*\} | \\. | .
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
# What JSON Schema's dialect, that of JavaScript, reads differently from Python's.
_TRANSLATED = {"$": r"\Z", "{": r"\{", r"\k": r"\g", "[]": "(?!)", "[^]": "(?s:.)"}
_BRACKET = re.compile(r"(\\.)|\[", re.DOTALL)


class Keyword(NamedTuple):
    """One `pattern`, as the validator calls it."""

    validate: Callable[[Any], None]


class Patterns:
    """Stands in for the validator's own `pattern`, which has no look-around, and holds the
    interpreter's lock for as long as the pattern's size times the text's length."""

    def __init__(self, sources: set[str]) -> None:
        self.size = sum(map(unrolled_size, sources))
        if self.size > MAX_SIZE:
            raise InvalidArgument(
                f"data_schema: with their repetitions written out, the patterns have at most "
                f"{MAX_SIZE:,} characters. Use minLength and maxLength for a length."
            )
        self._compiled: dict[str, regex.Pattern[str]] = {}
        self._thread = threading.local()

    def keyword(self, _schema: object, source: str, _path: object) -> Keyword:
        if source not in self._compiled:
            self._compiled[source] = _compile(source)
        pattern = self._compiled[source]

        def validate(value: Any) -> None:
            if isinstance(value, str) and not self._finds(pattern, value):
                fault = "does not match" if self.in_time else "takes too long to match with"
                raise ValueError(f'"{value[:60]}" {fault} "{source[:200]}"')

        return Keyword(validate)

    def restart(self) -> None:
        """Gives this thread the time for one object."""
        self._thread.seconds_left = MAX_SECONDS

    @property
    def in_time(self) -> bool:
        return bool(self._thread.seconds_left > 0)

    def _finds(self, pattern: regex.Pattern[str], text: str) -> bool:
        # The library's timeout counts the time of all threads, so it can come early.
        timeout = self._thread.seconds_left
        while self.in_time:
            began, found = time.thread_time(), None
            with suppress(TimeoutError):
                found = bool(pattern.search(text, concurrent=True, timeout=timeout))
            self._thread.seconds_left -= time.thread_time() - began
            if found is not None:
                return found
            timeout *= 2
        return False


def unrolled_size(source: str, *, to_the_most: bool = False) -> int:
    """About the length of a pattern with each repetition written out, the least or the most times
    that it allows. Counting stops past `MAX_SIZE`."""
    total, last, openings = 0, 0, []
    for token in _TOKEN.finditer(source):
        if token["count"] or token[0] == "+":
            copies = int((to_the_most and token["most"]) or token["least"] or 1)
            total, last = total + last * copies + 1, last * (copies + 1)
        elif token["opening"]:
            openings.append(total)
            total += 1
        elif token[0] == ")" and openings:
            last = total - openings.pop()
        else:
            last = len(token[0]) // 16 + 1
            total += last
        if total > MAX_SIZE:
            break
    return total


def _compile(source: str) -> regex.Pattern[str]:
    flags = regex.UNICODE if r"\p{" in source.lower() else regex.ASCII
    try:
        return regex.compile(_TOKEN.sub(_translate, source), flags, cache_pattern=False)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"is not a regular expression: {error}") from None


def _translate(token: re.Match[str]) -> str:
    if token[0] == "(" and token.string.startswith("?", token.end()):
        raise regex.error("unknown kind of group")
    if token["set"] and token[0] not in _TRANSLATED:
        return "[" + _BRACKET.sub(lambda found: found[1] or r"\[", token[0][1:])
    return _TRANSLATED.get(token[0], token[0])
