"""Checks a text search, and turns it into a small tree that any engine can evaluate."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import Any, TypeAlias

from rankloop_common.errors import InvalidArgument
from rankloop_ranking.index.analysis import Analyzer, analyzer_for, is_unspaced
from rankloop_ranking.index.fields import Fields
from rankloop_ranking.index.logic import AllOf, AnyOf, Not

MAX_WORDS = 4096
MAX_CHARACTERS = 65_536
MAX_FIELDS = 128
MAX_NODES = 1024
MAX_BOOST = 1e100


@dataclass(frozen=True)
class Phrase:
    """These terms stand in a row in one of the fields. A word is a phrase of one term."""

    terms: tuple[str, ...]
    paths: tuple[str, ...]
    boost: float = 1.0


@dataclass(frozen=True)
class Exact:
    """A whole value of the field is this very text."""

    text: str
    path: str
    boost: float = 1.0


# An object's score is the sum over the leaves that make it match. `Not` adds nothing.
TextQuery: TypeAlias = "Phrase | Exact | AllOf[TextQuery] | AnyOf[TextQuery] | Not[TextQuery]"

_CHUNK = re.compile(r'["“„]([^"“”„]*)["“”]|([^\s"“”„]+)')


def parse_text(
    text: str,
    field_names: Sequence[str],
    fields: Fields,
    *,
    language: str,
    match_all: bool,
    where: str = "text_search",
) -> TextQuery:
    """The tree of a `search_text`. Of a very long one, the first `MAX_WORDS` words count."""
    paths = _text_paths(field_names, fields, f"{where}.data_field_names")
    if not text:
        raise InvalidArgument(f"{where}.search_text: required, unless structured_query is set.")
    analyzer = analyzer_for(language)
    words = _Words(analyzer, paths, match_all)
    groups = _alternatives(text, analyzer)
    keep_stop_words = all(
        not chunk.quoted and analyzer.are_stop_words(chunk.words)
        for group in groups
        for chunk in group
    )
    parts: list[TextQuery] = []
    for group in groups:
        options = [found for chunk in group if (found := words.parts(chunk, keep_stop_words))]
        if len(options) > 1:
            parts.append(AnyOf(tuple(map(words.join, options))))
        elif options:
            parts += options[0]
    return words.join(parts)


def parse_structured(
    source: Mapping[str, Any],
    fields: Fields,
    *,
    language: str,
    where: str = "text_search.structured_query",
) -> TextQuery:
    """The tree of a `StructuredQuery`, given as a dict with snake_case keys and enums by name."""
    return _StructuredParser(fields, analyzer_for(language)).node(source, where, boost=1.0)


@dataclass(frozen=True)
class _Chunk:
    """The words between two spaces, or between two quotes."""

    words: list[str]
    quoted: bool = False


def _alternatives(text: str, analyzer: Analyzer) -> list[list[_Chunk]]:
    """The chunks of a query, grouped where `OR` stands between them."""
    groups: list[list[_Chunk]] = []
    room, joining = MAX_WORDS, False
    for quoted, bare in _CHUNK.findall(text[:MAX_CHARACTERS]):
        if bare == "OR" and groups:
            joining = True
        elif words := analyzer.words(quoted or bare)[:room]:
            if not joining:
                groups.append([])
            groups[-1].append(_Chunk(words, bool(quoted)))
            room, joining = room - len(words), False
    return groups


@dataclass(frozen=True)
class _Words:
    """Makes the leaves of a query on some fields."""

    analyzer: Analyzer
    paths: tuple[str, ...]
    match_all: bool
    boost: float = 1.0

    def parts(self, chunk: _Chunk, keep_stop_words: bool) -> list[TextQuery]:
        if chunk.quoted:
            return [self._phrase(chunk.words)]
        parts: list[TextQuery] = []
        for unspaced, run in groupby(chunk.words, is_unspaced):
            if unspaced:
                parts += self._unspaced(list(run))
            else:
                kept = (w for w in run if keep_stop_words or not self.analyzer.are_stop_words([w]))
                parts += [self._phrase([word]) for word in kept]
        return parts

    def join(self, parts: list[TextQuery]) -> TextQuery:
        """One node for the parts. A repeated word is looked up once, and weighs more."""
        merged = tuple(
            replace(part, boost=part.boost * times)
            if times > 1 and isinstance(part, Phrase)
            else part
            for part, times in Counter(parts).items()
        )
        return AllOf(merged) if self.match_all and merged else AnyOf(merged)

    def _phrase(self, words: Sequence[str], weight: float = 1.0) -> Phrase:
        return Phrase(tuple(self.analyzer.stems(words)), self.paths, self.boost * weight)

    def _unspaced(self, letters: list[str]) -> list[TextQuery]:
        """Where words have no spaces, each pair of neighbours stands for a word."""
        if len(letters) <= 2:
            return [self._phrase(letters)]
        if not self.match_all:
            return [self._phrase(pair) for pair in pairwise(letters)]
        # Some pairs straddle two words, so it is enough that each letter is in a pair that is
        # found. Every pair then counts for two letters, at half weight.
        pairs = [self._phrase(pair, 0.5) for pair in pairwise(letters)]
        return [AnyOf(tuple(pairs[max(at - 1, 0) : at + 1])) for at in range(len(letters))]


class _StructuredParser:
    def __init__(self, fields: Fields, analyzer: Analyzer) -> None:
        self._fields = fields
        self._analyzer = analyzer
        self._nodes = self._words = 0

    def node(self, source: Mapping[str, Any], where: str, boost: float) -> TextQuery:
        self._nodes += 1
        if self._nodes > MAX_NODES:
            raise InvalidArgument(f"{where}: a query has at most {MAX_NODES:,} nodes.")
        boost *= float(source.get("boost") or 1.0)
        if not 1 / MAX_BOOST <= boost <= MAX_BOOST:
            raise InvalidArgument(
                f"{where}.boost: must not be negative, and nested boosts must multiply to "
                f"between {1 / MAX_BOOST:g} and {MAX_BOOST:g}."
            )
        if "text" in source:
            return self._leaf(source["text"], f"{where}.text", boost)
        if "unary" in source:
            unary = source["unary"]
            if unary.get("op") != "NOT":
                raise InvalidArgument(f"{where}.unary.op: must be NOT.")
            return Not(self.node(unary.get("sub_query", {}), f"{where}.unary.sub_query", boost))
        if "combine" in source:
            return self._combined(source["combine"], f"{where}.combine", boost)
        raise InvalidArgument(f"{where}: set one of text, unary and combine.")

    def _combined(self, source: Mapping[str, Any], where: str, boost: float) -> TextQuery:
        if source.get("op") not in ("AND", "OR"):
            raise InvalidArgument(f"{where}.op: must be AND or OR.")
        if not source.get("sub_queries"):
            raise InvalidArgument(f"{where}.sub_queries: give at least one.")
        parts = tuple(
            self.node(part, f"{where}.sub_queries[{place}]", boost)
            for place, part in enumerate(source["sub_queries"])
        )
        return AllOf(parts) if source["op"] == "AND" else AnyOf(parts)

    def _leaf(self, source: Mapping[str, Any], where: str, boost: float) -> TextQuery:
        """Matches if one of the fields holds every word, or, for EXACT, is the text."""
        paths = _text_paths(source.get("fields", ()), self._fields, f"{where}.fields")
        text, match_type = source.get("text"), source.get("match_type", "TEXT")
        if not text:
            raise InvalidArgument(f"{where}.text: required.")
        if match_type == "EXACT":
            self._count_words(len(paths), where)
            return AnyOf(tuple(Exact(text, path, boost) for path in paths))
        if match_type not in ("TEXT", "MATCH_TYPE_UNSPECIFIED"):
            raise InvalidArgument(f"{where}.match_type: must be TEXT or EXACT.")
        chunks = [_Chunk(self._analyzer.words(part)) for part in text[:MAX_CHARACTERS].split()]
        self._count_words(len(paths) * sum(len(chunk.words) for chunk in chunks), where)
        keep_stop_words = all(self._analyzer.are_stop_words(chunk.words) for chunk in chunks)
        in_fields = (_Words(self._analyzer, (path,), True, boost) for path in paths)
        return AnyOf(
            tuple(
                words.join([p for chunk in chunks for p in words.parts(chunk, keep_stop_words)])
                for words in in_fields
            )
        )

    def _count_words(self, words: int, where: str) -> None:
        self._words += words
        if self._words > MAX_WORDS:
            raise InvalidArgument(
                f"{where}: a query has at most {MAX_WORDS:,} words, counted once for each field."
            )


def _text_paths(names: Sequence[str], fields: Fields, where: str) -> tuple[str, ...]:
    paths = tuple(sorted(set(names)))
    if not 1 <= len(paths) <= MAX_FIELDS:
        raise InvalidArgument(f"{where}: name 1 to {MAX_FIELDS} fields.")
    for path in paths:
        if "string" not in fields.require(path, where).kinds:
            raise InvalidArgument(f"{where}: `{path}` is not a string or a list of strings.")
    return paths
