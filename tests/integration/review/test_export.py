"""Each export format, and how a client can check that it has all of it."""

import csv
import io
import json
from zipfile import ZipFile

import grpc
import pytest

from rankloop.review.v1.export_pb2 import ExportPairsRequest
from rankloop.review.v1.export_pb2_grpc import ExportServiceStub
from rankloop_api import MODEL, assert_json, event, ok
from rankloop_common.serving import MAX_DOWNLOADS

PAIRS = [("q", "a", "x"), ("lone", "a", None), ("q", "b", None), ("q", "a", "y")]
AWKWARD = [
    *("=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1", "'=1", "''-1", "'tis", "anchor"),
    *('say "a", or; b', "one\r\ntwo\rthree\n", "nul\0", "line\u2028end\x85", "\ufeffmark", " 007 "),
]


def add(ds, pairs):
    rows = [dict(zip(("anchor", "positive", "negative"), pair, strict=True)) for pair in pairs]
    assert ok(ds.post("/training-pairs/import-rows", {"rows": rows}))["created"] == len(pairs)
    return ds


@pytest.fixture(scope="module")
def filled(new_dataset):
    return add(new_dataset(), PAIRS)


def download(ds, format):
    response = ds.get("/training-export", format=format)
    assert int(response.headers["X-Total-Bytes"]) == len(response.content)
    assert response.headers["Content-Disposition"].startswith('attachment; filename="pairs')
    return response.content, int(response.headers["X-Total-Count"])


def read_beir(ds):
    """The judgements of each split, as (query, text, score)."""
    content, count = download(ds, "beir")
    archive = ZipFile(io.BytesIO(content))
    texts = {}
    for name in ("corpus", "queries"):
        lines = [*map(json.loads, archive.read(f"{name}.jsonl").splitlines())]
        texts[name] = {line["_id"]: line["text"] for line in lines}
        assert len(texts[name]) == len(lines)
    splits = {}
    for split in ("train", "test"):
        lines = archive.read(f"qrels/{split}.tsv").decode().splitlines()
        header, *rows = (line.split("\t") for line in lines)
        assert header == ["query-id", "corpus-id", "score"]
        splits[split] = [(texts["queries"][q], texts["corpus"][t], int(n)) for q, t, n in rows]
    assert archive.read("test.qrels").decode() == "".join(f"{q} 0 {t} {n}\n" for q, t, n in rows)
    assert len(splits["train"] + splits["test"]) == count
    return splits


@pytest.mark.parametrize("format", ["jsonl", "csv", "flagembedding", "swift", "beir"])
def test_an_empty_dataset_has_no_records(ds, format):
    assert download(ds, format)[1] == 0


def test_only_selects_pairs_or_triplets_with_the_columns_in_order(filled):
    for only, keys in [("pairs", "anchor positive"), ("triplets", "anchor positive negative")]:
        lines = filled.lines("/training-export", only=only)
        assert [" ".join(line) for line in lines] == [keys, keys]


def test_flagembedding_has_a_line_a_query_and_no_empty_neg(filled):
    lines = filled.lines("/training-export", format="flagembedding")
    assert lines == [{"query": "q", "pos": ["a", "b"], "neg": ["x", "y"]}]
    assert filled.get("/training-export", format="flagembedding").headers["X-Omitted-Count"] == "1"


def test_swift_has_messages(filled):
    def said(text):
        return [{"role": "user", "content": text}]

    assert filled.lines("/training-export", format="swift") == [
        {
            "messages": said(anchor),
            "positive_messages": [said(positive)],
            "negative_messages": [said(negative)] if negative else [],
        }
        for anchor, positive, negative in PAIRS
    ]


def test_beir_judges_each_text_once_and_fills_both_splits(filled):
    assert sorted(map(sorted, read_beir(filled).values())) == [
        [("lone", "a", 1)],
        [("q", "a", 1), ("q", "b", 1), ("q", "x", 0), ("q", "y", 0)],
    ]


def test_beir_tests_on_a_fifth_of_the_queries_and_keeps_them_as_the_dataset_grows(ds):
    def queries(numbers):
        add(ds, [(f"query {n}", f"text {n}", "other") for n in numbers])
        return [{row[0] for row in rows} for rows in read_beir(ds).values()]

    train, test = queries(range(300))
    later_train, later_test = queries(range(300, 1200))
    assert later_train.isdisjoint(later_test)
    assert 200 < len(later_test) < 280
    assert train < later_train
    assert test < later_test


def test_csv_cells_stay_text_and_come_back_unchanged(ds, new_dataset):
    add(ds, [(text, text, text + "!" if n % 2 else None) for n, text in enumerate(AWKWARD)])
    content, count = download(ds, "csv")
    header, *rows = csv.reader(io.StringIO(content.decode(), newline=""))
    assert (header, len(rows)) == (["anchor", "positive", "negative"], count)
    assert not any(cell.lstrip().startswith((*"=+-@",)) for row in rows for cell in row)
    copy = new_dataset()
    ok(copy.request("POST", "/training-pairs/import", data=content))
    assert copy.lines("/training-export") == ds.lines("/training-export")


def test_no_reader_finds_more_lines_than_records(ds):
    add(ds, [(text, text, None) for text in AWKWARD])
    content, count = download(ds, "jsonl")
    assert [json.loads(line)["anchor"] for line in content.decode().splitlines()] == AWKWARD
    assert count == len(AWKWARD)


def test_an_export_of_many_messages_arrives_whole(ds):
    pairs = [(f"q{n}", "é" * 16_000, None) for n in range(50)]
    assert len(add(ds, pairs).lines("/training-export")) == 50


def test_an_exported_event_is_what_its_route_prints(ds):
    scores = [0, 1.0, -2.5, 1e-7, 1e14, 1e15, 1234567890123456, 1e300]
    results = [
        {"rank": rank, "text": "t" * rank, "metadata": {"score": score, "title": ""}}
        for rank, score in enumerate(scores, 1)
    ]
    metadata = {"occurred_at": ds.add_event("plain")["received_at"].replace("Z", ".25Z")}
    ok(ds.report(event("rich", model=MODEL, results=results, metadata=metadata)), 201)
    [pair_id] = ok(ds.promote("rich", positive_text="written"))["example_ids"]
    ok(ds.delete(f"/training-pairs/{pair_id}"), 204)
    assert_json(ds.lines("/retrieval-export"), [ds.detail("plain"), ds.detail("rich")])


def test_one_projects_paused_downloads_leave_room_for_the_others(stack, owner):
    busy, other = (owner.new_project().new_dataset() for _ in range(2))
    add(busy, [(f"q{n}", "\1" * 32_000, None) for n in range(20)])
    # Without the probe, the client takes in little more than it is asked to read.
    with grpc.insecure_channel(stack.addresses("review")[0], [("grpc.http2.bdp_probe", 0)]) as to:

        def start(ds):
            key = [("authorization", f"Bearer {owner.key}")]
            request = ExportPairsRequest(dataset=ds.name)
            pieces = ExportServiceStub(to).ExportPairs(request, metadata=key)
            next(pieces)
            return pieces

        paused = [start(busy) for _ in range(MAX_DOWNLOADS // 2)]
        with pytest.raises(grpc.RpcError) as refusal:
            start(busy)
        assert refusal.value.code() == grpc.StatusCode.UNAVAILABLE
        assert list(start(other)) == []
        assert all(map(list, paused)) and list(start(busy))
