import json
from datetime import UTC, datetime, timedelta

import pytest

from rankloop import Client, errors
from rankloop_common.base_models import ENGLISH_EMBEDDER as MODEL
from support.stacks import eventually

PAIRS = [('tv, 55" black', "=1+1", "two\nlines"), ("007", "Café", None)]
CSV = 'anchor,positive,negative\n"tv, 55"" black",=1+1,"two\nlines"\n007,Café,\n'
SEMICOLONS = 'Anchor;POSITIVE;Negative\r\n"tv, 55"" black";=1+1;"two\nlines"\r\n007;Café;\r\n'


def event(event_id, **changes):
    results = [{"rank": 1, "text": "good"}, {"rank": 2, "text": "bad"}]
    return {"event_id": event_id, "model": MODEL, "query": "q", "results": results, **changes}


def pairs_of(client):
    return [(pair.anchor, pair.positive, pair.negative) for pair in client.pairs.list()][::-1]


@pytest.fixture
def quick_retries(monkeypatch):
    """Spares a test the wait for the next minute. The unit tests hold it to Retry-After."""
    monkeypatch.setattr("rankloop.delivery.retry_seconds", lambda *_: 0.05)


def test_the_client_reviews_an_event_into_a_pair(client):
    assert client.events.send(event("a:promote")).created
    assert not client.events.send_batch([event("a:promote")])[0].created
    assert client.events.skip("a:promote", 1).decision.state == "skipped"
    with pytest.raises(errors.RevisionConflict) as stale:
        client.events.unskip("a:promote", 1)
    assert stale.value.fields == {"expected_revision": 1, "actual_revision": 2}
    client.events.unskip("a:promote", 2)
    [pair] = client.events.promote("a:promote", 3, kept_ranks=[1], negative_mode="auto").example_ids
    assert client.events.get("a:promote").decision.example_ids == (pair,)
    assert [each.event_id for each in client.events.list("history", q="Q")] == ["a:promote"]
    with pytest.raises(errors.PositiveConflict):
        client.pairs.save("q", "bad")
    assert client.pairs.edit(pair, 1, negative="", tags=[]).negative is None
    client.pairs.delete(pair)
    with pytest.raises(errors.PairNotFound):
        client.pairs.get(pair)
    assert client.events.erase_before(datetime.now(UTC) + timedelta(hours=1)) == 1


def test_import_events_names_each_refused_line_and_can_be_run_again(cli, client):
    events = [event(f"e{n}") for n in range(120)]
    events[3], events[70] = event("blank", query=" "), event("whose", model="typo")
    path = cli.file("events.jsonl", "".join(f"{json.dumps(each)}\n" for each in events) + "{cut")
    first, second = (cli.run("import", "events", path, "--json") for _ in range(2))
    assert json.loads(first.out) == {"created": 118, "repeated": 0, "refused": 3}
    assert json.loads(second.out) == {"created": 0, "repeated": 118, "refused": 3}
    lines = sorted(line.split(":")[0] for line in first.err.splitlines() if line.startswith("line"))
    assert (first.status, lines) == (1, ["line 121", "line 4", "line 71"])
    assert len(list(client.events.list())) == 118


def test_import_events_stops_at_a_full_dataset(cli, operator):
    operator.datasets.set_limits(max_retained_events=1)
    path = cli.file("events.jsonl", [event("a"), event("b")])
    assert "rankloop limits" in cli.fails("import", "events", path)


def test_import_events_waits_out_a_rate_limit(cli, operator, monkeypatch):
    operator.datasets.set_limits(events_per_utc_minute=10)
    lift = lambda _: operator.datasets.set_limits(events_per_utc_minute=500)  # noqa: E731
    monkeypatch.setattr("rankloop.importing.sleep", lift)
    path = cli.file("events.jsonl", [event(f"e{n}") for n in range(30)])
    assert cli.json("import", "events", path)["created"] == 30


