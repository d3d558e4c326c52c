"""The search engine alone, at several sizes: loading, memory, filters, and searches amid writes.

python benchmarks/search_engine.py [--objects 1000 100000 1000000]

Times are the process's CPU time. A million objects take about 4 GB and two minutes.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial

import search_data
from harness import headline, print_table
from search_data import BUCKETS, DIMENSIONS, SCHEMA, TEXT_FIELDS, TOP_K, Batch, Query

from rankloop_ranking.index import DataObject, Fields, MemoryIndex, parse_filter, parse_text

FIELDS = Fields(SCHEMA)
BOUNDS = [BUCKETS, BUCKETS // 2, BUCKETS // 10, BUCKETS // 100, BUCKETS // 1000]


def seconds(work: Callable[[], object], clock: Callable[[], float] = time.process_time) -> float:
    started = clock()
    work()
    return clock() - started


def objects_of(batch: Batch) -> list[DataObject]:
    return [DataObject(key, data, {"v": vector}) for key, data, vector in zip(*batch, strict=True)]


def hybrid(index: MemoryIndex, query: Query, bound: int) -> list[str]:
    """Both searches and their data. Returns the vector search's ids."""
    snapshot = index.snapshot()
    where = parse_filter({"bucket": {"$lt": bound}} if bound < BUCKETS else None, FIELDS)
    words = parse_text(query.text, TEXT_FIELDS, FIELDS, language="en", match_all=False)
    snapshot.search_text(words, top_k=TOP_K, where=where)
    ids = snapshot.search_dense("v", query.vector, top_k=TOP_K, where=where, exact=False).ids
    snapshot.data(ids)
    return ids


def load(count: int, query: Query) -> tuple[MemoryIndex, list[object]]:
    index = MemoryIndex("en")
    applying = sum(seconds(partial(index.apply, objects_of(b))) for b in search_data.batches(count))
    first_search = seconds(partial(hybrid, index, query, 1))
    training = seconds(partial(index.train, "v")) if index.needs_training("v") else 0.0
    return index, [count, applying, first_search, training, index.nbytes / (4 * DIMENSIONS * count)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, nargs="+", default=[1000, 100_000])
    asked = search_data.queries(100)
    loads, searches = [], []
    for count in parser.parse_args().objects:
        truth = search_data.true_neighbours(count, asked, BOUNDS)
        index, row = load(count, asked[0])
        loads.append(row)
        # Writing objects again as they are keeps the true neighbours the same.
        rewrites = objects_of(next(search_data.batches(count)))
        for bound in BOUNDS:
            search = [partial(hybrid, index, query, bound) for query in asked]
            recall = search_data.recall([one() for one in search], truth[bound])
            quiet = [seconds(one, time.thread_time) for one in search]
            busy = [
                seconds(partial(index.apply, [rewrite]), time.thread_time)
                + seconds(one, time.thread_time)
                for one, rewrite in zip(search, rewrites, strict=False)
            ]
            medians = [1000 * statistics.median(times) for times in (quiet, busy)]
            searches.append([count, f"{bound / BUCKETS:.1%}", *medians, recall])
    header = ["Objects", "Apply, s", "First search, s", "Train, s", "Memory / float32 vectors"]
    print_table("Loading the engine", header, loads)
    header = ["Objects", "Passing", "p50, ms", "With a write before each, ms", "Recall@50"]
    print_table("Hybrid search in the engine", header, searches)
    count, *_, memory = loads[-1]
    headline(f"Index of {count:,} objects", "its float32 vectors", f"{memory:.0%}", "at most 200%")


if __name__ == "__main__":
    main()
