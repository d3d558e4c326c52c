"""Importing pairs from a file, or from rows."""

import pytest

from rankloop_api import A, B, invalid, ok, refused

ROWS = [("q1", "yes, really", "no"), ("q2", "two\nlines", None)]


def upload(ds, file, **params):
    data = file.encode() if isinstance(file, str) else file
    headers = {"Content-Type": "text/csv"}
    return ds.request("POST", "/training-pairs/import", data=data, headers=headers, params=params)


def counts(report):
    return report["created"], report["reused"], report["refused"]


def stored(ds):
    return [(p["anchor"], p["positive"], p.get("negative")) for p in ds.lines("/training-export")]


@pytest.mark.parametrize(
    "file",
    [
        'anchor,positive,negative\nq1,"yes, really",no\nq2,"two\nlines",\n',
        "\ufeffMy pairs;;\r\n\r\nNegative;Anchor;POSITIVE\r\n"
        'no;q1;yes, really\r\n;;\r\n;q2;"two\nlines"',
        '{"anchor":"q1","positive":"yes, really","negative":"no"}\n\n'
        '{"Anchor":"q2","positive":"two\\nlines","negative":null,"id":7}',
    ],
    ids=["csv", "spreadsheet", "jsonl"],
)
def test_a_file_is_imported_and_is_safe_to_import_again(ds, file):
    assert counts(ok(upload(ds, file))) == (2, 0, 0)
    assert stored(ds) == ROWS
    with ds.unchanged():
        assert counts(ok(upload(ds, file))) == (0, 2, 0)
    ds.assert_counts(training_examples=2, training_examples_added=0)


def test_each_refused_row_has_its_line_and_reason_but_not_its_text(ds):
    ds.set_limits(max_training_examples=3)
    ds.add_pair("good", "bad", "secret")
    lines = {
        "anchor,positive,negative": None,
        'secret,"first\nsecond",worse': None,
        "secret,other,good": "retrieval_feedback_label_conflict",
        "secret,worse,": "retrieval_feedback_positive_conflict",
        "secret,other,secret": "embedding_example_conflict",
        "secret, ,": "invalid_request",
        "secret,too,many,cells": "invalid_request",
        "secret,last,": None,
        "secret,one more,": "embedding_dataset_capacity_exceeded",
        "secret,last, ": None,
    }
    response = upload(ds, "\n".join(lines))
    assert counts(ok(response)) == (2, 1, 6)
    found = [(row["line"], row["code"]) for row in ok(response)["refused_rows"]]
    assert found == [(line, code) for line, code in enumerate(lines.values(), 2) if code]
    assert "secret" not in response.text


def test_rows_are_checked_against_earlier_batches_of_the_same_file(ds):
    rows = "".join(f"q{n},{A},{B}\n" for n in range(2500))
    report = ok(upload(ds, f"anchor,positive,negative\n{rows}q0,{B},\nq1,{A},{B}", tag="bulk"))
    assert counts(report) == (2500, 1, 1)
    assert [row[0] for row in stored(ds)] == [f"q{n}" for n in range(2500)]
    assert {"name": "bulk", "pair_count": 2500} in ok(ds.project.get("/tags"))["data"]


def test_the_tag_goes_on_reused_pairs_that_have_room(ds):
    ds.set_limits(max_tags_per_pair=1)
    free, full = ds.add_pair(A, anchor="q"), ds.add_pair(B, anchor="q", tags=["old"])
    report = ok(upload(ds, f"anchor,positive\nq,{A}\nq,{B}", tag="new"))
    assert [row["code"] for row in report["refused_rows"]] == ["tag_limit_reached"]
    assert ds.pairs() == [full, {**free, "tags": ["new"], "revision": 2}]


@pytest.mark.parametrize(
    ("end", "cause"), [(b"caf\xe9,b", "Line 1502 is not UTF-8"), (b'a,"b', "line 1502 has a quote")]
)
def test_a_file_that_breaks_off_stores_nothing(ds, end, cause):
    rows = b"".join(b"q%d,text\n" % n for n in range(1500))
    response = upload(ds, b"anchor,positive\n" + rows + end)
    invalid(response, "body")
    assert cause in response.text
    assert stored(ds) == []


def test_rows_keep_their_lines_and_lose_the_guard_only_if_they_came_from_csv(ds):
    rows = [{"anchor": "q", "positive": "'=1"}, {"anchor": 7, "positive": A, "line": 40}, {}]
    for format in ("csv", "jsonl"):
        report = ok(ds.post("/training-pairs/import-rows", {"rows": rows, "format": format}))
        assert [row["line"] for row in report["refused_rows"]] == [40, 3]
    assert stored(ds) == [("q", "=1", None), ("q", "'=1", None)]


def test_too_much_at_once_is_refused(ds):
    invalid(ds.post("/training-pairs/import-rows", {"rows": [{}] * 10_001}), "body", "rows")
    too_large = ds.post_raw("/training-pairs/import-rows", b" " * (16 * 2**20 + 1))
    refused(too_large, 413, "retrieval_payload_too_large")
