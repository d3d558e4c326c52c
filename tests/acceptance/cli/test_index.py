import datetime
import decimal
import io
import json
import tracemalloc
from itertools import islice

import numpy
import pyarrow
import pyarrow.parquet
import pytest

from rankloop.indexing import writing

PRODUCTS = [
    {"id": "007", "title": "Café grinder", "text": "Grinds beans, finely", "price": 12.5},
    {"id": "8", "title": 'Monitor 27"', "text": "A wide screen for work", "price": 200},
]
CSV = (
    'id,title,text,price\n007,Café grinder,"Grinds beans, finely",12.5\n'
    '8,"Monitor 27""",A wide screen for work,200\n'
)
SEMICOLONS = (
    "ID;Title;TEXT;Price\n007;Café grinder;Grinds beans, finely;12,5\n"
    '8;"Monitor 27""";A wide screen for work;200\n'
)


def parquet(records):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), file := io.BytesIO())
    return file.getvalue()


def stored(client, name="docs"):
    return dict(client.collection(name).objects())


def counts(summary):
    names = ("created", "updated", "unchanged", "deleted", "not_in_input")
    return {name: summary[name] for name in names if summary[name]}


def test_every_way_of_saving_a_file_gives_the_same_collection(cli, client):
    files = {
        "clean.csv": CSV,
        "excel.CSV": "\ufeff" + SEMICOLONS.replace("\n", "\r\n"),
        "titled.csv": "Products in March\n\n" + CSV.replace("\n8", "\n,,,\n\n8") + "\n\n",
        "padded.csv": "Products;;;\n" + SEMICOLONS,
        "captioned.csv": "Products, March, all shops, final\n" + CSV,
        "joined.csv": CSV + CSV,
        "tabs.tsv": SEMICOLONS.replace(";", "\t"),
        "lines.jsonl": PRODUCTS,
        "windows.jsonl": "\ufeff" + "\r\n\r\n".join(map(json.dumps, PRODUCTS)),
        "nan.jsonl": [{**each, "rating": float("nan")} for each in PRODUCTS],
        "array.json": "\ufeff" + json.dumps(PRODUCTS, indent=2),
        "wrapped.json": json.dumps({"count": 2, "tags": ["a"], "items": PRODUCTS}),
        "by-id.json": json.dumps({each["id"]: each for each in PRODUCTS}),
        "lines.json": PRODUCTS,
        "table.parquet": parquet(PRODUCTS),
        "beir/corpus.jsonl": PRODUCTS,
    }
    for number, (name, content) in enumerate(files.items()):
        path = cli.file(name, content)
        summary = cli.index(path.parent if "/" in name else path, name=f"c{number}")
        assert summary["text_fields"] == ["title", "text"], name
        assert stored(client, f"c{number}") == {each["id"]: each for each in PRODUCTS}, name


def test_a_new_collection_is_ready_for_hybrid_search(cli, client):
    text = "The kettle boils water in two minutes and then switches itself off."
    cli.json("index", cli.file("a.jsonl", [{"id": 1, "text": text}]), "--collection", "docs")
    made = client.collection("docs").call("GET")
    assert (made["labels"]["language"], made["labels"]["text-match"]) == ("en", "any")
    [index] = client.collection("docs").call("GET", "/indexes")["indexes"]
    assert index["indexField"] == "embedding"


def test_a_second_run_writes_only_what_changed(cli, client):
    records = [{"id": name, "text": f"All about {name}", "size": 1.0} for name in "abc"]
    assert counts(cli.index(cli.file("a.jsonl", records))) == {"created": 3}
    etag = client.collection("docs").call("GET", "/dataObjects/a")["etag"]
    records[1:] = [{"id": "b", "text": "Volcanoes"}, {"id": "d", "text": "New", "colour": "red"}]
    path = cli.file("a.jsonl", records)
    assert counts(cli.index(path)) == {
        "created": 1,
        "updated": 1,
        "unchanged": 1,
        "not_in_input": 1,
    }
    assert counts(cli.index(path, "--prune")) == {"unchanged": 3, "deleted": 1}
    assert stored(client) == {each["id"]: each for each in records}
    assert client.collection("docs").call("GET", "/dataObjects/a")["etag"] == etag
    assert client.search("docs", "lava and ash", ranker=None)[0].id == "b"
    assert [hit.id for hit in client.search("docs", "x", filter={"colour": {"$eq": "red"}})] == [
        "d"
    ]


