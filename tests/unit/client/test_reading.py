import io
import json

import pytest

from rankloop.errors import BadInput
from rankloop.hybrid import Layout
from rankloop.indexing import documents, language
from rankloop.indexing.json_records import json_records
from rankloop.indexing.survey import MAX_FIELDS, Survey, grown
from rankloop.indexing.values import conformed


def surveyed(records, cells=False):
    survey = Survey(cells)
    for line, record in enumerate(records, 1):
        survey.see(record, f"line {line}")
    return survey


def column(values, cells, name="value"):
    survey = surveyed([{name: value} for value in values], cells)
    schema, marks = survey.schema(), survey.decimal_marks()
    return [conformed({name: value}, schema, marks).get(name) for value in values]


@pytest.mark.parametrize(
    "cells, values",
    [
        (["1", "2.50", "-3", "N/A"], [1, 2.5, -3, None]),
        (["1,5", "2", "1.249,5", "1\xa0249,5"], [1.5, 2, 1249.5, 1249.5]),
        (["1,249.5", "1.125"], [1249.5, 1.125]),
        (["1,299", "12.99"], [1299, 12.99]),
        (["1.299", "1,250", "12,5"], [1299, 1.25, 12.5]),
        (["TRUE", "false"], [True, False]),
        (["7", "007"], ["7", "007"]),
        (["1,234", "5"], ["1,234", "5"]),
        (["1.5", "1,5"], ["1.5", "1,5"]),
        (["12E34", "5"], ["12E34", "5"]),
        (["9007199254740993", "1"], ["9007199254740993", "1"]),
        (["NA", "EU"], ["NA", "EU"]),
    ],
)
def test_a_column_is_typed_only_if_every_cell_agrees(cells, values):
    assert column(cells, cells=True) == values


def test_a_column_of_ids_stays_text():
    assert column(["7", "8"], cells=True, name="seller_id") == ["7", "8"]


def test_a_column_of_numbers_that_stays_text_is_pointed_out():
    [doubt] = surveyed([{"price": "5"}, {"price": "1,234"}], cells=True).doubts()
    assert "'1,234' on line 2" in doubt


def test_one_integer_that_a_double_would_change_makes_its_field_text():
    assert column([2**53 + 1, 5], cells=False) == ["9007199254740993", "5"]


def test_mixed_types_stay_as_they_are():
    values = [1, "one", [1, None, "x"], {"a": True}]
    assert column(values, cells=False) == values


def test_text_fields_are_the_title_and_prose():
    record = {
        "story": "Once upon a time there was a lamp.",
        "url": "https://shop.test/lamp",
        "id": "the first lamp",
        "released": "2020-01-01",
        "metadata": {"note": "kept out of it"},
        "Title": "Lamp",
    }
    assert surveyed([record]).text_fields(besides="id") == ["Title", "story"]


def test_a_short_name_is_searched_beside_prose():
    record = {"Product Name": "Steel kettle", "colour": "Red", "details": "Boils water very fast"}
    assert surveyed([record]).text_fields(besides=None) == ["Product Name", "details"]


def test_a_schema_is_bounded_when_keys_are_data():
    schema = surveyed([{"votes": {str(n): 1}} for n in range(3 * MAX_FIELDS)]).schema()
    assert len(schema["properties"]["votes"]["properties"]) < MAX_FIELDS


def test_a_schema_grows_but_keeps_its_types():
    declared = surveyed([{"code": "A1", "price": 1, "tags": []}]).schema()
    schema = grown(declared, surveyed([{"code": 7, "price": "free", "tags": ["x"]}]).schema())
    assert conformed({"code": 7, "tags": ["x"]}, schema, None) == {"code": "7", "tags": ["x"]}
    with pytest.raises(BadInput, match="`price` is 'free'"):
        conformed({"price": "free"}, schema, None)


def test_a_column_that_was_numbers_refuses_cells_that_disagree_on_the_decimal_mark():
    survey = surveyed([{"price": "1.234"}, {"price": "1,234"}], cells=True)
    declared = {"properties": {"price": {"type": "number"}}}
    with pytest.raises(BadInput, match="`price`"):
        conformed({"price": "1.234"}, declared, survey.decimal_marks())


def from_json(value):
    return [*json_records(io.BytesIO(json.dumps(value).encode()))]


def test_nan_in_json_is_null_wherever_a_read_ends():
    texts = ['NaN \\" NaN' + "\\" * (n % 3) + "x" * (n % 7) for n in range(30_000)]
    records = [{"text": text, "n": float("nan")} for text in texts]
    assert from_json(records) == [{"text": text, "n": None} for text in texts]


def test_records_are_found_inside_an_apis_envelope():
    records = [{"id": "a", "parts": [{"n": 1}]}, {"id": "b"}]
    assert from_json({"meta": {"page": 1}, "data": {"total": 2, "items": records}}) == records
    assert from_json({each["id"]: each for each in records}) == records


def test_columns_as_pandas_writes_them_are_not_taken_for_records():
    with pytest.raises(BadInput, match='orient="records"'):
        from_json({"title": {"0": "A", "1": "B"}, "text": {"0": "C", "1": "D"}})


def test_a_filter_may_name_a_field_as_the_file_did():
    layout = Layout((), fields=("price", "part no_", "size.Width"))
    wanted = {"$or": [{"$not": {"Part No.": {"$eq": "Price"}}}, {"size.width": 1, "Other": 2}]}
    assert layout.respelled(wanted) == {
        "$or": [{"$not": {"part no_": {"$eq": "Price"}}}, {"size.Width": 1, "Other": 2}]
    }
    assert layout.respelled({"Price": 1, "price": 2}) == {"$and": [{"price": 1}, {"price": 2}]}


def test_markdown_loses_its_markup_and_keeps_its_words():
    text = (
        "---\ntitle: 'Guide'\n---\n# Top\n\nA *b*c [d](e)\nf &lt;\n\n- g\n- h\n\n```\n<i>\nj\n```"
    )
    assert documents.strip_markup(text) == ("Guide", "Top\n\nA bc d f <\n\ng\nh\n\n<i>\nj")


def test_front_matter_may_be_toml():
    assert documents.strip_markup('+++\ntitle = "Guide"\n+++\nBody') == ("Guide", "Body")


def test_html_is_read_in_its_declared_encoding_without_what_nobody_sees(tmp_path):
    page = '<meta charset="windows-1252"><title>Café</title><nav>Home</nav><script>x()</script>'
    (tmp_path / "a.htm").write_text(f"{page}<p>Crème a<br>b</p><p>c", "cp1252")
    assert documents.read(tmp_path / "a.htm") == ("Café", "Crème a\nb\n\nc")


ENGLISH = "The kettle boils water in two minutes and then switches itself off."
PORTUGUESE = "A chaleira ferve a água em dois minutos e depois não precisa ser desligada."


@pytest.mark.parametrize(
    "texts, found",
    [([PORTUGUESE], "pt"), ([ENGLISH, PORTUGUESE] * 3, "multi"), (["X-200", "42"], None)],
)
def test_the_language_is_the_one_that_dominates(texts, found):
    assert language.detect(texts, ["de", "en", "es", "gl", "pt", "multi"]) == found
