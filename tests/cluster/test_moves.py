"""Moving a collection there and back."""

import json
import threading

import pytest

from rankloop.cli import main
from rankloop.errors import MoveFailed
from support.ranking_api import by_meaning, by_text, by_vector, embedded, ids, item, refused, scores
from support.searching import add_in_batches, new_shop, random_objects, repeating, some_searches
from support.stacks import eventually


@pytest.fixture
def move(api, monkeypatch, capsys):
    """Runs the command, and gives what it printed."""
    monkeypatch.setenv("RANKLOOP_URL", api.url)
    monkeypatch.setenv("RANKLOOP_API_KEY", api.key)

    def run(collection, *options):
        status = main(["move", collection.id, "--project", api.project.slug, "--json", *options])
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return json.loads(printed.out)

    return run


def test_a_live_collection_moves_there_and_back_and_no_search_fails_or_misses_a_write(api, move):
    shop = new_shop(api, 1000)
    searches = some_searches(3)[::2]
    before = [scores(shop.search(search)) for search in searches]

    def search(turn):
        assert scores(shop.search(searches[turn % 3])) == before[turn % 3]

    def write(turn):
        shop.add(f"w{turn}", {"title": "fresh"})
        if turn:
            shop.delete(f"w{turn - 1}")
        assert ids(shop.search(by_text("fresh"))) == [f"w{turn}"]

    with repeating(search, write) as turns:
        for options in (["opensearch"], ["opensearch", "--rebuild"], ["memory"]):
            moved = move(shop, "--to", *options)
            assert (moved["engine"], moved["recall"]) == (options[0], 1)
            assert moved["searches"] >= 32 and moved["objects"] >= 1000
            so_far = min(turns)
            eventually(lambda so_far=so_far: min(turns) > so_far + 1)


def test_text_scores_are_the_same_after_a_move(api, engine_of):
    shop = new_shop(api, 500)
    shop.delete_all([f"d{n:05}" for n in range(0, 500, 3)])
    before = [scores(shop.search(search)) for search in some_searches(5)]
    engine_of(shop).move("opensearch")
    for search, expected in zip(some_searches(5), before, strict=True):
        assert scores(shop.search(search)) == pytest.approx(expected, rel=1e-6)


def test_a_collection_that_is_too_large_names_the_command_which_then_serves_it(
    api, move, engine_of, relayed
):
    shop, pids = new_shop(api, 1200, dimensions=1024), relayed.pids("ranking")
    [search, _] = some_searches(1, dimensions=1024)
    with refused("FAILED_PRECONDITION") as caught:
        shop.search(search)
    assert f"`rankloop move {shop.id} --to opensearch`" in caught.message
    assert move(shop, "--to", "opensearch")["vectors"] == "exact script"
    found = ids(shop.search(search))
    assert len(found) == 20 and shop.count() == 1200

    with pytest.raises(MoveFailed, match="too large for the memory"):
        engine_of(shop).move("memory")
    assert ids(shop.search(search)) == found and relayed.pids("ranking") == pids


def test_a_move_whose_replica_is_killed_midway_goes_on_from_there(api, engine_of, relayed, relay):
    shop = api.new_collection({"title": "string"})
    add_in_batches(shop, {f"d{n:04}": item({"title": "oak"}) for n in range(5100)})
    reached, killed, written = threading.Event(), threading.Event(), []

    def stall_the_second_page(exchange):
        if exchange.is_to("_bulk"):
            written.append(first := next(iter(exchange.lines[0].values()))["_id"])
            if first == "d5000" and not reached.is_set():
                reached.set()
                killed.wait(60)
                return 503, {}
        return exchange.forward()

    with relay.answering(stall_the_second_page):
        engine_of(shop).start("opensearch")
        assert reached.wait(60)
        shop.delete("d0000")
        shop.add("a", {"title": "oak"})
        relayed.restart("ranking")
        killed.set()
        with relayed.database("ranking") as db:
            db.execute("UPDATE moves SET due = now()")  # Its lease would take 15 s to end.
        assert engine_of(shop).move("opensearch").engine == "opensearch"
    assert shop.count() == 5100 and ids(shop.search(by_text("oak", top_k=2))) == ["a", "d0001"]
    assert written.count("d5000") == 2 and written.count("d0000") == 2  # The copy, the deletion.


def test_a_move_whose_new_index_is_deleted_starts_again(api, engine_of, relayed, relay, cluster):
    shop, deleted = new_shop(api, 10), []

    def delete_the_first(exchange):
        if exchange.is_to("_bulk") and not deleted:
            name = exchange.path.split("/")[1].removesuffix("-writes")
            deleted.append(cluster.request("DELETE", f"/{name}"))
        return exchange.forward()

    with relay.answering(delete_the_first):
        engine_of(shop).start("opensearch")
        eventually(lambda: engine_of(shop).get().move.problem)
        with relayed.database("ranking") as db:
            db.execute("UPDATE moves SET due = now()")
        assert engine_of(shop).move("opensearch").engine == "opensearch"
    assert shop.count() == 10


def test_a_collection_moves_whatever_its_texts_names_and_models(api, engine_of, relay):
    text = "".join(chr(0x4E00 + n) for n in range(1200))
    objects = {f"d{n}": item({"$or": n, "title": text}) for n in range(4)}
    api.load_models()
    fields, vectors = {"$or": "number", "title": "string"}, {"e": embedded("{title}")}
    shop = api.new_collection(fields, vectors, objects)
    with relay.answering(Plugin(reach=slice)):
        assert engine_of(shop).move("opensearch").move.recall == 1
        assert len(ids(shop.search(by_meaning("a text", "e")))) == 4


