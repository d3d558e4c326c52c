"""Reading CSV and JSON Lines as people save them."""

import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rankloop_common.tabular import UnreadableFile, guard_formula, read_rows, unguard_formula

TABLE = [{"id": "007", "text": "a, b; c"}, {"id": "8", "text": "d"}]


def read(content, **columns):
    data = content.encode() if isinstance(content, str) else content
    return list(read_rows(io.BytesIO(data), **columns)[1])


@pytest.mark.parametrize("how", ["required", "optional"])
@pytest.mark.parametrize(
    "content",
    [
        'id,text\n007,"a, b; c"\n8,d\n',
        '\ufeffid,text\r\n007,"a, b; c"\r\n8,d',
        'id,text\r007,"a, b; c"\r8,d\r',
        'ID;Text\n007;"a, b; c"\n8;d\n',
        "id\ttext\n007\ta, b; c\n8\td\n",
        'sep=;\nid;text\n007;"a, b; c"\n8;d\n',
        'Our texts,\n,\nid,text\n\n007,"a, b; c"\n,\n8,d\n\n',
        'id, text\n007, "a, b; c"\n8, d\n',
        'id,text,,\n007,"a, b; c",,\n8,d,,\n',
        'id,text\n007,"a, b; c"\n\ufeffID,text\n8,d\n',
        'Our texts, March\nid,text\n007,"a, b; c"\n8,d\n',
        'Report:,Texts\nDate:,2024\nid,text\n007,"a, b; c"\n8,d\n',
        ',id,text\n0,007,"a, b; c"\n1,8,d\n',
        '\ufeff\n{"ID": "007", "text": "a, b; c"}\r\n\r\n{"id": "8", "text": "d"}',
    ],
    ids=ascii,
)
def test_every_way_of_saving_a_table_gives_the_same_rows(content, how):
    assert [row.fields for row in read(content, **{how: ("id", "text")})] == TABLE


def test_one_column_is_not_split_at_what_its_texts_hold():
    rows = read("text\na; b\nc; d\ne\n")
    assert [row.fields for row in rows] == [{"text": text} for text in ("a; b", "c; d", "e")]


def test_captions_above_groups_of_columns_are_not_the_header():
    assert read("Texts,,,Numbers\na,b,c,d\n1,2,3,4\n")[0].fields.keys() == {*"abcd"}


def test_a_header_is_not_passed_over_because_most_rows_are_too_wide():
    rows = read("id,text\n1,a, b\n2,c, d\n3,e, f\n", optional=("id", "text"))
    assert [row.line for row in rows if row.problem] == [2, 3, 4]


def test_expected_names_among_the_data_do_not_move_the_header():
    rows = read("id,column,type\n1,id,text\n", optional=("id", "text"))
    assert [row.fields for row in rows] == [{"id": "1", "column": "id", "type": "text"}]


@pytest.mark.parametrize(
    "texts", [['"Best" kettle', "b"], ['"Open', "b"], ['"Open', "b", 'Screen 27"', "d"]], ids=str
)
def test_a_quote_in_plain_tsv_is_text(texts):
    rows = read("id\ttext\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(texts)))
    assert [(row.line, row.fields["text"]) for row in rows] == [*enumerate(texts, 2)]


def test_a_quoted_tsv_cell_may_hold_lines_and_tabs():
    [row] = read('id\ttext\n1\t"if ""a"":\n\tb"\n')
    assert row.fields["text"] == 'if "a":\n\tb'


def test_nan_as_python_writes_it_is_null():
    assert read('{"a": NaN, "b": ": NaN,"}')[0].fields == {"a": None, "b": ": NaN,"}


def test_a_row_has_the_line_on_which_it_starts():
    assert [row.line for row in read('Title\n\na,b\n1,"two\nlines"\n\n3,4\n')] == [4, 7]


@pytest.mark.parametrize(
    "content",
    [
        "a,b\n1,2\n1,2,3\n1,2\n",
        *(f'\n{{"a":1}}\n{line}\n{{"a":1}}' for line in ("{", "[1]", '{"a":Infinity}', "[" * 9999)),
    ],
    ids=len,
)
def test_a_bad_row_costs_only_itself(content):
    assert [row.line for row in read(content) if row.problem] == [3]
    assert len(read(content)) == 3


@pytest.mark.parametrize(
    ("content", "columns", "cause"),
    [
        ("a,b\nsecret,é\n".encode("cp1252"), (), "Line 2 is not UTF-8"),
        ("a,b\nsecret,2\n".encode("utf-16"), (), "Line 1 is not UTF-8"),
        ('a,b\n1,2\n3,"secret\n4,5\n', (), "line 3 has a quote"),
        ("secret,b\n1,2\n", ("a", "b"), "no header with the columns a, b"),
        ("a,A,secret\n1,2,3\n", ("a",), "names a column twice"),
        ("a,b;secret\n1,2;3\n", (), "could be the delimiter"),
        ('[{"a": "secret"}]', (), "one JSON array"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause_but_not_its_text(content, columns, cause):
    with pytest.raises(UnreadableFile, match=cause) as raised:
        read(content, required=columns)
    assert "secret" not in str(raised.value)


def test_the_file_is_read_as_it_is_needed_and_left_open():
    file = io.BytesIO(b"a,b\n" + b"1,2\n" * 100_000)
    _, rows = read_rows(file)
    next(rows)
    assert file.tell() < 100_000
    assert sum(1 for _ in rows) == 99_999
    assert not file.closed


@settings(derandomize=True)
@given(st.text("'=+-@ \t\ra", max_size=5))
def test_the_formula_guard_is_undone_exactly(cell):
    guarded = guard_formula(cell)
    assert not guarded.lstrip().startswith((*"=+-@",))
    assert unguard_formula(guarded) == cell
