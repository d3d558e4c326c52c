"""The engine alone, against the brute-force oracle and against the embedded engine."""

import secrets
import socket
import time

import numpy as np
import pytest
from hypothesis import Phase, given, settings

from rankloop_common.errors import InvalidArgument
from rankloop_ranking.index import (
    DataObject,
    Fields,
    MemoryIndex,
    SparseVector,
    parse_filter,
    parse_structured,
    parse_text,
)
from rankloop_ranking.index.opensearch import snapshot as snapshots
from rankloop_ranking.index.opensearch.cluster import Cluster, TooManyClauses
from rankloop_ranking.index.opensearch.index import ClusterIndex
from support.oracle import SEEDED, as_object, check, histories

ANY = Fields({"properties": {"a": {}, "b": {"properties": {"c": {}}}}})


class Shelf:
    """An index with the methods of a `MemoryIndex`."""

    def __init__(self, cluster):
        self.deadline, self.version, self.ids = time.monotonic() + 600, 0, set()
        self.index = ClusterIndex(Cluster(cluster.urls), secrets.token_hex(8), graphs=False)
        self.index.create(shards=2, replicas=0, deadline=self.deadline)
        self.index.mark("begun", 0, 0, self.deadline)

    def apply(self, upserts=(), deletes=(), version=None):
        self.version += 1
        latest = {new.id: new for new in upserts}
        self.ids |= latest.keys()
        return self.index.write(
            [*latest.values()],
            set(deletes) - latest.keys(),
            language="en",
            version=version or self.version,
            refresh=True,
            deadline=self.deadline,
        )

    def snapshot(self, with_data=True):
        return snapshots.ClusterSnapshot(self.index, self.version, with_data, self.deadline)


@pytest.fixture(scope="module")
def shared_shelf(cluster):
    made = Shelf(cluster)
    yield made
    made.index.drop(made.deadline)


@pytest.fixture
def shelf(shared_shelf):
    shared_shelf.apply(deletes=shared_shelf.ids)
    return shared_shelf


def both(shelf, objects):
    memory = MemoryIndex("en")
    memory.apply(objects)
    assert shelf.apply(objects) == []
    return memory.snapshot(), shelf.snapshot()


def assert_alike(expected, found):
    assert expected.ids and found.ids == expected.ids
    assert found.scores == pytest.approx(expected.scores, rel=1e-6, abs=0)


@settings(SEEDED, max_examples=30, phases=[Phase.generate])
@given(steps=histories)
def test_every_search_agrees_with_the_oracle(shelf, steps):
    shelf.apply(deletes=shelf.ids)
    stored = {}
    for (upserts, deletes), search in steps:
        shelf.apply([as_object(key, *parts) for key, parts in upserts], deletes)
        stored = {key: stored[key] for key in stored.keys() - deletes} | dict(upserts)
        check(shelf.snapshot(), stored, search, indexed=True)


def test_odd_values_pass_the_same_filters_on_both_engines(shelf):
    values = [0, -0.0, 1, True, False, "1", "", -1e308, 1e308, 5e-324, 2**53, [], {}, None]
    values += ["\0", "a\nb*?\\", "😀é", "x" * 100_000, [[1, ["in"]]], "ind"]
    objects = [DataObject(f"a{n:02}", {"a": value}) for n, value in enumerate(values)]
    objects += [DataObject(f"b{n:02}", {"b": [{"c": v}], "b.c": 7}) for n, v in enumerate(values)]
    memory, cluster = both(shelf, objects)
    scalars = [value for value in values if isinstance(value, str | int | float)] + [7]
    conditions = [{"$exists": True}, *({"$eq": value} for value in scalars)]
    conditions += [{"$contains": text} for text in ("", "\0", "*?", "😀", "in", "x" * 50_000)]
    conditions += [{name: bound} for name in ("$gt", "$lte") for bound in (-0.0, 1e308, -1e308)]
    for path in ("a", "b.c"):
        for condition in conditions:
            where = parse_filter({path: condition}, ANY)
            assert cluster.ids(where, limit=99) == memory.ids(where, limit=99), (path, condition)


