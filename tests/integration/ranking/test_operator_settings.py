"""A stack whose operator has set remote models, an allowance, a time budget and a memory budget."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import openai
import pytest
from google.cloud import vectorsearch_v1
from google.rpc import code_pb2

from rankloop import Client, indexing
from rankloop_api import Account, ok, parse_time
from rankloop_common.base_models import ENGLISH_EMBEDDER
from support.ranking_api import (
    ONCE,
    Api,
    assert_scores,
    by_meaning,
    by_vector,
    data_of,
    dense,
    embedded,
    ids,
    invalid,
    item,
    new_texts,
    refused,
    reranker,
    scores,
    warnings,
)

SEARCH = by_vector([1, 0], top_k=1000)
FALLBACK = (
    "Reranking is temporarily unavailable. "
    "Returning fused (RRF) results without semantic reranking."
)


class StandIn(BaseHTTPRequestHandler):
    """A reranker in TEI's style that does as the query says, and else prefers long texts. On
    `/embed/N` it is an embedder whose every vector is the Nth axis, and which can be held."""

    hanging, release = threading.Semaphore(0), threading.Event()
    held, let_go = threading.Semaphore(0), threading.Event()

    def do_POST(self):
        sent = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.path.startswith("/embed"):
            if "hold" in sent["inputs"]:
                self.held.release()
                self.let_go.wait(60)
            axis = [float(n == int(self.path[-1])) for n in range(2)]
            return self.answer(200, [axis for _ in sent["inputs"]])
        query = sent["query"]
        if query == "hang":
            self.hanging.release()
            return self.release.wait(60)
        if query == "nonsense":
            return self.answer(200, [{"index": 7, "score": "high"}])
        ranks = [{"index": n, "score": len(text) / 10} for n, text in enumerate(sent["texts"])]
        return self.answer(int(query) if query.isdigit() else 200, ranks)

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def own_stack(new_module_stack):
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"

        def tei(path):
            return {"api": "tei", "url": url + path, "model": path, "concurrency": 32}

        yield new_module_stack(
            RANKLOOP_RERANKERS=json.dumps({"remote": tei("/rerank"), "broken": "/no/such/folder"}),
            RANKLOOP_EMBEDDERS=json.dumps({f"axis/{n}": tei(f"/embed/{n}") for n in range(2)}),
            RANKLOOP_RERANK_SECONDS="3",
            RANKLOOP_THREADS="24",
            RANKLOOP_FREE_UNITS="3",
            RANKLOOP_PRICE_PER_1000_UNITS="500",
            RANKLOOP_INDEX_MEMORY_MB="24",
        )
        StandIn.release.set()
        server.shutdown()


@pytest.fixture
def own(own_stack):
    return Api(Account.operator_of(own_stack).new_project())


@pytest.fixture
def texts(own):
    return new_texts(own, ["a", "bb", "ccc", "dddd"])


def remote(query, top_n=3, model="remote"):
    return reranker(query, model=model, top_n=top_n)


@pytest.mark.parametrize(
    "ranker, code, cause",
    [
        (remote("429"), code_pb2.RESOURCE_EXHAUSTED, "429"),
        (remote("503"), code_pb2.UNAVAILABLE, "503"),
        (remote("499"), code_pb2.CANCELLED, "499"),
        (remote("401"), code_pb2.FAILED_PRECONDITION, "401"),
        (remote("any", model="broken"), code_pb2.FAILED_PRECONDITION, "can't be loaded"),
        (remote("500"), code_pb2.UNAVAILABLE, FALLBACK),
        (remote("nonsense"), code_pb2.UNAVAILABLE, FALLBACK),
        (remote("hang"), code_pb2.DEADLINE_EXCEEDED, ""),
    ],
    ids=["429", "503", "499", "401", "unloadable", "500", "nonsense", "hang"],
)
def test_a_failed_reranking_gives_the_fused_list_and_a_warning_for_free(texts, ranker, code, cause):
    found = texts.fuse([SEARCH], rerank=ranker, signals=True)
    assert_scores(found, scores(texts.fuse([SEARCH], top_k=3)))
    [warning] = warnings(found)
    assert (warning.code, cause in warning.message) == (code, True)
    assert "vertex_ranker_result" not in found.results[0].search_result_metadata
    assert texts.api.used_units() == 0


def test_v1_gets_the_fallback_and_the_models_alone_get_an_error(own, texts):
    stable = Api(own.project, "rest", vectorsearch_v1).collection(texts.id)
    assert ids(stable.fuse([SEARCH], rerank=remote("500"), top_k=2)) == ["d0000", "d0001"]
    with refused("UNAVAILABLE") as error:
        own.rank(["a"], "500", model="remote")
    assert "fused" not in error.message
    body = {"model": "remote", "query": "429", "documents": ["a"]}
    reply = own.raw.post(f"/api/{own.project.name}/cohere/v2/rerank", body)
    assert (reply.status_code, list(reply.json())) == (429, ["message"])


def test_calls_that_wait_for_a_reranker_leave_threads_for_plain_searches(texts):
    StandIn.hanging = threading.Semaphore(0)
    with ThreadPoolExecutor(12) as pool:
        waiting = [pool.submit(texts.fuse, [SEARCH], rerank=remote("hang")) for _ in range(12)]
        assert all(StandIn.hanging.acquire(timeout=30) for _ in waiting)
        [warning] = warnings(texts.fuse([SEARCH], rerank=remote("fine")))
        assert warning.code == code_pb2.RESOURCE_EXHAUSTED
        assert len(texts.search(SEARCH).results) == 4
    assert ids(texts.fuse([SEARCH], rerank=remote("fine"))) == ["d0002", "d0001", "d0000"]


def test_an_object_that_changes_during_a_search_shows_the_data_that_passed_the_filter(texts):
    StandIn.hanging = threading.Semaphore(0)
    wanted = {"data_fields": ["*"], "metadata_fields": ["*"]}
    search = by_vector([1, 0], filter={"text": {"$eq": "a"}}, output_fields=wanted)
    with ThreadPoolExecutor(1) as pool:
        searching = pool.submit(texts.fuse, [search], rerank=remote("hang"))
        assert StandIn.hanging.acquire(timeout=30)
        texts.update("d0000", {"text": "private"})
    [result] = searching.result().results
    assert data_of(result.data_object) == {"text": "a"}
    with refused("ABORTED"):
        texts.delete("d0000", result.data_object.etag)


def test_units_pass_the_allowance_and_a_new_period_starts_after_30_days(own, own_stack):
    def usage(*names):
        return [own.settings()["usage"].get(name) for name in names]

    own.rank([f"text {n}" for n in range(401)], model="remote")
    assert usage("free_units", "used_units", "overage_units", "overage_cost") == [3, 5, 2, 1]
    with own_stack.database("ranking") as db:
        db.execute("UPDATE periods SET start = start - interval '29 days 23 hours'")
        own.rank(["a"], model="remote")
        assert usage("used_units") == [6]
        db.execute("UPDATE periods SET start = start - interval '1 hour'")
    assert usage("used_units", "period_start") == [0, None]

    own.rank(["a"], model="remote")
    new, old = ok(own.project.get("/ranking-usage"))["periods"]
    assert new == own.settings()["usage"]
    assert (new["used_units"], old["used_units"], old["overage_cost"]) == (1, 6, 1.5)
    assert parse_time(old["period_end"]) <= parse_time(new["period_start"])


def test_a_collection_keeps_the_revision_of_the_projects_model_that_it_began_with(own, own_stack):
    def new_collection(model="tuned", size=2):
        field = {"e": embedded("{text}", model, size)}
        return own.new_collection({"text": "string"}, field, {"a": item({"text": "egg"})})

    def embed(path=f"/api/{own.project.name}/openai/v1"):
        return own.embeddings(path).create(model="tuned", input="egg").data[0].embedding

    ok(own.project.post("/models", {"slug": "tuned", "source": "axis/0"}), 201)
    old = new_collection()
    assert (old.describe().labels["served-model.e"], embed()) == ("tuned", [1, 0])
    ok(own.project.post("/models/tuned/revisions", {"source": "axis/1"}), 201)
    assert list(new_collection().get("a").vectors["e"].dense.values) == embed() == [0, 1]
    assert list(old.add("b", {"text": "hen"}).vectors["e"].dense.values) == [1, 0]
    assert_scores(old.search(by_meaning("egg", "e")), {"a": 1, "b": 1})
    with pytest.raises(openai.BadRequestError):
        embed("/api/openai/v1")

    ok(own.project.post("/models", {"slug": "hub", "source": ENGLISH_EMBEDDER}), 201)
    assert ids(new_collection("hub", 384).search(by_meaning("egg", "e"))) == ["a"]
    ok(own.project.post("/models", {"slug": "text-embedding-ours", "source": "axis/1"}), 201)
    assert list(new_collection("text-embedding-ours").get("a").vectors["e"].dense.values) == [0, 1]
    ok(own.project.post("/models", {"slug": "bare"}), 201)
    with invalid("model_id"):
        new_collection("bare")
    ok(own.project.post("/models", {"slug": "unlisted", "source": "/no/such/folder"}), 201)
    with refused("FAILED_PRECONDITION", naming=["allowed"]):
        new_collection("unlisted")


def test_a_new_embedded_field_reaches_every_object_before_its_operation_is_done(own):
    fields = {"e": embedded("{text}", "axis/0", 2)}
    objects = {f"d{n:03}": item({"text": "egg", "note": str(n)}) for n in range(300)}
    objects["d299"]["data"]["note"] = "hold"
    books = own.new_collection({"text": "string", "note": "string"}, fields, objects)
    etag = books.get("d299").etag
    with ThreadPoolExecutor(1) as pool:
        # It begins under the old schema, and ends when the backfill has passed its id.
        late = pool.submit(books.add, "a", {"text": "hold"})
        assert StandIn.held.acquire(timeout=30)
        fields["held"] = embedded("{note}", "axis/1", 2)
        request = {"collection": {"name": books.name, "vector_schema": fields}}
        operation = own.admin.update_collection(request, **ONCE)
        assert StandIn.held.acquire(timeout=30) and not operation.done()
        StandIn.let_go.set()
        late.result()
    assert "held" in operation.result(60).vector_schema
    assert len(books.search(by_meaning("any", "held", top_k=1000)).results) == 301
    assert books.get("d299").etag == etag


def heavy(api, megabytes):
    blob = {"text": "x" * 1_000_000}
    return api.new_collection(
        {"text": "string"}, objects={f"d{n:02}": item(blob, v=[1, 0]) for n in range(megabytes)}
    )


def test_collections_take_turns_in_memory_and_one_that_cannot_fit_says_so(own):
    first, second = heavy(own, 14), heavy(own, 14)
    for collection in (first, second, first):
        assert len(collection.search(SEARCH).results) == 14

    first.add_all({f"e{n}": item({"text": "x" * 1_000_000}) for n in range(12)})
    for _ in range(2):
        with refused("FAILED_PRECONDITION", naming=["rankloop_index_memory_mb"]):
            first.search(SEARCH)
    assert (first.count(), len(ids(first.query())), len(second.search(SEARCH).results)) == (
        26,
        26,
        14,
    )
    first.delete_all([f"e{n}" for n in range(12)])
    assert len(first.search(SEARCH).results) == 14


def test_the_largest_search_that_the_limits_allow_takes_bounded_memory(own, own_stack):
    books = own.new_collection({"text": "string", "n": "integer"}, {"v": dense(4096)})
    request = own.version.BatchCreateDataObjectsRequest.pb()(parent=books.name)
    for n in range(1000):
        data_object = request.requests.add(data_object_id=f"d{n}").data_object
        data_object.data.update({"text": f"{n} " + "long text " * 50, "n": n})
        data_object.vectors["v"].dense.values.extend([n % 7] * 4096 if n < 500 else [])
        if n >= 500:
            del data_object.vectors["v"]
    own.objects.batch_create_data_objects(
        own.version.BatchCreateDataObjectsRequest.wrap(request), **ONCE
    )
    wide = {"$or": [{"n": {"$ne": n}} for n in range(1024)]}
    by_words = {"search_text": "long text", "data_field_names": ["text"]}
    options = {
        "top_k": 1000,
        "filter": wide,
        "output_fields": {"data_fields": ["*"], "vector_fields": ["*"]},
    }
    searches = [by_vector([1] * 4096, **options), {"text_search": by_words | options}] * 16
    status = Path(f"/proc/{own_stack.pids('ranking')[0]}/status")

    def peak_megabytes():
        return int(re.search(r"VmHWM:\s+(\d+)", status.read_text())[1]) >> 10

    status.with_name("clear_refs").write_text("5")  # Resets the peak.
    before = peak_megabytes()
    ranker = reranker("fine", "{text}" * 200, "{text}" * 200, 1000, "remote")
    assert len(books.fuse(searches, rerank=ranker, signals=True, timeout=60).results) == 1000
    with invalid("ask for less"):
        books.batch(searches, timeout=60)
    assert peak_megabytes() - before < 500


def test_a_search_by_the_operators_embedder_can_be_reported(own_stack, tmp_path):
    (path := tmp_path / "a.csv").write_text("id,text\na,Tea\n")
    with Client(own_stack.url, own_stack.api_key, project="reported") as client:
        client.projects.create("reported")
        options = indexing.Options(model="axis/0", language="en")
        for _ in range(2):
            indexing.index(client, path, "docs", options, lambda *_: None)
        hits = client.search("docs", "tea", ranker=None, report=True)
        client.flush()
        assert client.events.get(hits.event_id).model == "axis-0"
