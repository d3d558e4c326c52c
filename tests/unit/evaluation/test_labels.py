"""Finding what a label means, and reading a BEIR folder's judgments."""

import pytest

from rankloop.errors import BadInput
from rankloop.evaluation.beir import read_judged
from rankloop.evaluation.judgments import Judged
from rankloop.evaluation.labels import Entry, Label, find_labels

ENTRIES = [
    Entry("007", ["007~passage"], ["Green tea", "Tea"]),
    Entry("7", [], ["Café  noir\nStrong", "Strong"]),
    Entry("twin", [], ["Green tea", "Tea"]),
    Entry("plain", [], ["Strong"]),
]
HEADER = "query-id\tcorpus-id\tscore\n"


@pytest.mark.parametrize(
    ("label", "meant"),
    [
        (Label("7", "Green tea"), {"7"}),
        (Label("007~passage", "cut sho"), {"007"}),
        (Label("gone", "Cafe\u0301 noir Strong"), {"7"}),
        (Label("", "Green tea"), {"007", "twin"}),
        (Label("", "Strong"), {"plain"}),
        (Label("gone", "Green"), set()),
    ],
)
def test_a_label_is_found_by_its_id_and_else_by_its_text(label, meant):
    assert find_labels([label], ENTRIES) == {label: meant}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "qrels").mkdir()
    queries = '{"_id": "01", "text": "tea"}\n{"_id": 2, "text": "milk"}\n{"_id": "3", "text": "x"}'
    (tmp_path / "queries.jsonl").write_text(queries)
    return tmp_path


@pytest.mark.parametrize(
    "qrels",
    [
        f"{HEADER}01\t007\t2\n2\ta\t0\n",
        "\ufeffQuery-ID;Corpus-ID;Score\r\n\r\n01;007;2\r\n2;a;0\r\n",
    ],
)
def test_a_split_has_only_the_queries_that_it_judges(folder, qrels):
    (folder / "qrels/test.tsv").write_text(qrels)
    assert read_judged(folder) == {"01": Judged("tea", {"007": 2}), "2": Judged("milk", {"a": 0})}


@pytest.mark.parametrize(
    ("name", "qrels", "cause"),
    [
        ("dev.tsv", HEADER, "Give --split one of: dev"),
        ("notes.txt", "", "test.tsv can't be read"),
        ("test.tsv", "01\ta\t1\n", "no header"),
        ("test.tsv", f"{HEADER}01\ta\thigh\n", "line 2.*score"),
        ("test.tsv", f"{HEADER}01\ta\tnan\n", "line 2.*score"),
        ("test.tsv", f"{HEADER}9\ta\t1\n", "the query '9'"),
    ],
)
def test_unusable_judgments_are_refused_with_the_cause(folder, name, qrels, cause):
    (folder / "qrels" / name).write_text(qrels)
    with pytest.raises(BadInput, match=cause):
        read_judged(folder)
