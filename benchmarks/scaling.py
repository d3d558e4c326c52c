"""Each collection in memory, its move to a one-node OpenSearch, and the same searches there.

    PYTHONPATH=tests python benchmarks/scaling.py DATA [--objects 100000] [--queries 40]

It gives nDCG@10 for each BEIR set in DATA, and times for the objects of `search.py`. This build of
OpenSearch has no k-NN plugin, so its vector searches are exact.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import psycopg
import quality
import search_data
from harness import Stack, Timings, interleave, print_table, running_stack
from search import Rankloop, warm_up
from search_data import BUCKETS, TEXT_FIELDS, TOP_K, Query

from rankloop.ranking.v1.search_service_pb2 import SearchDataObjectsRequest
from support import opensearch


def compare_quality(stack: Stack, folder: Path) -> None:
    quality.index(stack, folder)
    evaluate = ("evaluate", folder.name, "--beir", folder, "--max-queries", 225)
    before = quality.rankloop(stack, *evaluate)
    quality.rankloop(stack, "move", folder.name, "--to", "opensearch")
    after = quality.rankloop(stack, *evaluate)
    print_table(
        f"nDCG@10 on {folder.name}, {before['fused']['queries']} queries",
        ["Ranking", "Memory", "OpenSearch"],
        [[name, *(f"{each[name]['ndcg@10']:.4f}" for each in (before, after))] for name in before],
    )


def times(ours: Rankloop, asked: list[Query]) -> dict[str, Timings]:
    def text(query: Query) -> None:
        search = {"search_text": query.text, "data_field_names": TEXT_FIELDS, "top_k": TOP_K}
        request = SearchDataObjectsRequest(parent=ours.name, text_search=search)
        ours.searches.SearchDataObjects(request, metadata=ours.stack.metadata)

    kinds: dict[str, Callable[[Query], object]] = {
        "Text": text,
        "Vector": lambda query: ours.neighbours(query, BUCKETS),
        "Hybrid": lambda query: ours.hybrid(query, BUCKETS),
        "Hybrid, 1% pass": lambda query: ours.hybrid(query, BUCKETS // 100),
    }
    # Each kind has queries of its own, so that none finds its words' statistics cached.
    found = {}
    for place, (name, kind) in enumerate(kinds.items()):
        found |= interleave({name: kind}, asked[place :: len(kinds)], warm_up=5)
    return found | {"Hybrid, while a client writes": ours.amid_writes(asked[:10], 1)}


def compare_speed(stack: Stack, cluster: opensearch.OpenSearch, count: int, queries: int) -> None:
    ours, asked = Rankloop(stack, count), search_data.queries(4 * queries)
    ours.load(asked[0])
    before = times(ours, asked)
    with psycopg.connect(stack.database_url("ranking")) as database:
        [(stored,)] = database.execute("SELECT pg_total_relation_size('objects')").fetchall()
    started = time.perf_counter()
    moved = quality.rankloop(stack, "move", ours.name.rpartition("/")[2], "--to", "opensearch")
    seconds, objects = time.perf_counter() - started, moved["objects"]
    after = times(ours, asked)
    indexes = cluster.request("GET", "/_cat/indices?format=json&bytes=b&s=creation.date")
    print_table(
        f"Searches of {count:,} objects, in milliseconds",
        ["Search", "Memory, p50", "p99", "OpenSearch, p50", "p99"],
        [
            [k, own.p50_ms, own.p99_ms, after[k].p50_ms, after[k].p99_ms]
            for k, own in before.items()
        ],
    )
    sizes = [size / objects for size in (stored, int(indexes[-1]["pri.store.size"]))]
    print_table(
        f"The move of {objects:,} objects",
        ["Seconds", "Objects a second", "Recall", "Bytes each in PostgreSQL", "In OpenSearch"],
        [[seconds, objects / seconds, moved["recall"], *sizes]],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a BEIR folder, or a folder of them")
    parser.add_argument("--objects", type=int, nargs="*", default=[100_000])
    parser.add_argument("--queries", type=int, default=40, help="of each kind")
    options = parser.parse_args()
    with opensearch.running(nodes=1, java_options="-Xms2g -Xmx2g") as cluster:
        cluster.wait_until_green()
        with running_stack(opensearch_url=cluster.url, rerank_seconds="55") as stack:
            for corpus in sorted(options.data.resolve().rglob("corpus.jsonl")):
                compare_quality(stack, corpus.parent)
        for count in options.objects:
            with running_stack(opensearch_url=cluster.url) as stack:
                warm_up(stack)
                compare_speed(stack, cluster, count, options.queries)


if __name__ == "__main__":
    main()