def test_a_rebuild_can_be_cancelled(api, move, engine_of, index_of, relay):
    shop = new_shop(api, 10)
    move(shop, "--to", "opensearch")
    name = index_of(shop)
    with relay.answering(
        lambda exchange: (503, {}) if exchange.is_to("_bulk") else exchange.forward()
    ):
        engine_of(shop).start("opensearch", rebuild=True)
        assert move(shop, "--cancel")["engine"] == "opensearch"
    assert engine_of(shop).get().move.stage == "cancelled" and index_of(shop) == name


def test_a_move_can_be_cancelled_and_its_index_is_dropped(api, engine_of, relayed, relay, cluster):
    shop, reached, cancelled = new_shop(api, 10), threading.Event(), threading.Event()
    names = []

    def stall(exchange):
        if exchange.is_to("_bulk"):
            names.append(exchange.path.split("/")[1].removesuffix("-writes"))
            reached.set()
            cancelled.wait(60)
        return exchange.forward()

    with relay.answering(stall):
        engine_of(shop).start("opensearch")
        assert reached.wait(60)
        now = engine_of(shop).move("memory")
        cancelled.set()
    assert (now.engine, now.move.stage) == ("memory", "cancelled")
    with relayed.database("ranking") as db:
        db.execute("UPDATE cluster_indexes SET due = now()")
    eventually(lambda: "error" in cluster.request("GET", f"/{names[0]}"))
    assert engine_of(shop).get().engine == "memory"


def test_a_deleted_collections_index_is_dropped(api, engine_of, index_of, cluster):
    shop = new_shop(api, 3)
    engine_of(shop).move("opensearch")
    name = index_of(shop)
    assert name in cluster.request("GET", f"/{name}")
    shop.drop(force=True)
    eventually(lambda: "error" in cluster.request("GET", f"/{name}"))


class Plugin:
    """Stands in for the k-NN plugin, which the test's cluster lacks. It keeps the graphs' vectors
    itself, and turns a `knn` query into the ids of the best `reach` of them, or of the worst."""

    def __init__(self, reach):
        self.reach, self.mappings, self.graphs, self.queries = reach, {}, {}, []

    def __call__(self, exchange):
        if exchange.is_to("_nodes"):
            return 200, {"nodes": {"only": {"plugins": [{"name": "opensearch-knn"}]}}}
        for line in exchange.lines:
            if "settings" in line:
                assert line["settings"]["index"].pop("knn") is True
            for name, field in list(line.get("properties", {}).items()):
                assert not set(name) & set('\\/*?"<>|, ')
                if field["type"] == "knn_vector":
                    self.mappings[name] = line["properties"].pop(name)
            for name in line.keys() & self.mappings.keys():
                assert len(line[name]) == self.mappings[name]["dimension"]
                self.graphs.setdefault(name, {})[line["id"]] = line.pop(name)
        exchange.lines = [self._without_knn(line) for line in exchange.lines]
        return exchange.forward()

    def _without_knn(self, node):
        if isinstance(node, list):
            return [self._without_knn(each) for each in node]
        if not isinstance(node, dict):
            return node
        if "knn" not in node:
            return {key: self._without_knn(value) for key, value in node.items()}
        [(name, query)] = node["knn"].items()
        self.queries.append(query)
        assert name in self.mappings and 1 <= query["k"] <= 10_000
        assert query.keys() <= {"vector", "k", "filter", "method_parameters"}
        graph = self.graphs.get(name, {})
        order = sorted(graph, key=lambda id: -sum(map(float.__mul__, query["vector"], graph[id])))
        near = {"ids": {"values": order[self.reach(query["k"])]}}
        return {"bool": {"filter": [near, query.get("filter", {"match_all": {}})]}}


def test_with_the_plugin_an_indexed_field_uses_its_graphs_and_scores_stay_exact(
    api, engine_of, relay
):
    shop, plugin = new_shop(api, 600), Plugin(reach=slice)
    shop.add("unit", {"group": 9}, v=[1] + [0] * 7)
    options = [{}, {"distance_metric": "COSINE_DISTANCE"}, {"filter": {"group": {"$eq": 9}}}]
    searches = [by_vector([1] + [0] * 7, **each) for each in options]
    before = [scores(shop.search(search)) for search in searches]
    with relay.answering(plugin):
        assert engine_of(shop).move("opensearch").knn
        plugin.queries.clear()
        assert [scores(shop.search(search)) for search in searches] == before
        assert not plugin.queries
        shop.add_index()
        assert [scores(shop.search(search)) for search in searches] == before
    assert len(plugin.queries) == 5
    assert "unit" in plugin.graphs["direction_v"].keys() - plugin.graphs["scaled_v"].keys()


def test_a_move_stops_if_recall_is_too_low(api, engine_of, relay):
    shop = api.new_collection({"title": "string", "group": "integer"})
    add_in_batches(shop, random_objects(600, dimensions=2))
    with relay.answering(Plugin(reach=lambda k: slice(20, k))), pytest.raises(MoveFailed) as failed:
        engine_of(shop).move("opensearch")
    now = engine_of(shop).get()
    assert now.engine == "memory" and 0.3 < now.move.recall < 0.95
    assert f"was {now.move.recall:.3f}, under 0.95" in str(failed.value)
