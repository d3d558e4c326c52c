"""The search engine of one collection, on plain values.

Parsing and validation need no engine, and raise `InvalidArgument` naming the field at fault:

    fields = Fields(data_schema)
    cheap = parse_filter({"price": {"$lt": 10}}, fields)
    words = parse_text("green tea", ["title"], fields, language="en", match_all=True)

`MemoryIndex` is the engine that a replica keeps in memory. It knows no schema, so a schema that
grows needs no call:

    index = MemoryIndex("en")
    index.apply([DataObject("a", {"title": "Green tea", "price": 4}, dense={"v": vector})])
    snapshot = index.snapshot()
    snapshot.search_text(words, top_k=10, where=cheap)
    snapshot.search_dense("v", vector, top_k=10, where=cheap)
"""

from rankloop_ranking.index.analysis import LANGUAGES
from rankloop_ranking.index.fields import Field, Fields, values_at
from rankloop_ranking.index.filters import Filter, parse_filter
from rankloop_ranking.index.memory.engine import MemoryIndex
from rankloop_ranking.index.snapshot import Needs, Snapshot
from rankloop_ranking.index.text_queries import TextQuery, parse_structured, parse_text
from rankloop_ranking.index.values import DataObject, Hits, SparseVector

__all__ = [
    "LANGUAGES",
    "DataObject",
    "Field",
    "Fields",
    "Filter",
    "Hits",
    "MemoryIndex",
    "Needs",
    "Snapshot",
    "SparseVector",
    "TextQuery",
    "parse_filter",
    "parse_structured",
    "parse_text",
    "values_at",
]
