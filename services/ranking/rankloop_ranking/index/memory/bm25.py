"""Scores a text query by BM25F: a word's counts in its fields, each by length, saturate as one.

Every statistic is of the live objects, and every sum runs in an order that follows from them, so
a score doesn't depend on the order of writes or on what was deleted.
"""

import math
from itertools import accumulate, groupby
from typing import NamedTuple

import numpy as np

from rankloop_ranking.index.filters import OneOf
from rankloop_ranking.index.logic import AnyOf, Not, leaves
from rankloop_ranking.index.memory.arrays import (
    NOTHING,
    Array,
    Passing,
    Rows,
    Scored,
    found_in,
    kth_largest,
    rows_of,
    sum_by_row,
)
from rankloop_ranking.index.memory.columns import key_of
from rankloop_ranking.index.memory.terms import Positions, Terms
from rankloop_ranking.index.memory.view import View
from rankloop_ranking.index.relevance import K1, B, rarity
from rankloop_ranking.index.text_queries import Exact, Phrase, TextQuery

# Looking one row up in a list costs about as much as reading this many of its entries.
_LOOKUP_COST = 12
# Leaving out a row that the filter stops costs about this share of scoring it.
_SKIP_COST = 1 / 16
_FIRST_BATCH = 4096
_ROUNDING = 1 + 1e-9


class _Plan(NamedTuple):
    """A node, with about how many objects it matches, and the most that it can score."""

    node: TextQuery
    matches: int
    ceiling: float
    parts: list["_Plan"]
    terms: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    """Both are a phrase's, and empty for any other node."""


