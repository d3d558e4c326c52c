"""A stored object in the form that an engine takes."""

from collections.abc import Container

from rankloop_ranking.collections.directory import Entry
from rankloop_ranking.index import DataObject
from rankloop_ranking.objects.store import Stored
from rankloop_ranking.objects.vectors import Vectors, floats

_WHOLE = "~whole"  # No field's name has a tilde, and OpenSearch's k-NN plugin allows one.


def semantic_field(entry: Entry, name: str) -> str:
    """The engine's field for a semantic search. Where a model stands in for one of Google's, its
    whole embeddings are kept apart from the vectors that callers see and supply."""
    return name + _WHOLE if entry.models[name].stands_in else name


def indexed(row: Stored, entry: Entry, shown_fields: Container[str]) -> DataObject:
    """Where a model stands in, the vectors that callers see are kept only for `shown_fields`."""
    vectors, dense = Vectors.unpack(row.vectors), {}
    for name, slot in entry.definition.slots.items():
        stands_in = name in entry.models and entry.models[name].stands_in
        if stands_in and name in vectors.made:
            dense[name + _WHOLE] = floats(vectors.made[name])
        wanted = name in shown_fields or not stands_in
        if wanted and (shown := vectors.shown_dense(slot)) is not None:
            dense[name] = shown
    sparse = {name: vectors.sparse_vector(name) for name in vectors.sparse}
    return DataObject(row.id, row.data, dense, sparse)