def test_a_later_run_keeps_the_id_field_and_refuses_other_settings(cli):
    path = cli.file("a.csv", "Part No.,id,Long name\nA/1,1,A small brass hinge\n")
    cli.index(path, "--id-field", "Part No.", "--text-fields", "long name")
    assert counts(cli.index(path, "--prune")) == {"unchanged": 1}
    assert "made with en" in cli.fails("index", path, "--collection", "docs", "--language", "pt")


def test_records_without_ids_go_by_their_content(cli):
    cli.index(cli.file("a.csv", "question,answer\nWhy,Because\nHow,Slowly\n"))
    again = cli.index(cli.file("a.csv", "question,answer\nHow,Slowly\nWhen,Soon\n"), "--prune")
    assert counts(again) == {"created": 1, "unchanged": 1, "deleted": 1}


def test_a_field_that_only_looks_like_an_id_can_be_turned_down(cli):
    path = cli.file("a.csv", "product_id,text\n1,Boils very fast\n1,Far too loud\n")
    assert "--id-field ''" in cli.fails("index", path, "--collection", "docs")
    assert counts(cli.index(path, "--id-field", "")) == {"created": 2}
    assert counts(cli.index(path, "--prune")) == {"unchanged": 2}


def test_a_new_column_of_text_is_said_not_to_be_searched(cli):
    cli.index(cli.file("a.csv", "id,title\n1,Kettle\n"))
    path = cli.file("a.csv", "id,title,story\n1,Kettle,It boils water fast\n")
    assert "`story` is stored but not" in cli.run("index", path, "--collection", "docs").err


def test_a_bad_file_is_named_with_its_place_and_changes_nothing(cli, client):
    cli.index(cli.file("good.jsonl", PRODUCTS))
    before, good = stored(client), {"id": "new", "text": "Fine"}
    files = {
        "empty.jsonl": ("", "no records"),
        "header.csv": ("id,title,text\n", "no records"),
        "headless.tsv": ("1\tA kettle\n2\tA lamp\n", "no header"),
        "empty.json": ("[]", "no records"),
        "cut.jsonl": (json.dumps(good) + '\n{"id": "b", "te', "line 2"),
        "cut.json": (json.dumps([good, good])[:-9], "after record 1"),
        "cut.csv": ("id,title,text\nnew,A,B\n8,Moni", "line 3"),
        "cut.parquet": (parquet(PRODUCTS)[:-20], "Parquet"),
        "quote.csv": ('id,text\nnew,"open\n8,swallowed\n', "line 2"),
        "latin.csv": ("id,text\nnew,café\n".encode("cp1252"), "Line 2"),
        "twice.jsonl": ([good, {"id": "new", "text": "Other"}], "line 2: The id 'new' is a dup"),
        "no-id.jsonl": ([good, {"text": "Whose?"}], "line 2: The id, `id`, is missing"),
        "no-ids.jsonl": ([{"text": "Whose?"}], "--id-field"),
        "fraction.jsonl": ([good, {"id": 1.1, "text": "t"}], "line 2: The id"),
        "no-text.jsonl": ([{"id": "new", "other": "A b c"}], "title, text"),
        "retyped.jsonl": ([good, {"id": "b", "price": "free"}], "line 2: `price`"),
        "infinite.jsonl": ('{"id": "a", "text": "t", "price": Infinity}', "as null"),
        "huge.jsonl": ([good, {"id": "b", "text": "x" * 2**20}], "line 2"),
        "book.xlsx": (b"PK", "as CSV"),
        "other-ids.csv": ("sku,text\nk1,Fine\n", "came from `id`"),
        "data/README.md": ("# About the data", "no documents"),
        "folder/photo.png": (b"", "no Markdown"),
    }
    for name, (content, cause) in files.items():
        path = cli.file(name, content)
        path = path.parent if "/" in name else path
        assert cause in cli.fails("index", path, "--collection", "docs", "--prune"), name
    assert stored(client) == before


