"""`rankloop evaluate`, against a BEIR folder, against the reviews, and by replaying them."""

import json
import math

import ir_measures
import pytest

from rankloop.cli import main
from rankloop.hybrid import BLEND_RANKER, PLAIN_RANKER, hybrid_request

FLASK = ("001", "Vacuum flask\nDouble-walled steel bottle, insulated for twelve hours.")
GLASS = ("002", "Iced coffee glass\nTall glass with a straw. Not for hot drinks.")
QUERIES = {"1": "keep coffee hot", "2": "cold hands", "3": "blocked sink", "4": "piano"}
QRELS = {
    "1": {"001": 3, "002": 1, "026": 0},
    "2": {"009": 2, "sold-out": 1},
    "3": {"037": 1},
    "4": {"001": 0},
}


@pytest.fixture
def beir(tmp_path):
    (tmp_path / "qrels").mkdir()
    rows = [f"{q}\t{id}\t{gain}\n" for q, gains in QRELS.items() for id, gain in gains.items()]
    (tmp_path / "qrels/test.tsv").write_text("query-id\tcorpus-id\tscore\n" + "".join(rows))
    lines = [json.dumps({"_id": id, "text": text}) for id, text in QUERIES.items()]
    (tmp_path / "queries.jsonl").write_text("\n".join(lines))
    return tmp_path


def each_ranking(collection, query):
    """Each of the five, by a request of its own."""

    def ask(ranker):
        return hybrid_request(collection.layout(), query, ranker=ranker)

    text, semantic = collection.batch_search({"searches": ask(None)["searches"]})
    rankers = {"fused": None, "reranked": PLAIN_RANKER, "blended": BLEND_RANKER}
    combined = {name: collection.batch_search(ask(each))[0] for name, each in rankers.items()}
    return {"text": text, "semantic": semantic, **combined}


def test_the_five_rankings_score_as_ir_measures_scores_them(team, beir):
    scores = team.json("evaluate", "shop", "--beir", beir)

    assert list(scores) == ["text", "semantic", "fused", "reranked", "blended"]
    assert "Queries: 3. Left out, with nothing relevant: 1. Labels not found: 1 of 5." in team.err
    found = {q: each_ranking(team.client.collection("shop"), QUERIES[q]) for q in "123"}
    for name, row in scores.items():
        run = {q: {hit.id: -float(n) for n, hit in enumerate(found[q][name])} for q in found}
        for ours, theirs in {
            "ndcg@10": ir_measures.nDCG @ 10,
            "recall@50": ir_measures.R @ 50,
        }.items():
            assert row[ours] == pytest.approx(
                theirs.calc_aggregate({q: QRELS[q] for q in run}, run)
            )
            assert 0 <= row["intervals"][ours][0] <= row[ours] <= row["intervals"][ours][1] <= 1
        assert 0 < row["latency_ms"]["p50"] <= row["latency_ms"]["p95"]


def test_labels_are_found_by_id_then_by_text_and_the_rest_are_counted(team):
    team.review("mittens", [GLASS, ("009", "An older description")], kept_ranks=[2])
    team.review("vacuum flask", [GLASS, ("sku-1", FLASK[1])], kept_ranks=[2])
    team.review("padlock", [GLASS], positive_text="Hardened steel shackle with two keys.")
    team.review("piano", [("999", "Grand piano"), GLASS], kept_ranks=[1])
    team.review("never reviewed", [FLASK])

    text = team.json("evaluate", "shop", "--no-rerank")["text"]

    assert (text["ndcg@10"], text["queries"], text["queries_left_out"]) == (1, 3, 1)
    assert (text["labels"], text["labels_not_found"]) == (4, 1)


def test_an_edited_or_deleted_pair_counts_as_it_is_now(team):
    [edited] = team.review("corkscrew", [GLASS], kept_ranks=[1]).example_ids
    [deleted] = team.review("padlock", [GLASS], kept_ranks=[1]).example_ids
    team.client.pairs.edit(edited, 1, positive="Corkscrew")
    team.client.pairs.delete(deleted)

    text = team.json("evaluate", "shop", "--no-rerank")["text"]

    assert (text["hit@1"], text["queries"], text["labels"]) == (1, 1, 1)


def test_without_a_collection_the_shown_order_is_compared_with_the_reranked_one(team):
    paris = (None, "Paris is the capital of France.")
    team.review("what is the capital of France", [FLASK, GLASS, paris, paris], kept_ranks=[3, 4])
    team.review("piano", [FLASK], positive_text="Grand piano")

    scores = team.json("evaluate")

    assert {name: row["ndcg@10"] for name, row in scores.items()} == {
        "shown": 1 / math.log2(4),
        "reranked": 1,
        "blended": 1,
    }
    assert scores["shown"]["latency_ms"] is None
    assert "Queries: 1. Left out, with nothing relevant: 1. Labels not found: 1 of 2." in team.err


def test_a_fallback_is_not_scored_as_reranked(new_stack, beir, monkeypatch, capsys):
    hasty = new_stack(RANKLOOP_RERANK_SECONDS="0.000001")
    monkeypatch.setenv("RANKLOOP_URL", hasty.url)
    monkeypatch.setenv("RANKLOOP_API_KEY", hasty.api_key)
    (beir / "corpus.jsonl").write_text(json.dumps({"_id": "001", "text": "Keeps coffee hot."}))
    assert main(["index", str(beir), "--collection", "shop", "--language", "en"]) == 0
    capsys.readouterr()
    evaluate = ["evaluate", "shop", "--beir", str(beir), "--json"]

    assert main(evaluate) == 1
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert "The reranker failed" in err

    assert main([*evaluate, "--no-rerank"]) == 0
    assert list(json.loads(capsys.readouterr().out)) == ["text", "semantic", "fused"]


def test_a_document_counts_once_however_many_of_its_passages_are_found(team, tmp_path):
    (tmp_path / "tea.md").write_text("\n\n".join(f"Tea, note {n}. " * 40 for n in range(3)))
    team.json("index", tmp_path, "--collection", "notes", "--language", "en")
    team.client.search("notes", "tea", ranker=None, report=True)
    team.client.flush()
    team.client.events.promote(next(team.client.events.list()).event_id, 1, kept_ranks=[1])

    scores = team.json("evaluate", "notes")

    assert len(list(team.client.collection("notes").objects())) > 1
    assert {(row["ndcg@10"], row["recall@50"]) for row in scores.values()} == {(1, 1)}
    assert "intervals can't be trusted" in team.err
    assert "another search target" not in team.err
    team.run("evaluate", "shop")
    assert "another search target than shop: 1" in team.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["evaluate"], "Nothing is labelled"),
        (["evaluate", "shop"], "Nothing is labelled"),
        (["evaluate", "absent"], "absent"),
        (["evaluate", "--beir", "folder"], "need a collection"),
        (["evaluate", "shop", "--beir", "no-such-folder"], "no-such-folder"),
        (["tune", "absent"], "absent"),
        (["tune", "shop", "--serve", "--reset"], "not both"),
    ],
)
def test_a_failure_is_one_line_with_its_cause(team, arguments, cause):
    assert team.run(*arguments) != 0
    [line] = team.err.splitlines()
    assert cause in line
