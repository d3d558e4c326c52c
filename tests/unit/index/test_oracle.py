"""Holds the embedded engine against the brute-force oracle."""

import pytest
from hypothesis import given, settings

from rankloop_ranking.index import MemoryIndex
from rankloop_ranking.index.memory import bm25, dense, engine, postings, table
from support.oracle import SEEDED, as_object, check, histories


@pytest.fixture(params=[False, True], ids=["without an index", "with an index"])
def indexed(request, monkeypatch):
    """With an index, a handful of objects also takes the paths that are meant for many."""
    if request.param:
        monkeypatch.setattr(dense, "MIN_TRAINED", 2)
        monkeypatch.setattr(table, "_GARBAGE_IGNORED", 0)
        monkeypatch.setattr(table, "_BATCH_ROWS", 2)
        monkeypatch.setattr(postings, "_SMALL_SEGMENT", 0)
        monkeypatch.setattr(postings, "_SIZE_RATIO", 1)
        monkeypatch.setattr(bm25, "_FIRST_BATCH", 0)
        monkeypatch.setattr(bm25, "_LOOKUP_COST", 1)
        monkeypatch.setattr(engine, "_FEW_TIES", 0)
    return request.param


@settings(SEEDED, max_examples=120)
@given(steps=histories)
def test_every_search_agrees_with_the_oracle_and_old_snapshots_stay_as_they_were(indexed, steps):
    index, stored, history = MemoryIndex("en"), {}, []
    for (upserts, deletes), search in steps:
        index.apply([as_object(key, *parts) for key, parts in upserts], deletes)
        stored = {key: stored[key] for key in stored.keys() - deletes} | dict(upserts)
        if indexed and index.needs_training("v"):
            index.train("v")
        history.append((index.snapshot(), stored))
        check(*history[-1], search, indexed)
    for earlier in history[:-1]:
        check(*earlier, search, indexed)