def test_parquets_types_become_jsons(cli, client):
    record = {
        "id": 2**62 + 1,
        "text": "A lamp for reading",
        "rating": float("nan"),
        "price": decimal.Decimal("9.90"),
        "day": datetime.date(2024, 3, 15),
        "seen": numpy.datetime64("2024-03-15T10:00:00.123456789"),
        "share": numpy.float32(0.1),
        "size": {"widths": [1.5, 2.0]},
    }
    cli.index(cli.file("a.parquet", parquet([record])))
    own = str(2**62 + 1)
    del record["rating"]
    record |= {"day": "2024-03-15", "seen": "2024-03-15T10:00:00.123456", "share": 0.1}
    assert stored(client) == {own: {**record, "id": own, "price": 9.9}}


def test_an_answer_at_the_end_of_a_long_document_is_found_by_meaning(cli, client):
    filler = [
        f"Invoice batch {n} is reconciled against the ledger, and its totals are filed. " * 4
        for n in range(97)
    ]
    answer = "Dogs and cats are **welcome** in the office on Fridays."
    handbook = cli.file("docs/hr/Hand book.md", "\n\n".join(["# Handbook", *filler, answer]))
    assert len(handbook.read_text().split()) > 5000
    cli.file("docs/parking.html", "<h1>Parking</h1><p>Bring your badge to the garage.</p>")
    cli.file("docs/lunch.txt", "Lunch is served at noon.")
    cli.file("docs/.git/notes.txt", "Hidden")
    assert cli.index(handbook.parents[1])["records"] == 3

    query = "pet policy"
    semantic = {"semanticSearch": {"searchText": query, "searchField": "embedding", "topK": 1}}
    [[nearest]] = client.collection("docs").batch_search({"searches": [semantic]})
    assert stored(client)[nearest.object_id]["text"].endswith(answer.replace("*", ""))
    hits = cli.json("search", "docs", query, "--no-rerank")
    assert hits[0]["id"] == hits[0]["data"]["parent_id"] == "hr/Hand book.md"
    assert sorted(hit["id"] for hit in hits) == ["hr/Hand book.md", "lunch.txt", "parking.html"]

    handbook.write_text("\n\n".join(["# Handbook", *filler]))
    again = cli.index(handbook.parents[1])
    assert again["created"] + again["updated"] <= 1 < again["unchanged"]
    assert not any("Dogs" in data["text"] for data in stored(client).values())


def test_an_interrupted_run_can_be_run_again(cli, client, monkeypatch):
    path = cli.file("a.jsonl", [{"id": n, "text": f"Note {n}"} for n in range(40)])
    send = writing._send

    def interrupted(collection, verb, entries):
        yield from send(collection, verb, islice(entries, 15))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(writing, "_send", interrupted)
        assert cli.run("index", path, "--collection", "docs", "--language", "en").status == 130
    assert counts(cli.index(path)) == {"created": 25, "unchanged": 15}


def test_a_write_that_lands_after_the_comparison_is_no_failure(cli, client, monkeypatch):
    send = writing._send_batch

    def twice(*arguments):
        send(*arguments)
        return send(*arguments)

    monkeypatch.setattr(writing, "_send_batch", twice)
    cli.index(cli.file("a.jsonl", PRODUCTS))
    assert len(stored(client)) == 2


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "json"])
def test_memory_does_not_grow_with_the_file(cli, client, monkeypatch, suffix):
    # Small batches, and a collection that embeds nothing, let a small file show it.
    monkeypatch.setattr(writing, "_BATCH_BYTES", 200_000)
    schema = {"type": "object", "properties": {"text": {"type": "string"}}}
    collections = f"/v1beta/{client.scope.location}/collections"
    client.scope.connection.call(
        "POST", collections, object, {"dataSchema": schema}, {"collectionId": "docs"}
    )
    records = [{"id": str(n), "text": "Some words", "blob": "x" * 40_000} for n in range(250)]
    content = {
        "csv": "\n".join(map(",".join, [records[0], *map(dict.values, records)])),
        "json": json.dumps(records),
        "jsonl": records,
    }
    path = cli.file(f"a.{suffix}", content[suffix])
    cli.index(cli.file("first.jsonl", records[:1]))
    tracemalloc.start()
    try:
        assert cli.index(path)["created"] == 249
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 2
    finally:
        tracemalloc.stop()
