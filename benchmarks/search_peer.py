"""LanceDB for `search.py`, run by the peers' interpreter: a JSON request a line, timed in here."""

import json
import sys
import tempfile
import time
from typing import Any

import lancedb
import pyarrow as pa
import search_data
from lancedb.index import FTS, BTree, HnswSq
from search_data import BUCKETS, DIMENSIONS, TOP_K

# Enough for a recall@50 of about 0.99, with no refining step.
EF = 100


class Lance:
    def __init__(self, folder: str) -> None:
        self.database = lancedb.connect(folder)

    def load(self, count: int) -> float:
        """Seconds to store and index the objects. Title and text share a column, its faster way."""
        rows = pa.concat_tables(
            pa.Table.from_pylist(batch.data)
            .append_column("id", [batch.ids])
            .append_column("words", [[f"{data['title']} {data['text']}" for data in batch.data]])
            .append_column(
                "vector", pa.FixedSizeListArray.from_arrays(batch.vectors.ravel(), DIMENSIONS)
            )
            for batch in search_data.batches(count)
        )
        started = time.perf_counter()
        self.table = self.database.create_table(f"objects{count}", rows)
        self.table.create_index("vector", config=HnswSq(distance_type="dot"))
        self.table.create_index("words", config=FTS())
        self.table.create_index("bucket", config=BTree())
        return time.perf_counter() - started

    def hybrid(self, text: str, vector: list[float], bound: int) -> float:
        started = time.perf_counter()
        query = self.table.search(query_type="hybrid").vector(vector).text(text)
        self._tuned(query, bound).select(["id", "title", "text", "bucket"]).to_arrow()
        return time.perf_counter() - started

    def neighbours(self, vector: list[float], bound: int) -> list[str]:
        query = self._tuned(self.table.search(vector), bound).select(["id", "_distance"])
        return list(query.to_arrow()["id"].to_pylist())

    def _tuned(self, query: Any, bound: int) -> Any:
        query = query.distance_type("dot").ef(EF).limit(TOP_K)
        return query.where(f"bucket < {bound}", prefilter=True) if bound < BUCKETS else query


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="rankloop-lance-") as scratch:
        lance = Lance(scratch)
        for line in sys.stdin:
            method, *arguments = json.loads(line)
            print(json.dumps(getattr(lance, method)(*arguments)), flush=True)
