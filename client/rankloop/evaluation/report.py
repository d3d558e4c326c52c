"""Prints what `evaluate` and `tune` found, as tables or as JSON."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Literal

from rankloop.evaluation.intervals import Estimate
from rankloop.evaluation.judgments import Coverage
from rankloop.evaluation.metrics import METRICS, NDCG
from rankloop.evaluation.scores import Scores
from rankloop.evaluation.tuning import MIN_QUERIES, Tuning
from rankloop.terminal import notice, print_json, print_table

Outcome = Literal["too_few_reviews", "no_gain", "gain", "served", "reset"]
_VERDICTS: dict[Outcome, str] = {
    "too_few_reviews": (
        f"Too few reviews: tuning needs at least {MIN_QUERIES} distinct queries with a "
        "positive in the collection. Nothing was changed."
    ),
    "no_gain": "The learnt blend has no gain beyond noise. Nothing was changed.",
    "gain": "The gain is beyond noise. Nothing was changed: add --serve to serve this blend.",
    "served": "The gain is beyond noise, and the learnt blend is now served. --reset goes back.",
    "reset": "The default blend is served.",
}
_ROWS = {
    "fused": "fused",
    "fused_tuned": "fused, best RRF weights",
    "reranked": "reranked",
    "before": "before: the served blend",
    "after": "after: the learnt blend",
}


def show_scores(
    scores: Mapping[str, Scores], queries: int, coverage: Coverage, as_json: bool
) -> None:
    if as_json:
        # Every key is a ranking, so each carries the counts.
        counts = {"queries": queries, **asdict(coverage)}
        print_json({name: _scores_json(each) | counts for name, each in scores.items()})
    else:
        _print_scores(scores)
    _say(describe(queries, coverage), as_json)
    if queries < MIN_QUERIES:
        _say(f"With fewer than {MIN_QUERIES} queries, the intervals can't be trusted.", as_json)


def show_tuning(
    outcome: Outcome,
    tuning: Tuning | None,
    searches: Iterable[str],
    queries: int,
    coverage: Coverage,
    as_json: bool,
) -> None:
    if as_json:
        counts = {"outcome": outcome, "queries": queries, **asdict(coverage)}
        print_json(counts | (_tuning_json(tuning) if tuning else {}))
    elif tuning:
        _print_tuning(tuning, searches)
    _say(describe(queries, coverage), as_json)
    _say(_VERDICTS[outcome], as_json)


def show_reset(as_json: bool) -> None:
    if as_json:
        print_json({"outcome": "reset"})
    _say(_VERDICTS["reset"], as_json)


def describe(queries: int, coverage: Coverage) -> str:
    return (
        f"Queries: {queries:,}. Left out, with nothing relevant: "
        f"{coverage.queries_left_out:,}. Labels not found: {coverage.labels_not_found:,} of "
        f"{coverage.labels:,}."
    )


def _say(message: str, as_json: bool) -> None:
    (notice if as_json else print)(message)


def _scores_json(scores: Scores) -> dict[str, object]:
    return {**_with_intervals(scores.metrics), "latency_ms": scores.latency_ms}


def _print_scores(scores: Mapping[str, Scores]) -> None:
    def cells(each: Scores) -> Iterable[str]:
        yield from (f"{m.mean:.3f} ({m.low:.2f}-{m.high:.2f})" for m in each.metrics.values())
        yield " / ".join(f"{ms:.0f}" for ms in (each.latency_ms or {}).values())

    rows = [[name, *cells(each)] for name, each in scores.items()]
    print_table(["", *METRICS, "ms, p50 / p95"], rows)
    print("\nRanges are 95% intervals.")


def _tuning_json(tuning: Tuning) -> dict[str, object]:
    gains = {"gain": tuning.gain, "rrf_gain": tuning.rrf_gain}
    return {
        **{name: _with_intervals({NDCG: each}) for name, each in (tuning.held_out | gains).items()},
        "rrf_weights": tuning.rrf_weights,
        "blend": tuning.blend,
    }


def _print_tuning(tuning: Tuning, searches: Iterable[str]) -> None:
    gains = {"after": tuning.gain.show("+"), "fused_tuned": tuning.rrf_gain.show("+")}
    rows = [[_ROWS[name], each.show(), gains.get(name)] for name, each in tuning.held_out.items()]
    print_table(["held out", f"{NDCG} (95% interval)", "gain (90% interval)"], rows)
    print()
    print_table(["signal", "learnt weight"], tuning.blend.weights.items())
    weights = ", ".join(map("{} {:g}".format, searches, tuning.rrf_weights))
    print(f"\nThe RRF weights that did best, for a search with no reranker: {weights}.")


def _with_intervals(metrics: Mapping[str, Estimate]) -> dict[str, object]:
    return {
        **{name: each.mean for name, each in metrics.items()},
        "intervals": {name: [each.low, each.high] for name, each in metrics.items()},
    }
