"""The steps of `rankloop evaluate` and `rankloop tune`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rankloop.client import Client
from rankloop.errors import BadInput
from rankloop.evaluation import report, tuning
from rankloop.evaluation.beir import read_judged
from rankloop.evaluation.blends import StoredBlend
from rankloop.evaluation.judgments import J, Judgments, from_beir, from_reviews
from rankloop.evaluation.labels import Reviews, read_reviews
from rankloop.evaluation.replay import replay, reviewed_searches
from rankloop.evaluation.scores import rank_steps, score
from rankloop.evaluation.searches import Searches
from rankloop.terminal import notice, progress


def evaluate(
    client: Client,
    name: str,
    *,
    beir: Path | None,
    split: str,
    rerank: bool,
    most: int | None,
    as_json: bool,
) -> None:
    collection = client.collection(name)
    searches = Searches(collection)
    if beir:
        judgments = from_beir([*read_judged(beir, split).values()], collection)
    else:
        judgments = from_reviews(_reviews_of(client, name), collection)
        if rerank and StoredBlend(client.scope, name).get().learnt:
            notice("The served blend may have learnt from these reviews, which flatters `blended`.")
    queries = _to_score(judgments, most)
    with _tracked(queries) as each_query:
        scores = score((each, rank_steps(searches, each.query, rerank)) for each in each_query)
    report.show_scores(scores, len(queries), judgments.coverage, as_json)


def evaluate_shown(client: Client, *, most: int | None, as_json: bool) -> None:
    judgments = reviewed_searches(read_reviews(client))
    queries = _to_score(judgments, most)
    with _tracked(queries) as each_query:
        scores = score((each, replay(client.scope, each)) for each in each_query)
    report.show_scores(scores, len(queries), judgments.coverage, as_json)


def tune(client: Client, name: str, *, serve: bool, most: int, as_json: bool) -> None:
    collection, stored = client.collection(name), StoredBlend(client.scope, name)
    searches = Searches(collection)
    judgments = from_reviews(_reviews_of(client, name), collection)
    queries = judgments.sample(most)
    outcome: report.Outcome = "too_few_reviews"
    found = None
    if tuning.count_distinct(queries) >= tuning.MIN_QUERIES:
        served = stored.get()
        if served.stale:
            notice("The stored blend was learnt with another reranker, so the default is served.")
        elif served.learnt:
            notice("The served blend may have learnt from these queries, which flatters `before`.")
        with _tracked(queries) as each_query:
            found = tuning.tune([tuning.observe(searches, each) for each in each_query])
        outcome = "no_gain" if not found.helps else "served" if serve else "gain"
        if outcome == "served":
            stored.set(found.blend, served.reranker_digest)
    report.show_tuning(outcome, found, searches.keys, len(queries), judgments.coverage, as_json)


def reset(client: Client, name: str, *, as_json: bool) -> None:
    StoredBlend(client.scope, name).reset()
    report.show_reset(as_json)


def _reviews_of(client: Client, name: str) -> Reviews:
    """Those made on another target still count: it may be an older index of the same corpus."""
    reviews = read_reviews(client)
    if others := sum(each.metadata.search_target not in (None, name) for each in reviews.events):
        notice(
            f"Reviews made on another search target than {name}: {others:,}. Their ids are taken "
            "to mean its objects. Keep a dataset for each corpus."
        )
    return reviews


def _to_score(judgments: Judgments[J], most: int | None) -> list[J]:
    coverage = judgments.coverage
    if not coverage.labels:
        raise BadInput(
            "Nothing is labelled as relevant, so there is nothing to score. Promote some reviewed "
            "searches, or give a collection and --beir with a folder of judgments."
        )
    if coverage.labels_not_found == coverage.labels or not judgments.queries:
        raise BadInput(f"Nothing can be scored. {report.describe(0, coverage)}")
    return judgments.sample(most)


@contextmanager
def _tracked(queries: Sequence[J]) -> Iterator[Iterator[J]]:
    """The queries, under a progress bar that is gone before a failure is printed."""

    def each_query() -> Iterator[J]:
        for done, each in enumerate(queries):
            tell("Searching", done, len(queries))
            yield each

    with progress() as tell:
        yield each_query()
