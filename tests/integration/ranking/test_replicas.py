"""Replicas hold nothing of their own: they follow the database, and outlive ingest."""

import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest

from rankloop_api import ok
from rankloop_ranking.index.memory.dense import MIN_TRAINED
from support import google_clients
from support.ranking_api import (
    Api,
    by_meaning,
    by_text,
    by_vector,
    dense,
    embedded,
    ids,
    item,
    refused,
)
from support.stacks import eventually

FIELDS = {"title": "string"}
ALL = by_vector([1, 0], top_k=100)


class Replica(Api):
    """One replica, with no gateway before it."""

    def __init__(self, project, address):
        super().__init__(project)
        self.channel = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])

    def client(self, client_class):
        channel = grpc.intercept_channel(self.channel, google_clients.Bearer(self.key))
        return client_class(transport=client_class.get_transport_class("grpc")(channel=channel))


@pytest.fixture
def replicas(replicated, fresh):
    return [Replica(fresh.project, address) for address in replicated.addresses("ranking")]


def test_a_write_on_one_replica_is_found_at_once_on_the_other(replicas):
    name = replicas[0].new_collection(FIELDS).id
    views = [replica.collection(name) for replica in replicas]
    for turn in range(10):
        writer, reader = views[turn % 2], views[1 - turn % 2]
        writer.add(f"d{turn}", {"title": "Atlas"}, v=[turn, 0])
        assert ids(reader.search(ALL))[0] == f"d{turn}"
        writer.update(f"d{turn}", {"title": "Globe"})
        assert ids(reader.search(by_text("atlas"))) == []
    views[0].drop(force=True)
    replicas[0].start_collection(name, vector_schema={"v": dense(2)}).result(60)
    assert ids(views[1].search(ALL)) == []


def test_an_index_is_trained_in_the_background_and_stays_true_to_writes(replicas, fresh, stack):
    random = np.random.default_rng(0)
    vectors = random.normal(size=(64, 8)).repeat(MIN_TRAINED // 64, axis=0)
    vectors += random.normal(scale=0.3, size=vectors.shape)
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).round(3).tolist()
    books = fresh.new_collection({"group": "integer"}, {"v": dense(8)})
    for start in range(0, MIN_TRAINED, 1000):
        each = [
            {"data_object_id": str(n), "data_object": item({"group": n % 4}, v=vectors[n])}
            for n in range(start, start + 1000)
        ]
        ok(fresh.raw.post(f"/v1beta/{books.name}/dataObjects:batchCreate", {"requests": each}))
    books.add_index()
    views = [replica.collection(books.id) for replica in replicas]
    views[0].search(by_vector(vectors[0]))
    saved = "SELECT 1 FROM trainings JOIN collections ON uid = collection_uid WHERE id = %s"
    with stack.database("ranking") as db:
        eventually(lambda: db.execute(saved, [books.id]).fetchone())

    books.delete("0")
    books.add("new", {"group": 0}, v=[2 * value for value in vectors[0]])
    for view in views:
        for options in ({"top_k": 50}, {"top_k": 50, "filter": {"group": {"$eq": 0}}}):
            found = view.search(by_vector(vectors[0], **options))
            exact = view.search(by_vector(vectors[0], search_hint={"knn_hint": {}}, **options))
            assert found.search_response_metadata.used_index.name.endswith("/by_v")
            assert ids(found)[0] == "new" and "0" not in ids(found)
            assert len({*ids(found)} & {*ids(exact)}) >= 48
    books.drop(force=True)


def test_units_are_exact_across_replicas(replicas, built_in_model):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda turn: replicas[turn % 2].rank(["egg"]), range(24)))
    usage = ok(replicas[0].project.get("/ranking-usage", days=3))
    assert [period["used_units"] for period in usage["periods"]] == [24]
    assert len(usage["days"]) == 3 and sum(day["used_units"] for day in usage["days"]) == 24


def uid_of(db, collection):
    return db.execute("SELECT uid FROM collections WHERE id = %s", [collection.id]).fetchone()[0]


def test_a_replica_notices_that_the_database_was_rewound_and_written_again(replicas, stack):
    first = replicas[0].new_collection(FIELDS, objects={"kept": item(v=[1, 0])})
    second = replicas[1].collection(first.id)
    with stack.database("ranking") as db:
        uid = uid_of(db, first)
        before = db.execute(
            "SELECT version, stamp FROM collections WHERE uid = %s", [uid]
        ).fetchone()
        first.add("lost", v=[2, 0])
        assert ids(second.search(ALL)) == ["lost", "kept"]
        db.execute("UPDATE collections SET version = %s, stamp = %s WHERE uid = %s", [*before, uid])
        db.execute(
            "DELETE FROM changes WHERE collection_uid = %s AND version > %s", [uid, before[0]]
        )
        db.execute("DELETE FROM objects WHERE collection_uid = %s AND id = 'lost'", [uid])
    first.add("new", v=[3, 0])
    assert ids(second.search(ALL)) == ["new", "kept"]


def test_the_log_is_bounded_and_a_replica_behind_it_starts_from_the_rows(replicas, stack):
    books = replicas[0].new_collection(FIELDS, objects={"old": item(v=[1, 0])})
    assert ids(books.search(ALL)) == ["old"]
    books.delete("old")
    with stack.database("ranking") as db:
        uid = uid_of(db, books)
        db.execute("UPDATE collections SET version = version + 1000000 WHERE uid = %s", [uid])
        books.add("new", v=[1, 0])
        log = db.execute("SELECT ids FROM changes WHERE collection_uid = %s", [uid]).fetchall()
    assert log == [(["new"],)] and ids(books.search(ALL)) == ["new"]


def test_objects_ties_vectors_and_units_outlive_a_kill(fresh, stack, built_in_model):
    objects = {key: item({"title": "The same text"}) for key in "dBca"}
    books = fresh.new_collection(FIELDS, {"embedding": embedded("{title}")}, objects)
    books.update("B", {"seen": True})
    fresh.rank(["egg"])
    searches = [by_meaning("text"), by_text("text")]
    before = books.batch(searches)
    assert [ids(found) for found in before] == [["B", "a", "c", "d"]] * 2

    stack.restart("ranking")
    after = Replica(fresh.project, stack.addresses("ranking")[0]).collection(books.id)
    assert (after.batch(searches), fresh.used_units()) == (before, 1)


def test_search_outlives_ingest_but_a_revoked_key_does_not_come_back(replicas, stack, account):
    books = replicas[0].new_collection(FIELDS, objects={"a": item(v=[1, 0])})
    made = ok(account.post("/keys", {"scope": "search"}), 201)
    revoked = Replica(books.api.project, stack.addresses("ranking")[0])
    revoked.key = made["api_key"]
    assert ids(revoked.collection(books.id).search(ALL)) == ids(books.search(ALL)) == ["a"]
    assert account.delete(f"/keys/{made['id']}").status_code == 204
    time.sleep(5)  # The contract's limit, here and below.

    with stack.down("ingest"):
        time.sleep(5)
        assert ids(books.search(ALL)) == ["a"]
        with refused("UNAVAILABLE"):
            revoked.collection(books.id).search(ALL)
