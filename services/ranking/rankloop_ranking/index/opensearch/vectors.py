"""Vectors as the fields of a document, and the parts of a search for them.

A script gives every score exactly, in double precision. It is a sort key, since OpenSearch's own
scores are floats that can't be negative. The k-NN plugin's graphs only narrow down what it scores.
"""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankloop_ranking.index.opensearch.cluster import Json
from rankloop_ranking.index.opensearch.documents import ROOT, Label
from rankloop_ranking.index.opensearch.filters import any_of, having
from rankloop_ranking.index.values import DataObject, SparseVector

Floats = NDArray[np.floating[Any]]

_UNIT_TOLERANCE = 1e-3
# So that no product overflows in a graph, which works in float32.
_LARGEST_IN_GRAPH = 1e17
_GRAPH_METHOD = {
    "name": "hnsw",
    "engine": "faiss",
    "space_type": "innerproduct",
    "parameters": {"m": 16, "ef_construction": 128},
}

# A stored vector is its length as a double, and then its entries, all little-endian.
_SCORE = """
    int word(byte[] b, int at) {
        return b[at] & 255 | (b[at + 1] & 255) << 8 | (b[at + 2] & 255) << 16 | b[at + 3] << 24;
    }
    %s
    BytesRef stored = doc[params.field].value;
    byte[] b = stored.bytes;
    int start = stored.offset + 8, end = stored.offset + stored.length;
    double sum = 0;
    // Painless stops any one call of a function after a million turns of its loops.
    for (int at = start; at < end; at += 65536) {
        sum += product(b, at, (int) Math.min(at + 65536, end), params);
    }
    if (params.length == null) {
        return sum;
    }
    long bits = word(b, start - 8) & 0xFFFFFFFFL | (long) word(b, start - 4) << 32;
    double lengths = Double.longBitsToDouble(bits) * (double) params.length;
    return lengths > 0 ? Math.rint(sum / lengths * 1e12) / 1e12 + 0.0 : 0.0;
"""
_DENSE_SCORE = _SCORE % (
    """
    double product(byte[] b, int at, int end, Map params) {
        List values = (List) params.values;
        double sum = 0;
        for (int place = 0; at < end; place++) {
            sum += Float.intBitsToFloat(word(b, at)) * ((Number) values.get(place)).doubleValue();
            at += 4;
        }
        return sum;
    }"""
)
_SPARSE_SCORE = _SCORE % (
    """
    double product(byte[] b, int at, int end, Map params) {
        List indices = (List) params.indices, values = (List) params.values;
        double sum = 0;
        for (; at < end; at += 8) {
            int place = Collections.binarySearch(indices, Integer.valueOf(word(b, at)));
            if (place >= 0) {
                sum += Float.intBitsToFloat(word(b, at + 4)) * (double) values.get(place);
            }
        }
        return sum;
    }"""
)


def mapping(name: str, graph_dimensions: int | None) -> Json:
    """The index's fields for one vector field.

    A graph has one metric, while each search picks its own. So one graph holds every vector's
    direction, which serves cosines, and the dot products of unit vectors. The other holds the
    vectors that are longer or shorter.
    """
    fields: Json = {f"vector_{name}": {"type": "binary", "doc_values": True}}
    if graph_dimensions:
        graph = {"type": "knn_vector", "dimension": graph_dimensions, "method": _GRAPH_METHOD}
        fields |= {f"direction_{name}": graph, f"scaled_{name}": graph}
    return fields


def add_to(document: Json, source: DataObject, graphs: bool) -> None:
    keys = document["keys"]
    for name, vector in source.dense.items():
        length, label = _length(vector), _label(name)
        # A vector that is padded to a declared size can be mostly zeros.
        document[f"vector_{name}"] = _stored(length, np.trim_zeros(vector, "b").astype("<f4"))
        keys.add(label.key)
        if graphs:
            document[f"direction_{name}"] = _direction(vector)
            if abs(length - 1) > _UNIT_TOLERANCE:
                bounded = vector.clip(-_LARGEST_IN_GRAPH, _LARGEST_IN_GRAPH)
                document[f"scaled_{name}"] = bounded.tolist()
                keys.add(_scaled_key(label))
    for name, entries in source.sparse.items():
        indices, values = _in_order(entries)
        pairs = np.stack([indices.astype("<i4"), values.astype("<f4").view("<i4")], axis=1)
        document[f"vector_{name}"] = _stored(_length(values), pairs)
        keys.update(_index_keys(name, entries))


def holders(name: str) -> Json:
    """The objects that have a dense vector in this field."""
    return having(_label(name).key)


def sharers(name: str, vector: SparseVector) -> Json:
    """The objects whose sparse vector shares an index with this one."""
    return {"terms": {"keys": _index_keys(name, vector)}}


def neighbours(name: str, vector: Floats, count: int, cosine: bool, where: Json | None) -> Json:
    """About the best `count` of the objects that pass `where`, by the graphs."""
    direction = _direction(vector)

    def nearest(graph: str, *filters: Json | None) -> Json:
        query = {"vector": direction, "k": count, "method_parameters": {"ef_search": count}}
        if any(filters):
            query["filter"] = {"bool": {"filter": [each for each in filters if each]}}
        return {"knn": {f"{graph}_{name}": query}}

    if cosine:
        return nearest("direction", where)
    unit = {"bool": {"must_not": having(_scaled_key(_label(name)))}}
    return any_of([nearest("direction", where, unit), nearest("scaled", where)])


def dense_order(name: str, vector: Floats, cosine: bool) -> Json:
    return _order(_DENSE_SCORE, name, vector, cosine)


def sparse_order(name: str, vector: SparseVector, cosine: bool) -> Json:
    indices, values = _in_order(vector)
    return _order(_SPARSE_SCORE, name, values, cosine, indices=indices.tolist())


def _order(source: str, name: str, values: Floats, cosine: bool, **more: Any) -> Json:
    length = _length(values) if cosine else None
    params = {"field": f"vector_{name}", "values": values.tolist(), "length": length, **more}
    script = {"source": source, "params": params}
    return {"_script": {"type": "number", "order": "desc", "script": script}}


def _label(name: str) -> Label:
    return ROOT.child(f".{name}")  # No key of the data that has a dot gets a label.


def _scaled_key(label: Label) -> str:
    return label.child("scaled").key


def _index_keys(name: str, vector: SparseVector) -> list[str]:
    prefix = _label(name).key
    return [f"{prefix}{index}" for index in vector.indices.tolist()]


def _in_order(vector: SparseVector) -> SparseVector:
    order = vector.indices.argsort()
    return SparseVector(vector.indices[order], vector.values[order])


def _length(values: Floats) -> float:
    return float(np.linalg.norm(values.astype(np.float64)))


def _direction(vector: Floats) -> Any:
    return (vector.astype(np.float64) / (_length(vector) or 1)).round(9).tolist()


def _stored(length: float, entries: NDArray[Any]) -> bytes:
    return struct.pack("<d", length) + entries.tobytes()
