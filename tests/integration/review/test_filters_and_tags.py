"""Filters, cursors and tags, at their edges."""

import pytest

from rankloop_api import QUERY, TAG, A, B, C, event, invalid, ok, refused

TEXTS = [
    "a\0b",
    "azb",
    "a_b",
    "a%b",
    "a\\b",
    "a/b",
    "a b",
    "Straße",
    "caf\u00e9",
    "東京タワー",
    "İzmir",
]


@pytest.fixture(scope="module")
def searched(new_dataset):
    ds = new_dataset()
    ok(ds.batch([event(f"e{n}", text) for n, text in enumerate(TEXTS)]), 201)
    for text in TEXTS:
        ds.add_pair("111", "222", text)
    return ds


@pytest.mark.parametrize(
    ("q", "found"),
    [
        *((each, [f"a{each}b"]) for each in "\0_%\\/ "),
        ("A\0B", ["a\0b"]),
        ("AZB", ["azb"]),
        ("STRASSE", ["Straße"]),
        ("CAFE\u0301", ["caf\u00e9"]),
        ("cafe", []),
        ("京タワ", ["東京タワー"]),
        ("İZ", ["İzmir"]),
        ("b1", []),
        ("by1", []),
        ("b\x001", []),
    ],
    ids=ascii,
)
def test_q_is_literal_in_both_lists(searched, q, found):
    assert [item["query"] for item in searched.walk("/retrieval-events", q=q)] == found
    assert [pair["anchor"] for pair in searched.pairs(q=q)] == found


@pytest.mark.parametrize("path", ["/retrieval-events", "/training-pairs"])
def test_a_filtered_list_has_pages_and_a_steady_count(searched, path):
    first = ok(searched.get(path, q="b", limit=4))
    last = ok(searched.get(path, q="b", limit=4, cursor=first["next_cursor"]))
    assert [(len(page["data"]), page["total_count"]) for page in (first, last)] == [(4, 7), (3, 7)]
    assert last["next_cursor"] is None
    invalid(searched.get(f"{path}?q=%ff"), "query", "q")


def test_the_model_filter_takes_either_name_of_a_base_model(ds):
    ds.add_event("base", model="ReOpenly/Qwen3-Embedding-4B")
    ds.add_event("own")
    assert ds.event_ids(model="Qwen/Qwen3-Embedding-4B") == ["base"]
    assert ds.event_ids(model="no\0such") == []


def test_a_cursor_outlives_the_item_that_it_rests_on(ds):
    for name in ("old", "new"):
        ds.add_event(name)
        newest = {"/retrieval-events": name, "/training-pairs": ds.add_pair(name)["id"]}
    for path, item in newest.items():
        cursor = ok(ds.get(path, limit=1))["next_cursor"]
        ok(ds.delete(f"{path}/{item}"), 204)
        assert len(ok(ds.get(path, cursor=cursor))["data"]) == 1


@pytest.mark.parametrize("item", ["%00", "a%20b", "%C3%A9", "-1", "1.0", "9" * 200])
def test_an_id_that_nothing_can_have_is_not_found(ds, item):
    for method in ("GET", "DELETE"):
        refused(ds.request(method, f"/retrieval-events/{item}"), 404, "retrieval_event_not_found")
        refused(ds.request(method, f"/training-pairs/{item}"), 404, "training_pair_not_found")


def test_the_anchor_filter_finds_the_pair_in_the_way(ds):
    in_the_way = ds.add_pair(B)
    ds.add_pair(B, anchor=QUERY.upper())
    ds.add_pair(QUERY, anchor=QUERY + " and more")
    assert ds.pairs(anchor=QUERY) == [in_the_way]


def test_tags_are_text_like_any_other(project):
    ds = project.new_dataset()
    ds.add_pair(B)
    pair = ds.add_pair(
        tags=["\U0001f600", "\uff21", "e\u0301", "\u00e9", "a\0b", " a", "B", '{"\\}']
    )
    assert pair["tags"] == [" a", "B", "a\0b", '{"\\}', "\u00e9", "\uff21", "\U0001f600"]
    assert [tag["name"] for tag in ok(project.get("/tags"))["data"]] == pair["tags"]
    for tag in ("a\0b", "e\u0301", " a", '{"\\}'):
        assert ds.pairs(tag=tag) == [pair]
        assert len(ds.lines("/training-export", tag=tag)) == 1
    assert ds.pairs(tag="a") == []


def test_a_tag_that_no_pair_has_any_more_frees_its_place(project):
    ds, other = project.new_dataset(), project.new_dataset()
    ds.set_limits(max_tags_per_pair=200)
    ds.add_pair(A, tags=[f"tag {n}" for n in range(199)])
    last, twin = ds.add_pair(B, tags=["last"])["id"], other.add_pair(tags=["last"])["id"]
    other.add_event()
    with other.unchanged():
        refused(other.promote("e1", [3]), 409, "tag_limit_reached")
        refused(other.edit(twin, tags=["swapped"]), 409, "tag_limit_reached")
    ok(ds.delete(f"/training-pairs/{last}"), 204)
    ok(other.edit(twin, tags=["swapped"]))
    ok(other.edit(twin, 2, tags=[]))
    ok(other.promote("e1", [3]))
    assert {"name": TAG, "pair_count": 1} in ok(project.get("/tags"))["data"]


def test_a_pair_past_a_lowered_limit_can_be_edited_but_gains_no_tag(ds):
    pair_id = ds.add_pair(tags=["a", "b", "c"])["id"]
    ds.set_limits(max_tags_per_pair=1)
    ok(ds.edit(pair_id, positive=C, tags=["a", "b"]))
    refused(ds.edit(pair_id, 2, tags=["a", "z"]), 409, "tag_limit_reached")


def test_an_edit_that_changes_nothing_keeps_the_revision(ds):
    pair = ds.add_pair("caf\u00e9", tags=["a", "b"])
    assert ok(ds.edit(pair["id"])) == pair
    assert ok(ds.edit(pair["id"], positive="cafe\u0301", negative="", tags=["b", "a", "b"])) == pair


@pytest.mark.parametrize("path", ["/retrieval-events", "/training-pairs"])
def test_a_long_q_must_match_whole_and_has_pages(ds, path):
    side = "a" * 3000
    for number in range(6):
        text = f"{number}{side}{'B%' if number % 2 else 'bc'}{side}"
        ds.add_event(f"e{number}", text)
        ok(ds.post("/training-pairs", {"anchor": text, "positive": "p"}), 201)
    first = ok(ds.get(path, q=f"{side}b%{side}", limit=2))
    last = ok(ds.get(path, q=f"{side}b%{side}", limit=2, cursor=first["next_cursor"]))
    texts = [item.get("query") or item["anchor"] for item in first["data"] + last["data"]]
    assert [text[0] for text in texts] == ["5", "3", "1"]
    assert (first["total_count"], last["total_count"], last["next_cursor"]) == (3, 3, None)
