"""Writes: their garbage, their history, and searches that run meanwhile."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from rankloop_ranking.index import DataObject, Fields, MemoryIndex, parse_filter, parse_text
from rankloop_ranking.index.memory import dense

FIELDS = Fields({"properties": {"title": {"type": "string"}, "round": {"type": "number"}}})


def text(words):
    return parse_text(words, ["title"], FIELDS, language="en", match_all=False)


def note(key, title, number=0):
    return DataObject(str(key), {"title": title, "round": number}, {"v": np.float32([number, 1])})


def test_updates_and_deletes_leave_bounded_garbage():
    index = MemoryIndex("en")
    index.apply([note(n, "small") for n in range(2000)])
    loaded = index.nbytes
    for number in range(100):
        index.apply([note("large", f"word{number} " * 5000)])
        assert index.snapshot().search_text(text(f"word{number}"), top_k=2).ids == ["large"]
        assert index.nbytes < 2 * loaded
    index.apply(deletes=["large", *map(str, range(2000))])
    assert index.nbytes < loaded / 100


def test_text_scores_depend_only_on_the_present_objects():
    chance = random.Random(1)

    def title():
        return " ".join(f"w{int(chance.paretovariate(0.5))}" for _ in range(chance.randint(1, 9)))

    notes = [note(n, title()) for n in range(9000)]
    fresh, worn = MemoryIndex("en"), MemoryIndex("en")
    fresh.apply(notes)
    worn.apply([note(n, title()) for n in range(5000, 10_000)])
    chance.shuffle(notes)
    for start in range(0, 9000, 1000):
        worn.snapshot().search_text(text("w1"), top_k=1)
        worn.apply(notes[start : start + 1000])
    worn.apply(deletes=map(str, range(9000, 10_000)))
    for query in (text(title()) for _ in range(30)):
        hits = fresh.snapshot().search_text(query, top_k=20)
        assert hits == worn.snapshot().search_text(query, top_k=20)
        assert hits.ids == fresh.snapshot().search_text(query, top_k=10_000).ids[:20]


def test_searches_during_writes_and_training_see_whole_batches(monkeypatch):
    monkeypatch.setattr(dense, "MIN_TRAINED", 10)
    index, keys = MemoryIndex("en"), sorted(map(str, range(50)))

    def write(rounds):
        for number in rounds:
            index.apply([note(key, f"round r{number}", number) for key in keys])

    def read():
        snapshot = index.snapshot()
        hits = snapshot.search_dense("v", np.float32([1, 0]), top_k=99, exact=False)
        [number] = set(hits.scores)
        where = parse_filter({"round": {"$eq": number}}, FIELDS)
        found = snapshot.search_text(text(f'"round r{number:.0f}"'), top_k=99, where=where)
        assert hits.ids == found.ids == snapshot.ids(limit=99) == keys

    def until_written(step):
        step()
        while not writing.done():
            step()

    write([0])
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write, range(1, 150))
        list(pool.map(until_written, [read, read, lambda: index.train("v")]))
        writing.result()
