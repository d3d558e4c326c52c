import json
import os
import subprocess
import sys

from rankloop import demo
from rankloop.ids import object_id
from rankloop_common.base_models import ENGLISH_EMBEDDER

ODD_IDS = ["007", "a b/c", "名前", "..", "x" * 300, "a-b-c"]


def test_search_shows_and_reports_the_users_own_ids(cli, client):
    cli.index(cli.file("a.jsonl", [{"id": own, "text": "About tea"} for own in ODD_IDS]))
    hits = cli.json("search", "docs", "tea", "--report")
    assert all(hit.keys() == {"id", "score", "data"} for hit in hits)
    assert sorted(hit["id"] for hit in hits) == sorted(ODD_IDS)
    [event] = client.events.export()
    assert [(r.metadata.external_id, r.metadata.score) for r in event.results] == [
        (hit["id"] if len(hit["id"]) <= 128 else object_id(hit["id"]), hit["score"]) for hit in hits
    ]
    assert client.collection("docs").call("GET", "/dataObjects/007")["data"]["id"] == "007"


def test_beirs_metadata_can_be_filtered_on(cli):
    records = [{"_id": str(n), "title": "", "text": "Tea", "metadata": {"n": n}} for n in range(4)]
    cli.index(cli.file("beir/corpus.jsonl", records).parent)
    wanted = json.dumps({"metadata.n": {"$gte": 2}})
    assert [hit["id"] for hit in cli.json("search", "docs", "tea", "--filter", wanted)] == [
        "2",
        "3",
    ]


def test_a_filter_may_spell_a_column_as_the_file_does(cli):
    cli.index(cli.file("a.csv", "ID,Text,Price\na,Tea,1\nb,Tea,5\n"))
    [hit] = cli.json("search", "docs", "tea", "--no-rerank", "--filter", '{"Price": {"$gt": 2}}')
    assert hit["id"] == "b"


def test_markup_and_control_characters_are_printed_as_text(cli):
    cli.index(cli.file("a.jsonl", [{"id": "[/b]", "text": "[red]tea[/] :smile: \x1b[2J\x07"}]))
    ran = cli.run("search", "docs", "tea")
    assert "[/b]" in ran.out
    assert r"[red]tea[/] :smile: \x1b[2J\x07" in ran.out


def test_json_is_utf8_whatever_the_pipes_encoding(cli):
    cli.index(cli.file("a.jsonl", [{"id": "名前", "text": "Tea"}]))
    command = [sys.executable, "-m", "rankloop", "search", "docs", "tea", "--no-rerank", "--json"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert json.loads(printed)[0]["id"] == "名前"


def test_a_document_that_takes_every_place_hides_no_other(cli, client):
    paragraphs = [f"Tea number {n}. " + "Tea, tea. " * 20 for n in range(55)]
    cli.file("docs/tea.txt", "\n\n".join(paragraphs))
    assert cli.index(cli.file("docs/z.txt", "Bicycles need oil.").parent)["created"] > 51
    first, second = client.search("docs", "tea", ranker=None)
    assert (first.id, second.id, first.score >= second.score) == ("tea.txt", "z.txt", True)


def test_a_search_reports_long_texts_shortened(cli, client):
    records = [{"id": n, "title": "T" * 600, "text": "語" * 20_000} for n in range(5)]
    cli.index(cli.file("a.jsonl", records))
    hits = client.search("docs", "語", ranker=None, report=True)
    client.flush()
    assert len(client.events.get(hits.event_id).results) == 5


def test_a_rerankers_warning_is_shown_beside_the_fused_results(cli):
    path = cli.file("a.jsonl", [{"id": "a", "text": "About tea"}])
    # No built-in reranker reads Southern Sotho.
    cli.json("index", path, "--collection", "docs", "--language", "st", "--model", ENGLISH_EMBEDDER)
    ran = cli.run("search", "docs", "tea", "--json")
    assert (ran.status, ran.err[:29]) == (0, "Warning: No built-in reranker")
    assert [hit["id"] for hit in json.loads(ran.out)] == ["a"]


def test_a_wrong_search_is_one_line(cli):
    cli.index(cli.file("a.jsonl", [{"id": "a", "text": "About tea"}]))
    assert "'nope'" in cli.fails("search", "nope", "tea")
    assert "--filter" in cli.fails("search", "docs", "tea", "--filter", "price<3")
    assert "price" in cli.fails("search", "docs", "tea", "--filter", '{"price": {"$lt": 3}}')
    assert "model" in cli.fails("search", "docs", "tea", "--ranker", "nope")
    assert "--top-k" in cli.fails("search", "docs", "tea", "--top-k", "0")


def test_the_demo_finds_its_answer_and_can_be_run_again(client, stack, capsys):
    key = os.environ["RANKLOOP_API_KEY"]
    for _ in range(2):
        demo.run(stack.url, key)
        printed = capsys.readouterr().out
        assert (
            next(line for line in printed.splitlines() if line[:1] == "1").split()[2] == "offline"
        )
        assert "36 passages are indexed, and 12 searches wait" in printed