def test_odd_texts_score_the_same_on_both_engines(shelf):
    texts = ["tea " * 400, "tea green", ["green", "tea"], "z" * 999 + " tea", "退款申请 tea", "Tea"]
    memory, cluster = both(shelf, [DataObject(f"d{n}", {"a": t}) for n, t in enumerate(texts)])
    queries = [
        parse_text(text, ["a", "b.c"], ANY, language="en", match_all=False)
        for text in ("tea", '"tea tea"', '"tea green" OR "green tea"', "z" * 999, "退款 green")
    ]
    exact = {"text": {"text": "Tea", "fields": ["a"], "match_type": "EXACT"}, "boost": 1e90}
    green = {"text": {"text": "green", "fields": ["a"]}, "boost": 1e89}
    but_green = {"unary": {"op": "NOT", "sub_query": green}}
    for op, parts in (("OR", [exact, green]), ("AND", [exact, but_green]), ("OR", [but_green])):
        source = {"combine": {"op": op, "sub_queries": parts}}
        queries.append(parse_structured(source, ANY, language="en"))
    for query in queries:
        assert_alike(memory.search_text(query, top_k=9), cluster.search_text(query, top_k=9))


def test_odd_vectors_score_the_same_on_both_engines(shelf):
    random = np.random.default_rng(0)
    rows = random.normal(size=(5, 4096)) * np.array([[1], [1e37], [1e-30], [0], [-1]])
    rows[0, 9:] = 0
    sizes = (1, 9000, 1 << 20)
    sparse = [SparseVector(random.permutation(n), random.random(n, np.float32)) for n in sizes]
    objects = [DataObject(f"d{n}", {}, {"wide": np.float32(row)}) for n, row in enumerate(rows)]
    objects += [DataObject(f"s{n}", {}, {}, {"many": each}) for n, each in enumerate(sparse)]
    engines = both(shelf, objects)
    for options in ({"top_k": 9}, {"top_k": 9, "cosine": True}):
        for query in np.float32(rows[1:4]):
            assert_alike(*(each.search_dense("wide", query, **options) for each in engines))
        assert_alike(*(each.search_sparse("many", sparse[1], **options) for each in engines))


def test_a_late_write_neither_undoes_a_newer_one_nor_brings_back_a_deleted_object(shelf):
    old = shelf.version + 1
    shelf.apply([DataObject("kept", {"a": 1}), DataObject("gone", {"a": 1})])
    shelf.apply([DataObject("kept", {"a": 2})], deletes=["gone"])
    late = [DataObject("kept", {"a": 1}), DataObject("gone", {"a": 1})]
    assert sorted(shelf.apply(late, version=old)) == ["gone", "kept"]
    now = shelf.snapshot()
    assert list(now.data(now.ids(limit=9))) == [b'{"a":2}']


def test_data_that_is_read_after_the_search_still_passes_its_filter(shelf):
    def write(visible):
        small, large = {"a": visible}, {"a": visible, "b": {"c": "x" * 20_000}}
        shelf.apply([DataObject("small", small), DataObject("large", large)])

    write(visible=True)
    searched = shelf.snapshot()
    assert searched.ids(parse_filter({"a": {"$eq": True}}, ANY), limit=9) == ["large", "small"]
    assert all(data.startswith(b'{"a":true') for data in searched.data(["small", "large"]))
    write(visible=False)
    assert list(searched.data(["small"])) == [b'{"a":true}']
    with pytest.raises(snapshots.HitChanged):
        list(searched.data(["large"]))


@pytest.mark.parametrize("padding", [0, 20_000], ids=["small", "large"])
def test_an_object_that_changes_between_two_searches_never_shows_data_that_fails_one(
    shelf, padding
):
    searched = shelf.snapshot()
    for value in (1, 2):
        shelf.apply([DataObject("x", {"a": value, "b": {"c": "x" * padding}})])
        assert searched.ids(parse_filter({"a": {"$eq": value}}, ANY), limit=9) == ["x"]
    with pytest.raises(snapshots.HitChanged):
        list(searched.data(["x"]))


def test_a_node_that_is_silent_gets_no_requests_once_it_has_been_probed(cluster):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        nodes = Cluster([cluster.urls[0], f"http://127.0.0.1:{silent.getsockname()[1]}"])
        nodes.probe()
        assert [nodes.has_knn(time.monotonic() + 30) for _ in range(4)] == [False] * 4


def test_a_search_past_the_limits_is_refused_and_names_the_cause(shelf):
    words = " ".join(f"w{n}" for n in range(4096))
    shelf.apply([DataObject("all", {"a": words})])
    fields = Fields({"properties": {name: {} for name in "abcde"}})

    def search(text, paths):
        query = parse_text(text, paths, fields, language="en", match_all=True)
        return shelf.snapshot().search_text(query, top_k=1)

    with pytest.raises(InvalidArgument, match="at most 16,384 words"):
        search(words, "abcde")
    with pytest.raises(TooManyClauses, match="max_clause_count"):
        search(words[:6000], "a")