class TextSearch:
    """Each step takes `within`, the sorted rows still in question, or None for all that pass."""

    def __init__(self, view: View, query: TextQuery, passing: Passing) -> None:
        self._view, self._passing = view, passing
        phrases = [leaf for leaf in leaves(query) if isinstance(leaf, Phrase)]
        paths = {path for leaf in phrases for path in leaf.paths}
        ordered = {path for leaf in phrases if len(leaf.terms) > 1 for path in leaf.paths}
        self._terms = view.table.columns(Terms, paths, view.size)
        self._positions = view.table.columns(Positions, ordered, view.size)
        self._found: dict[tuple[tuple[str, ...], str], Scored] = {}
        self._root = self._plan(query)

    def best(self, top_k: int) -> Scored:
        """At least the best `top_k` and their ties."""
        if isinstance(self._root.node, AnyOf):
            return self._best_of_any(self._root.parts, top_k)
        return self._score(self._root, None)

    def _best_of_any(self, parts: list[_Plan], top_k: int) -> Scored:
        """MaxScore: once common words alone can't reach the top, they only add to the leaders."""
        parts = sorted(parts, key=lambda part: -part.ceiling)
        remaining = [*accumulate((part.ceiling for part in parts[::-1]), initial=0.0)][::-1]
        share = min(self._passing.total / max(self._view.live, 1) + _SKIP_COST, 1)
        found, done, floor = NOTHING, 0, -math.inf
        while done < len(parts) and remaining[done] * _ROUNDING >= floor:
            start, room = done, max(len(found.rows), _FIRST_BATCH) / share
            while done < len(parts) and (done == start or parts[done].matches <= room):
                done, room = done + 1, room - parts[done].matches
            found = self._added(found, parts[start:done], None)
            if done < len(parts):
                floor = kth_largest(found.scores, top_k)
        for part, rest in zip(parts[done:], remaining[done:], strict=False):
            if part is not parts[done]:
                floor = kth_largest(found.scores, top_k)
            found = found.at((found.scores >= floor / _ROUNDING - rest).nonzero()[0])
            more = self._score(part, found.rows)
            found.scores[found.rows.searchsorted(more.rows)] += more.scores
        return found

    def _plan(self, node: TextQuery) -> _Plan:
        match node:
            case Phrase(terms, paths, boost):
                # As in Lucene, a word is as common as in the field where it is commonest.
                matches = max(self._live(self._counts(terms, path).rows) for path in paths)
                ceiling = boost * rarity(matches, self._view.live)
                return _Plan(node, matches, ceiling, [], terms, paths)
            case Exact(_, _, boost):
                matches = self._equal(node).total
                return _Plan(node, matches, boost * rarity(matches, self._view.live) / (1 + K1), [])
            case Not(part):
                return _Plan(node, self._view.live, 0.0, [self._plan(part)])
        parts = sorted(map(self._plan, node.parts), key=lambda part: part.matches)
        if len(parts) == 1:
            return parts[0]
        sizes = [part.matches for part in parts]
        matches = sum(sizes) if isinstance(node, AnyOf) else min(sizes)
        return _Plan(node, matches, sum(part.ceiling for part in parts), parts)

    def _score(self, plan: _Plan, within: Rows | None) -> Scored:
        match plan.node:
            case Phrase(_, paths):
                return self._phrases([plan], paths, within)
            case Exact() as exact:
                rows = self._all(within)
                rows = rows[self._equal(exact).mask.take(rows)]
                return Scored(rows, np.full(len(rows), plan.ceiling))
            case Not():
                rows = self._all(within)
                rows = np.delete(rows, rows.searchsorted(self._score(plan.parts[0], within).rows))
                return Scored(rows, np.zeros(len(rows)))
            case AnyOf():
                found = NOTHING
                for start in range(0, len(plan.parts), 8):  # A few at a time, to bound memory.
                    found = self._added(found, plan.parts[start : start + 8], within)
                return found
        found = self._score(plan.parts[0], within)
        for part in plan.parts[1:]:
            if not len(found.rows):
                break
            rows, scores = self._score(part, found.rows)
            found = Scored(rows, found.scores.take(found.rows.searchsorted(rows)) + scores)
        return found

    def _added(self, found: Scored, plans: list[_Plan], within: Rows | None) -> Scored:
        """`found`, with the scores of each of these added in turn."""
        parts = [found]
        for paths, run in groupby(plans, lambda plan: plan.paths):
            if paths:
                parts.append(self._phrases(list(run), paths, within))
            else:
                parts += (self._score(plan, within) for plan in run)
        if len(plans) == 1 and not len(found.rows):
            return parts[1]
        return sum_by_row(parts, self._view.size)

    def _phrases(self, plans: list[_Plan], paths: tuple[str, ...], within: Rows | None) -> Scored:
        """The scores of one phrase after another's, so a row may come more than once.

        On short lists a step of numpy's costs more than its work, so the phrases share each step.
        Meanwhile each has a range of row numbers of its own.
        """
        size = self._view.size
        firsts = np.arange(len(plans) + 1) * size
        parts = [self._weights(plans, path, within, firsts[:-1]) for path in paths]
        rows, weights = parts[0] if len(parts) == 1 else sum_by_row(parts, len(plans) * size)
        ends = rows.searchsorted(firsts)
        sizes = ends[1:] - ends[:-1]
        scores = np.array([plan.ceiling for plan in plans]).repeat(sizes)
        scores *= weights
        scores /= weights + K1
        return Scored((rows - firsts[:-1].repeat(sizes)).astype(np.int32), scores)

    def _weights(self, plans: list[_Plan], path: str, within: Rows | None, firsts: Array) -> Scored:
        """The counts in one field, each divided by how long its row's field is."""
        each = [self._narrowed(self._counts(plan.terms, path), within) for plan in plans]
        rows: Array = np.concatenate([counts.rows for counts in each], dtype=np.intp)
        column = self._terms[path]
        lengths = column.lengths.values.take(rows).astype(np.float64)
        lengths *= B / self._view.mean_length(column)
        lengths += 1 - B
        np.divide(np.concatenate([counts.scores for counts in each]), lengths, out=lengths)
        rows += firsts.repeat([len(counts.rows) for counts in each])
        return Scored(rows, lengths)

    def _narrowed(self, counts: Scored, within: Rows | None) -> Scored:
        if not len(counts.rows):
            return counts
        if within is not None:
            return counts.at(self._places(counts.rows, within))
        if self._passing.total < self._view.size:
            return counts.at(self._passing.mask.take(counts.rows).nonzero()[0])
        return counts

    def _places(self, rows: Rows, within: Rows) -> Array:
        if len(within) * _LOOKUP_COST < len(rows):
            return found_in(rows, within)[0]
        mask = np.zeros(self._view.size, bool)
        mask[within] = True
        return mask.take(rows).nonzero()[0]

    def _counts(self, terms: tuple[str, ...], path: str) -> Scored:
        if (terms, path) not in self._found:
            if len(terms) == 1:
                found = self._terms[path].postings.get(key_of(terms[0]), self._view.size)
            else:
                found = self._positions[path].phrase(terms, self._view.size)
            self._found[terms, path] = Scored(*found)
        return self._found[terms, path]

    def _equal(self, exact: Exact) -> Passing:
        return self._view.passing(OneOf(exact.path, strings=frozenset([exact.text])))

    def _all(self, within: Rows | None) -> Rows:
        return rows_of(self._passing.mask) if within is None else within

    def _live(self, rows: Rows) -> int:
        dead = self._view.dead
        if not len(dead):
            return len(rows)
        if len(dead) * _LOOKUP_COST**2 < len(rows):
            return len(rows) - len(found_in(rows, dead)[0])
        return int(np.count_nonzero(self._view.alive.take(rows)))
