"""Plays the whole loop on each BEIR set in a folder, and measures what `rankloop tune` gains.

    python benchmarks/loop.py DATA

Five times: search two thirds of the queries, review each top 20 from the set's judgments, run
`rankloop tune --serve`, and score the other third against all its judgments. Each query is
reranked once and then found in the service's cache: about ten minutes on two cores.
"""

import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from harness import Stack, print_table
from quality import on_each_set, rankloop

from rankloop import Client
from rankloop.evaluation.beir import read_judged
from rankloop.evaluation.blends import StoredBlend
from rankloop.evaluation.intervals import estimate, estimate_gain
from rankloop.evaluation.judgments import Judged, from_beir
from rankloop.evaluation.metrics import ndcg
from rankloop.evaluation.scores import rank_steps
from rankloop.evaluation.searches import Searches
from rankloop.evaluation.spellings import group_spellings
from rankloop_common.blend import Blend

SPLITS = 5
SHOWN = 20
BASELINES = ("fused", "reranked", "blended")


def review(client: Client, name: str, queries: Sequence[Judged]) -> None:
    """Searches and reports each query, and keeps the relevant results that it showed."""
    for judged in queries:
        hits = client.search(name, judged.query, top_k=SHOWN, report=True)
        client.flush()
        assert hits.event_id and not hits.warnings, hits.warnings
        kept = [rank for rank, hit in enumerate(hits, 1) if judged.gains.get(hit.id, 0) > 0]
        if kept:
            client.events.promote(hits.event_id, 1, kept_ranks=kept)


def play_split(
    stack: Stack, name: str, reviewed: Sequence[Judged], tested: Sequence[Judged]
) -> tuple[bool, dict[str, list[float]]]:
    """Whether `tune` served its blend, and each ranking's nDCG on the tested queries."""
    dataset = int(stack.new_dataset().rpartition("/")[2])
    with Client(stack.url, stack.key, dataset=dataset) as client:
        searches, stored = Searches(client.collection(name)), StoredBlend(client.scope, name)
        steps = [(rank_steps(searches, each.query), each.gains) for each in tested]
        scores = {step: [ndcg(run[step].ids, gains) for run, gains in steps] for step in BASELINES}

        def score_served() -> list[float]:
            lists = (searches.blended(each.query)[0] for each in tested)
            return [
                ndcg((candidate.id for candidate in found), each.gains)
                for found, each in zip(lists, tested, strict=True)
            ]

        review(client, name, reviewed)
        answer = rankloop(stack, "tune", name, "--serve", "--dataset", dataset)
        scores["after tune --serve"] = score_served()
        if "blend" in answer:
            stored.set(Blend(**answer["blend"]), stored.get().reranker_digest)
        scores["learnt, served or not"] = score_served()
        stored.reset()
    return answer["outcome"] == "served", scores


def play(stack: Stack, folder: Path, most: int) -> None:
    with Client(stack.url, stack.key) as client:
        judged = [*read_judged(folder).values()]
        queries = from_beir(judged, client.collection(folder.name)).sample(most)
    spellings = [*zip(queries, group_spellings([each.query for each in queries]), strict=True)]
    names = sorted({group for _, group in spellings})
    scores: dict[str, list[float]] = defaultdict(list)
    groups, served = [], 0
    for split in range(SPLITS):
        held = set(random.Random(split).sample(names, len(names) // 3))
        reviewed = [each for each, group in spellings if group not in held]
        tested = [each for each, group in spellings if group in held]
        was_served, found = play_split(stack, folder.name, reviewed, tested)
        served += was_served
        # A query that is tested in several splits is still one piece of evidence.
        groups += [group for _, group in spellings if group in held]
        for ranking, values in found.items():
            scores[ranking] += values

    def row(ranking: str) -> list[str]:
        values = scores[ranking]
        gains = [estimate_gain(scores[each], values, groups).show("+") for each in BASELINES]
        return [
            ranking,
            estimate(values, groups).show(),
            *([""] * 3 if ranking in BASELINES else gains),
        ]

    print_table(
        f"{folder.name}, {len(queries)} queries: served in {served} of {SPLITS} splits",
        ["Ranking", "nDCG@10 (95%)", *(f"Over {each} (90%)" for each in BASELINES)],
        [*map(row, scores)],
    )


if __name__ == "__main__":
    on_each_set(play, __doc__)
