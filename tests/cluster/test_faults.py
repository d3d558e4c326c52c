"""What searches give when the cluster fails, refuses, or no longer matches the database."""

import pytest

from rankloop.errors import Unavailable
from support.ranking_api import by_text, by_vector, ids, item, refused
from support.stacks import eventually

ALL = by_vector([1, 0], top_k=100)
# A call tries again for as long as its deadline allows.
NO_ANSWER = ("UNAVAILABLE", "DEADLINE_EXCEEDED")


@pytest.fixture
def shop(api, engine_of):
    made = api.new_collection({"title": "string"}, objects={"kept": item(v=[1, 0])})
    engine_of(made).move("opensearch")
    return made


def changing_searches(change, times=1000):
    left = iter(range(times))

    def answer(exchange):
        status, body = exchange.forward()
        if (exchange.is_to("_search") or exchange.is_to("_msearch")) and next(
            left, None
        ) is not None:
            for part in body.get("responses", [body]):
                part["hits"]["hits"] = []
                change(part)
        return status, body

    return answer


def refusing_writes(id, status, kind, times=1000):
    """The cluster refuses one item of each bulk write, and takes the others."""
    left = iter(range(times))

    def answer(exchange):
        documents = [at for at, line in enumerate(exchange.lines) if line.get("id") == id]
        if not documents or next(left, None) is None:
            return exchange.forward()
        del exchange.lines[documents[0] - 1 : documents[0] + 1]
        items = exchange.forward()[1]["items"] if exchange.lines else []
        error = {"type": kind, "reason": "It says a secret."}
        refusal = {"index": {"_id": id, "status": status, "error": error}}
        return 200, {"errors": True, "items": [*items, refusal]}

    return answer


def lose_a_shard(part):
    part["_shards"]["successful"] -= 1


def test_a_search_that_lost_a_shard_or_timed_out_is_an_error_and_never_a_shorter_list(shop, relay):
    with relay.answering(changing_searches(lose_a_shard, times=2)):
        assert ids(shop.search(ALL)) == ["kept"]
    for search in (ALL, by_text("oak")):
        with relay.answering(changing_searches(lose_a_shard)), refused(*NO_ANSWER):
            shop.batch([search], timeout=1)
        timed_out = changing_searches(lambda part: part.update(timed_out=True))
        with relay.answering(timed_out), refused("DEADLINE_EXCEEDED"):
            shop.search(search)


def test_an_item_that_a_busy_cluster_refuses_is_written_again(shop, relay):
    with relay.answering(refusing_writes("b", 429, "rejected_execution_exception", times=3)):
        shop.add_all({"a": item(v=[3, 0]), "b": item(v=[2, 0])})
        assert ids(shop.search(ALL)) == ["a", "b", "kept"]


def test_an_item_that_is_refused_for_good_fails_searches_until_it_is_deleted(shop, relay, relayed):
    with relay.answering(refusing_writes("b", 400, "mapper_parsing_exception")):
        shop.add_all({"a": item(v=[3, 0]), "b": item(v=[2, 0])})
        with refused("FAILED_PRECONDITION", naming=["'b' (mapper_parsing_exception)"]) as caught:
            shop.search(ALL)
        shop.delete("b")
        assert ids(shop.search(ALL)) == ["a", "kept"]
    assert "a secret" not in caught.message + relayed.log()


def down(exchange):
    return 503, {}


def test_writes_go_on_while_the_cluster_is_down_and_are_found_afterwards(shop, relay, relayed):
    with relay.answering(down):
        shop.delete("kept")
        shop.add("new", v=[1, 0])
        with refused(*NO_ANSWER):
            shop.batch([ALL], timeout=1)
        assert ids(shop.query()) == ["new"]
    assert ids(shop.search(ALL)) == ["new"]
    assert "hunter2" not in relayed.log()


def test_the_log_keeps_what_an_index_has_yet_to_take(shop, relay, relayed):
    with relay.answering(down), relayed.database("ranking") as db:
        shop.delete("kept")
        db.execute("UPDATE collections SET version = version + 300000 WHERE id = %s", [shop.id])
        shop.add("new", v=[1, 0])
        log = "SELECT ids FROM changes JOIN collections ON uid = collection_uid WHERE id = %s"
        assert db.execute(f"{log} ORDER BY changes.version", [shop.id]).fetchall() == [
            (["kept"],),
            (["kept"],),
            (["new"],),
        ]
        shop.drop(force=True)


def test_a_collection_can_return_to_memory_without_its_cluster(api, shop, relay, engine_of):
    with relay.answering(down):
        shop.add("new", v=[2, 0])
        engine_of(shop).move("memory")
        assert ids(shop.search(ALL)) == ["new", "kept"]
        with pytest.raises(Unavailable, match="OpenSearch"):
            engine_of(shop).start("opensearch")


def assert_rebuilt(shop, engine, expected):
    with refused("UNAVAILABLE", naming=["being rebuilt"]):
        shop.search(ALL)
    eventually(lambda: not engine.get().lost)
    assert ids(shop.search(ALL)) == expected


def test_an_index_that_is_deleted_is_rebuilt(shop, engine_of, index_of, cluster):
    cluster.request("DELETE", f"/{index_of(shop)}")
    assert_rebuilt(shop, engine_of(shop), ["kept"])


def test_an_index_that_is_put_back_to_the_middle_of_a_write_is_rebuilt(
    shop, engine_of, index_of, relay
):
    shop.delete("kept")
    assert ids(shop.search(ALL)) == []
    name = index_of(shop)

    def as_before_the_write(exchange):
        status, body = exchange.forward()
        if exchange.is_to("_mget") and exchange.is_to(f"{name}-writes"):
            body["docs"][1]["_version"] -= 1
        return status, body

    with relay.answering(as_before_the_write):
        assert_rebuilt(shop, engine_of(shop), [])


def test_an_index_that_is_ahead_of_a_restored_database_is_rebuilt(shop, engine_of, relayed):
    with relayed.database("ranking") as db:
        head = "SELECT version, stamp, uid FROM collections WHERE id = %s"
        version, _, uid = before = db.execute(head, [shop.id]).fetchone()
        shop.add("lost", v=[2, 0])
        assert ids(shop.search(ALL)) == ["lost", "kept"]
        with db.transaction():
            for table, key in (("collections", "uid"), ("cluster_indexes", "collection_uid")):
                db.execute(f"UPDATE {table} SET version = %s, stamp = %s WHERE {key} = %s", before)
            own = "collection_uid = %s"
            db.execute(f"DELETE FROM changes WHERE {own} AND version > %s", [uid, version])
            db.execute(f"DELETE FROM objects WHERE {own} AND id = 'lost'", [uid])
    assert_rebuilt(shop, engine_of(shop), ["kept"])
