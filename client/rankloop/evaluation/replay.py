"""Reranks the results that reviewed searches showed, for a team that keeps its own index."""

import time
from dataclasses import dataclass
from typing import Any

from rankloop.answers import Result
from rankloop.evaluation.judgments import Judged, Judgments
from rankloop.evaluation.labels import Entry, Label, Reviews, find_labels
from rankloop.evaluation.searches import Ranking
from rankloop.hybrid import BLEND_RANKER, PLAIN_RANKER
from rankloop.scope import Scope


@dataclass(frozen=True)
class Replayed(Judged):
    """One reviewed search. Its gains are for its own results."""

    results: tuple[Result, ...] = ()


def reviewed_searches(reviews: Reviews) -> Judgments[Replayed]:
    """A positive that no search of its query showed, such as a written one, is not found."""
    searches = []
    found: set[tuple[str, Label]] = set()
    for event in reviews.events:
        entries = [Entry(_id(result), (), [result.text]) for result in event.results]
        meant = find_labels(reviews.positives.get(event.query, ()), entries)
        found.update((event.query, label) for label, ids in meant.items() if ids)
        gains = {each: 1 for ids in meant.values() for each in ids}
        searches.append(Replayed(event.query, gains, results=tuple(event.results)))
    labels = sum(map(len, reviews.positives.values()))
    return Judgments.of(searches, labels, labels - len(found))


def replay(scope: Scope, search: Replayed) -> dict[str, Ranking]:
    """The shown, reranked and blended lists.

    The last two are the same work and share the first's time: the second finds its scores cached.
    """
    records = [_record(place, result) for place, result in enumerate(search.results)]
    path = f"/v1beta/{scope.location}/rankingConfigs/default:rank"
    body = {"query": search.query, "records": records, "ignoreRecordDetailsInResponse": True}

    def rank(model: str) -> list[str]:
        reply = scope.connection.call("POST", path, dict[str, Any], body | {"model": model})
        return [_id(search.results[int(record["id"])]) for record in reply["records"]]

    started = time.perf_counter()
    reranked = rank(PLAIN_RANKER)
    seconds = time.perf_counter() - started
    return {
        "shown": Ranking([*map(_id, search.results)]),
        "reranked": Ranking(reranked, seconds),
        "blended": Ranking(rank(BLEND_RANKER), seconds),
    }


def _id(result: Result) -> str:
    return result.metadata.external_id or result.text


def _record(place: int, result: Result) -> dict[str, str]:
    title = result.metadata.title or ""
    repeated = result.text.startswith(title)
    return {"id": str(place), "title": "" if repeated else title, "content": result.text}
