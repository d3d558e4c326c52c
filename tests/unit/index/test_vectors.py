"""Dense search on thousands of vectors: exactness, recall with an index, and ties."""

import gc
import sys

import numpy as np
import pytest

from rankloop_ranking.index import DataObject, Fields, MemoryIndex, parse_filter
from rankloop_ranking.index.memory import cells, dense

SIZE, QUERIES = 12_000, 8
FIELDS = Fields({"properties": {"n": {"type": "number"}}})


@pytest.fixture(autouse=True)
def _train_small_fields(monkeypatch):
    monkeypatch.setattr(dense, "MIN_TRAINED", 1000)


def topics(random, count=SIZE + QUERIES):
    centres = random.normal(size=(40, 32))
    return centres[random.integers(40, size=count)] + 0.5 * random.normal(size=(count, 32))


def each_times(random, factors):
    return topics(random) * factors[:, None]


SHAPES = {
    "topics": topics,
    "noise": lambda r: r.normal(size=(SIZE + QUERIES, 32)),
    "any length": lambda r: each_times(r, r.lognormal(size=SIZE + QUERIES)),
    "outliers and zeros": lambda r: each_times(
        r, r.choice([1, 1e6, 0], SIZE + QUERIES, p=[0.98, 0.005, 0.015])
    ),
    "one loud dimension": lambda r: topics(r) + 500 * np.eye(32)[0],
    "huge": lambda r: topics(r) * 4e37,
    "tiny": lambda r: topics(r) * 1e-41,
}


def load(vectors, order=None):
    index = MemoryIndex("en")
    order = range(len(vectors)) if order is None else order.tolist()
    index.apply([DataObject(f"{n:05}", {"n": n}, {"v": vectors[n]}) for n in order])
    return index


def below(bound):
    return parse_filter({"n": {"$lt": bound}}, FIELDS)


def search(index, query, top_k=50, **options):
    return index.snapshot().search_dense("v", query, top_k=top_k, **options)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", SHAPES)
def test_exact_search_is_exact_and_an_index_keeps_recall_under_any_filter(shape):
    queries, vectors = np.split(np.float32(SHAPES[shape](np.random.default_rng(1))), [QUERIES])
    index = load(vectors)
    index.train("v")
    for cosine in (False, True):
        wide, asked = np.float64(vectors), np.float64(queries)
        if cosine:
            for some in (wide, asked):
                some /= np.linalg.norm(some, axis=1, keepdims=True).clip(min=1e-300)
        for passing in (SIZE, SIZE // 2, SIZE // 10, SIZE // 100):
            options, recalls = {"cosine": cosine, "where": below(passing)}, []
            for query, scores in zip(queries, asked @ wide[:passing].T, strict=True):
                exact = search(index, query, **options)
                assert exact.scores == pytest.approx(np.sort(scores)[:-51:-1], rel=1e-9, abs=0)
                assert not exact.approximate
                found = search(index, query, exact=False, **options)
                recalls.append(len(set(found.ids) & set(exact.ids)) / 50)
            assert np.mean(recalls) >= 0.95, (cosine, passing)


def test_a_filter_that_only_20_distant_objects_pass_still_returns_10():
    vectors = np.float32(topics(np.random.default_rng(2)))
    query = vectors[-1].copy()
    vectors[:20] -= 9 * query
    index = load(vectors)
    index.train("v")
    assert search(index, query, exact=False).approximate
    assert len(search(index, query, 10, exact=False, where=below(20)).ids) == 10
    assert search(index, query, 10, exact=False, where=below(0)).ids == []


def test_a_narrow_filter_finds_its_vectors_after_training_writes_and_compaction():
    vectors = np.float32(topics(np.random.default_rng(7), 3000))
    index = MemoryIndex("en")
    objects = [DataObject(f"{n:05}", {"n": n}, {"v": vectors[n]}) for n in range(3000)]
    index.apply([*objects[::-1], *(DataObject(f"bare{n}", {"n": n}) for n in range(20))])
    index.train("v")
    before = index.snapshot()
    index.apply([DataObject("00001", {"n": 1}), DataObject("new", {"n": 2}, {"v": vectors[0]})])
    after = index.snapshot()
    index.apply(deletes=[each.id for each in objects[2:2000]])

    def found(snapshot):
        return sorted(snapshot.search_dense("v", vectors[0], top_k=9, where=below(3)).ids)

    assert found(before) == ["00000", "00001", "00002"]
    assert found(after) == ["00000", "00002", "new"]
    assert found(index.snapshot()) == ["00000", "new"]


@pytest.mark.parametrize("cosine", [False, True])
def test_ties_go_by_id_whatever_order_the_objects_came_in(cosine):
    random = np.random.default_rng(3)
    vectors = np.float32(random.normal(size=(3, 385)))[np.arange(4000) % 3]
    one, other = (load(vectors, random.permutation(4000)) for _ in range(2))
    hits = search(one, vectors[1], cosine=cosine)
    assert hits == search(other, vectors[1], cosine=cosine)
    assert hits.ids == [f"{n:05}" for n in range(1, 150, 3)]
    assert search(one, 0 * vectors[0], 2, cosine=cosine).ids == ["00000", "00001"]


def test_a_replica_restores_a_stale_index_without_learning_it_again(monkeypatch):
    random = np.random.default_rng(4)
    vectors = np.float32(topics(random))
    saved = load(vectors[:11_000]).train("v")
    replica = load(vectors, random.permutation(SIZE))
    monkeypatch.delattr(cells.Cells, "learn")
    assert replica.needs_training("v")
    replica.restore("v", saved)
    assert not replica.needs_training("v")
    hits = search(replica, vectors[11_500], 1, cosine=True, exact=False)
    assert (hits.ids, hits.approximate) == (["11500"], True)


def test_an_index_follows_writes_and_compaction():
    vectors = np.float32(topics(np.random.default_rng(5)))
    index = load(vectors)
    index.train("v")
    index.apply([DataObject("new", {}, {"v": -vectors[0]})], [f"{n:05}" for n in range(4000)])
    for query, best in [(-vectors[0], "new"), (vectors[5000], "05000")]:
        hits = search(index, query, 1, cosine=True, exact=False)
        assert (hits.ids, hits.approximate) == ([best], True)
    assert not index.needs_training("v")


def test_searching_keeps_the_interpreters_reference_counts_whole():
    vectors = np.float32(topics(np.random.default_rng(6), 10))
    index = load(vectors)
    gc.collect()
    before = sys.getrefcount(None)
    for _ in range(300):
        search(index, vectors[0])
    assert sys.getrefcount(None) > before - 300
