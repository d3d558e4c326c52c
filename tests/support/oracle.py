"""A brute-force oracle for an engine, with random writes, filters and searches to hold it to."""

import json
import math
import operator
from collections import Counter

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from rankloop_ranking.index import (
    DataObject,
    Fields,
    SparseVector,
    parse_filter,
    parse_text,
)

STRING, NUMBER = {"type": ["string", "null"]}, {"type": "number"}
FIELDS = Fields(
    {
        "properties": {
            "title": STRING,
            "price": NUMBER,
            "sale": {"type": "boolean"},
            "tags": {"type": "array", "items": STRING},
            "parts": {"type": "array", "items": {"properties": {"size": NUMBER}}},
        }
    }
)
RELATIONS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}

words = st.sampled_from(["red", "oak", "cup", "tin"])
texts = st.lists(words, max_size=3).map(" ".join)
numbers = st.integers(-2, 2)
ids = st.sampled_from(["A", "a", "a-1", "b", "c10", "c9", "d", "~"])
vectors = st.lists(numbers, min_size=3, max_size=3)
sparse_vectors = st.dictionaries(st.sampled_from([0, 7, 2**31 - 1]), numbers)
data = st.fixed_dictionaries(
    {},
    optional={
        "title": st.none() | texts,
        "price": numbers,
        "sale": st.booleans(),
        "tags": st.lists(st.none() | texts, max_size=3),
        "parts": st.lists(st.fixed_dictionaries({}, optional={"size": numbers}), max_size=2),
    },
)
objects = st.tuples(data, st.none() | vectors, st.none() | sparse_vectors)
writes = st.tuples(st.lists(st.tuples(ids, objects), max_size=6), st.lists(ids, max_size=2))


def conditions(path, values, *operators):
    operands = dict.fromkeys(["$eq", "$ne", *operators], values)
    operands |= dict.fromkeys(["$in", "$nin", "$all"], st.lists(values, max_size=2))
    operands["$exists"] = st.booleans()
    return st.one_of(
        operand.map(lambda value, name=name: {path: {name: value}})
        for name, operand in operands.items()
    )


filters = st.recursive(
    conditions("title", texts | st.just("d o"), "$contains")
    | conditions("tags", texts, "$contains")
    | conditions("price", numbers, *RELATIONS)
    | conditions("parts.size", numbers, "$contains", *RELATIONS)
    | conditions("sale", st.booleans()),
    lambda inner: (
        st.fixed_dictionaries({"$not": inner})
        | st.dictionaries(st.sampled_from(["$and", "$or"]), st.lists(inner, max_size=3))
    ),
    max_leaves=4,
)
# A query is groups of phrases, with OR inside each group.
queries = st.lists(
    st.lists(st.lists(words, min_size=1, max_size=3), min_size=1, max_size=2),
    min_size=1,
    max_size=3,
    unique_by=str,
)
searches = st.tuples(
    st.just({}) | filters, vectors, sparse_vectors, queries, st.booleans(), st.integers(1, 4)
)
histories = st.lists(st.tuples(writes, searches), min_size=2, max_size=6)
SEEDED = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)


def held(data, path):
    if path == "parts.size":
        return [part["size"] for part in data.get("parts", []) if "size" in part]
    values = data.get(path, []) if path == "tags" else [data.get(path)]
    return [value for value in values if value is not None]


def holds(data, path, name, operand):
    values = held(data, path)
    match name:
        case "$contains" if path == "title":
            return any(operand in value for value in values)
        case "$eq" | "$ne" | "$contains":
            return (operand in values) != (name == "$ne")
        case "$in" | "$nin":
            return any(value in operand for value in values) != (name == "$nin")
        case "$all":
            return all(item in values for item in operand)
        case "$exists":
            return (bool(values) or data.get(path) is not None) == operand
    return any(RELATIONS[name](value, operand) for value in values)


def passes(data, condition):
    def entry(key, value):
        if key == "$not":
            return not passes(data, value)
        if key in ("$and", "$or"):
            return (all if key == "$and" else any)(passes(data, part) for part in value)
        return all(holds(data, key, *pair) for pair in value.items())

    return all(entry(*pair) for pair in condition.items())


def similarity(one, other, cosine):
    product = sum(value * other[index] for index, value in one.items() if index in other)
    lengths = math.hypot(*one.values()) * math.hypot(*other.values())
    return (product / lengths if lengths else 0) if cosine else product


def phrase_scores(stored, phrase):
    weights, commonest = Counter(), 0
    for path in ("tags", "title"):
        items = {key: [text.split() for text in held(stored[key][0], path)] for key in stored}
        lengths = {key: sum(map(len, own)) for key, own in items.items()}
        counts = Counter(
            key
            for key, own in items.items()
            for item in own
            for start in range(len(item))
            if item[start : start + len(phrase)] == phrase
        )
        commonest = max(commonest, len(counts))
        for key, count in counts.items():
            weights[key] += count / (
                0.25 + 0.75 * lengths[key] * len(stored) / sum(lengths.values())
            )
    rarity = math.log(1 + (len(stored) - commonest + 0.5) / (commonest + 0.5))
    return {key: rarity * weight / (weight + 1.2) for key, weight in weights.items()}


def combined(parts, match_all):
    needs = all if match_all else any
    keys = {key for part in parts for key in part if needs(key in other for other in parts)}
    return {key: sum(part.get(key, 0) for part in parts) for key in keys}


def assert_best(hits, scores, passing, top_k):
    best = sorted(scores.keys() & passing, key=lambda key: (-round(scores[key], 9), key))[:top_k]
    assert hits.ids == best
    assert hits.scores == pytest.approx([scores[key] for key in best])


def as_sparse(entries):
    return SparseVector(np.array(list(entries), np.int32), np.float32(list(entries.values())))


def as_object(key, data, vector, entries):
    return DataObject(
        key,
        data,
        {} if vector is None else {"v": np.float32(vector)},
        {} if entries is None else {"s": as_sparse(entries)},
    )


def check(snapshot, stored, search, indexed):
    condition, vector, entries, query, flag, top_k = search
    where = parse_filter(condition, FIELDS)
    passing = sorted(key for key in stored if passes(stored[key][0], condition))
    assert snapshot.count(where) == len(passing)
    assert snapshot.ids(where, after="a", limit=top_k) == [k for k in passing if k > "a"][:top_k]
    assert snapshot.ids(where, limit=99) == passing
    assert list(map(json.loads, snapshot.data(passing))) == [stored[key][0] for key in passing]

    cut = {"top_k": top_k, "where": where}
    scores = {
        key: similarity(dict(enumerate(own)), dict(enumerate(vector)), flag)
        for key, (_, own, _) in stored.items()
        if own is not None
    }
    hits = snapshot.search_dense("v", np.float32(vector), cosine=flag, exact=not indexed, **cut)
    assert_best(hits, scores, passing, top_k)

    scores = {
        key: similarity(own, entries, flag)
        for key, (_, _, own) in stored.items()
        if own and own.keys() & entries
    }
    hits = snapshot.search_sparse("s", as_sparse(entries), cosine=flag, **cut)
    assert_best(hits, scores, passing, top_k)

    text = " ".join(" OR ".join(f'"{" ".join(phrase)}"' for phrase in group) for group in query)
    groups = [combined([phrase_scores(stored, one) for one in group], False) for group in query]
    parsed = parse_text(text, ["title", "tags"], FIELDS, language="en", match_all=flag)
    assert_best(snapshot.search_text(parsed, **cut), combined(groups, flag), passing, top_k)