def test_every_way_of_saving_pairs_gives_the_same_ones(cli, client):
    records = [dict(zip(("anchor", "positive", "negative"), p, strict=True)) for p in PAIRS]
    files = {
        "clean.csv": CSV,
        "excel.csv": f"\ufeff{SEMICOLONS}",
        "titled.csv": "My pairs\n\n" + CSV.replace("\n007", "\n,,\n\n007"),
        "lines.jsonl": records,
    }
    for name, content in files.items():
        client.datasets.create(name)
        assert (
            cli.json("import", "pairs", cli.file(name, content), "--dataset", name)["created"] == 2
        )
        assert pairs_of(Client(dataset=name)) == PAIRS, name


def test_a_refused_pair_is_named_with_its_line_and_reason(cli, client):
    ran = cli.run("import", "pairs", cli.file("a.csv", CSV + "007,Other,Café\n,Alone,\n"))
    conflict, blank = (line for line in ran.err.splitlines() if line.startswith("line"))
    assert conflict.startswith("line 5:") and "label_conflict" in conflict
    assert blank.startswith("line 6:") and "anchor" in blank
    assert (ran.status, pairs_of(client)) == (1, PAIRS)


def test_exports_are_counted_and_csv_comes_back_unchanged(cli, client, tmp_path):
    cli.json("import", "pairs", cli.file("a.csv", CSV))
    for format, records in {"jsonl": 2, "csv": 2, "flagembedding": 1, "beir": 2}.items():
        written = cli.json("export", "--format", format, "--out", tmp_path / format)
        assert written["records"] >= records, format
    assert cli.json("export", "--only", "triplets", "--out", tmp_path / "t")["records"] == 1
    client.datasets.create("again")
    cli.json("import", "pairs", tmp_path / "csv", "--dataset", "again")
    assert pairs_of(Client(dataset="again")) == PAIRS
    assert "can't be written" in cli.fails("export", "--out", tmp_path / "no" / "folder")


def test_limits_keys_and_models_are_shown_and_changed(cli, client, stack, monkeypatch):
    assert cli.json("models", "add", "mine") == {"slug": "mine", "revision": 1}
    cli.json("models", "revise", "mine")
    assert cli.json("models")[0] == {"slug": "mine", "revision": 2}
    assert "may not" in cli.fails("limits", "--max-tags-per-pair", 3)

    monkeypatch.setenv("RANKLOOP_API_KEY", stack.api_key)
    project = ("--project", client.scope.project)
    cli.json("limits", "--max-retained-text-bytes", 10**14, *project)
    assert cli.json("limits", *project)["max_retained_text_bytes"] == 10**14
    key = cli.json("keys", "create", "shop", "--scope", "report", *project)
    assert key["id"] in [each["id"] for each in cli.json("keys")]
    with Client(api_key=key["api_key"]) as shop:
        shop.report("q", ["text"], model="mine")
    assert shop.reporter.sent == 1
    cli.json("keys", "revoke", key["id"])
    monkeypatch.setenv("RANKLOOP_API_KEY", key["api_key"])
    assert "valid API key" in cli.fails("limits")


def test_the_reporter_loses_nothing_across_a_restart_and_a_spell_of_429s(
    new_stack, quick_retries, caplog
):
    stack = new_stack()
    with Client(stack.url, stack.api_key) as client:

        def report(count):
            return [client.report(f"query {n}", ["text"], model=MODEL) for n in range(count)]

        ids = report(120)
        stack.stop()
        ids += report(120)
        assert not client.flush(0.2)
        with pytest.raises(errors.Unreachable):
            client.projects.get()
        stack.start()
        client.datasets.set_limits(requests_per_utc_minute=1)
        ids += report(200)
        eventually(lambda: "retrieval_ingest_rate_limited" in caplog.text)
        client.datasets.set_limits(requests_per_utc_minute=1000)
        assert client.flush(60)
        assert [event.event_id for event in client.events.export()] == ids
        assert client.reporter.dropped == {}
