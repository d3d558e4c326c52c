"""Vector, semantic and text search, filters, output fields and pages."""

import pytest

from support.ranking_api import (
    EVERYTHING,
    SPARSE,
    assert_scores,
    both_transports,
    by_meaning,
    by_text,
    by_vector,
    data_of,
    dense,
    distances,
    embedded,
    ids,
    invalid,
    item,
    refused,
    values_of,
)

FIELDS = {
    "title": "string",
    "price": "number",
    "sale": "boolean",
    "tags": ["string"],
    "maker": {"name": "string", "town": "string"},
}
ALDER, BIRCH = {"name": "Alder", "town": "Évora"}, {"name": "Birch", "town": "Oslo"}
GOODS = {
    "boot": item(
        {
            "title": "Leather hiking boots",
            "price": 90,
            "sale": True,
            "tags": ["shoe", "winter"],
            "maker": ALDER,
        },
        v=[3, 4],
        s={1: 2, 5: 1},
    ),
    "coat": item(
        {
            "title": "Winter coat, leather trim",
            "price": 150,
            "sale": False,
            "tags": ["winter"],
            "maker": BIRCH,
        },
        v=[1, 0],
        s={5: 4},
    ),
    "mug": item(
        {"title": "Café mug", "price": 8.5, "tags": ["kitchen"], "maker": ALDER},
        v=[-2, 0],
        s={9: 7},
    ),
    "note": item({"title": "Gift voucher"}),
}


@pytest.fixture(scope="module")
def shop_id(apis):
    return apis["grpc"].new_collection(FIELDS, {"v": dense(2), "s": SPARSE}, GOODS).id


@pytest.fixture
def shop(api, shop_id):
    return api.collection(shop_id)


@pytest.fixture(scope="module")
def ladder_id(apis):
    """n000 to n149, written in reverse. [1, 0] ranks them by id, and [0, 1] ties them all."""
    objects = {
        f"n{n:03}": item({"price": n, "title": "Rung"}, v=[150 - n, 1]) for n in range(149, -1, -1)
    }
    return apis["grpc"].new_collection(FIELDS, objects=objects).id


@pytest.fixture
def ladder(api, ladder_id):
    return api.collection(ladder_id)


def rungs(*span):
    return [f"n{n:03}" for n in range(*span)]


def matches(collection, *args):
    return sorted(ids(collection.search(by_text(*args))))


@both_transports
def test_vector_search_scores_by_dot_product_or_cosine(shop):
    found = shop.search(by_vector([2, 0]))
    assert_scores(found, {"boot": 6, "coat": 2, "mug": -4})
    assert found.search_response_metadata.used_knn
    found = shop.search(by_vector([2, 0], distance_metric="COSINE_DISTANCE"))
    assert_scores(found, {"coat": 1, "boot": 0.6, "mug": -1})


def test_sparse_search_leaves_out_objects_that_share_no_index(shop):
    assert_scores(shop.search(by_vector({1: 0.5, 5: 2}, "s")), {"coat": 8, "boot": 3})


def test_top_k_defaults_to_10_and_ties_go_by_id(ladder):
    assert ids(ladder.search(by_vector([0, 1]))) == rungs(10)
    assert ids(ladder.search(by_text("rung"))) == rungs(10)
    assert ids(ladder.search(by_vector([0, 1], top_k=1000))) == rungs(150)


def test_a_wrong_search_is_refused(shop):
    for naming, search in [
        (["top_k"], by_vector([1, 0], top_k=1001)),
        (["top_k"], by_text("mug", top_k=-1)),
        (["nowhere", "search_field"], by_vector([1, 0], "nowhere")),
        (["nowhere", "data_field_names"], by_text("mug", ["nowhere"])),
        (["price", "data_field_names"], by_text("90", ["price"])),
        ([], by_vector([1, 0, 0])),
        ([], by_vector({1: 1}, "v")),
        ([], {}),
    ]:
        with invalid(*naming):
            shop.search(search)
    with refused("INVALID_ARGUMENT", "FAILED_PRECONDITION"):
        shop.search(by_meaning("mug", "v"))


@both_transports
@pytest.mark.usefixtures("built_in_model")
def test_semantic_search_needs_no_shared_words(api):
    titles = {"a": "Laptop charger", "b": "Puppy food", "c": "Waterproof umbrella"}
    objects = {key: item({"title": title}) for key, title in titles.items()}
    shop = api.new_collection(FIELDS, {"embedding": embedded("{title}")}, objects)
    assert ids(shop.search(by_meaning("something for my dog to eat")))[0] == "b"
    found = shop.search(by_meaning("stay dry in the rain", filter={"title": {"$ne": "Puppy food"}}))
    assert ids(found) == ["c", "a"] and distances(found)[0] > distances(found)[1]


@pytest.mark.parametrize(
    "text, fields, expected",
    [
        ("CAFE", ["title"], ["mug"]),
        ("boot", ["title"], ["boot"]),
        ("leather winter", ["title"], ["coat"]),
        ("leather winter", ["title", "tags"], ["boot", "coat"]),
        ("evora", ["maker.town"], ["boot", "mug"]),
        ("mug OR voucher", ["title"], ["mug", "note"]),
        ('"winter coat"', ["title"], ["coat"]),
        ('"coat winter"', ["title"], []),
    ],
)
def test_text_search(shop, text, fields, expected):
    assert matches(shop, text, fields) == expected


def test_nothing_else_in_a_text_is_syntax(shop):
    for text in ["(mug", "mug*", "-mug", "mug:", "+mug!", "mug & café", "mug\\", "'mug"]:
        assert matches(shop, text) == ["mug"], text
    for text in ['"mug', "mug OR", "OR", '""', "?!", "NEAR(a b)", "a\x00b"]:
        matches(shop, text)


def test_with_text_match_any_one_word_is_enough_and_bm25_decides(api):
    titles = {
        "a": "green cup lid",
        "b": "green tea pot",
        "c": "black tea tin",
        "d": "green oak box",
        "e": "green ink pen",
    }
    titles |= {f"z{n}": "plain white card" for n in range(6)}
    objects = {key: item({"title": title}) for key, title in titles.items()}
    shop = api.new_collection(FIELDS, objects=objects, labels={"text-match": "any"})
    # Both words first, then the rarer word, then the ties by id.
    assert ids(shop.search(by_text("green tea zebra"))) == ["b", "c", "a", "d", "e"]


def test_the_language_picks_the_stemmer(api):
    objects = {"a": item({"title": "Eles correram ontem"}), "b": item({"title": "Casa amarela"})}
    shop = api.new_collection(FIELDS, objects=objects, labels={"language": "pt"})
    assert matches(shop, "correr") == ["a"]


def test_chinese_and_japanese_work_without_spaces(api):
    objects = {
        "zh": item({"title": "明天北京天气很好"}),
        "ja": item({"title": "東京で寿司を食べました"}),
    }
    shop = api.new_collection(FIELDS, objects=objects)
    assert (matches(shop, "天气"), matches(shop, "寿司")) == (["zh"], ["ja"])


def test_structured_query(shop):
    def word(text, **options):
        return {"text": {"text": text, "fields": ["title"], **options}}

    def found(query):
        return ids(shop.search({"text_search": {"structured_query": query}}))

    def combined(op, *queries):
        return {"combine": {"op": op, "sub_queries": list(queries)}}

    no_coat = {"unary": {"op": "NOT", "sub_query": word("coat")}}
    assert found(combined("AND", word("leather"), no_coat)) == ["boot"]
    assert found(combined("OR", word("mug"), {**word("voucher"), "boost": 10})) == ["note", "mug"]
    assert found(word("Gift voucher", match_type="EXACT")) == ["note"]
    assert found(word("Gift", match_type="EXACT")) == []


FILTERS = {
    "comparisons": [
        ({"price": {"$eq": 8.5}}, "mug"),
        ({"sale": {"$eq": False}}, "coat"),
        ({"maker.name": {"$eq": "Alder"}}, "boot mug"),
        ({"maker.name": {"$in": ["Birch", "Cedar"]}}, "coat"),
        ({"price": {"$gt": 90}}, "coat"),
        ({"price": {"$gte": 90}}, "boot coat"),
        ({"price": {"$lt": 90}}, "mug"),
        ({"price": {"$lte": 90}}, "boot mug"),
    ],
    "lists": [
        ({"tags": {"$eq": "winter"}}, "boot coat"),
        ({"tags": {"$in": ["shoe", "kitchen"]}}, "boot mug"),
        ({"tags": {"$all": ["winter", "shoe"]}}, "boot"),
    ],
    "missing fields": [
        ({"price": {"$ne": 90}}, "coat mug note"),
        ({"maker.name": {"$nin": ["Alder"]}}, "coat note"),
        ({"sale": {"$exists": True}}, "boot coat"),
        ({"sale": {"$exists": False}}, "mug note"),
    ],
    "logic": [
        ({"tags": {"$eq": "winter"}, "price": {"$lt": 100}}, "boot"),
        ({"price": {"$gt": 10, "$lt": 100}}, "boot"),
        (
            {
                "$or": [
                    {"price": {"$lt": 10}},
                    {"$and": [{"sale": {"$eq": True}}, {"price": {"$gt": 0}}]},
                ]
            },
            "boot mug",
        ),
        ({"$not": {"title": {"$eq": "Café mug"}}}, "boot coat note"),
    ],
}


@pytest.mark.parametrize("kind", FILTERS)
def test_filters(shop, kind):
    for condition, expected in FILTERS[kind]:
        assert ids(shop.query(filter=condition)) == expected.split(), condition
        assert shop.count(filter=condition) == len(expected.split()), condition


@both_transports
def test_a_wrong_filter_is_refused(shop):
    deep = {"price": {"$gt": 0}}
    for _ in range(10):
        deep = {"$not": deep}
    for condition in [
        {"price": {"$near": 5}},
        {"colour": {"$eq": "red"}},
        {"title": "Café mug"},
        {"price": {"$gt": "cheap"}},
        {"title": {"$in": "Café mug"}},
        {"$or": [{"price": {"$eq": n}} for n in range(1100)]},
        deep,
    ]:
        with invalid():
            shop.search(by_vector([1, 0], filter=condition))


def test_a_filter_applies_before_the_cut(ladder):
    last = {"filter": {"price": {"$gte": 140}}, "top_k": 5}
    assert ids(ladder.search(by_vector([1, 0], **last))) == rungs(140, 145)
    assert ids(ladder.search(by_text("rung", **last))) == rungs(140, 145)


def test_with_an_index_filters_the_knn_hint_and_later_writes_still_hold(api):
    objects = {f"n{n:03}": item({"price": n}, v=[300 - n, 1]) for n in range(300)}
    ladder = api.new_collection(FIELDS, objects=objects)
    index = ladder.add_index()

    found = ladder.search(by_vector([1, 0], filter={"price": {"$gte": 295}}, top_k=5))
    assert sorted(ids(found)) == rungs(295, 300)
    used = found.search_response_metadata
    assert used.used_knn or used.used_index.name == index.name

    found = ladder.search(by_vector([1, 0], top_k=50, search_hint={"knn_hint": {}}))
    assert ids(found) == rungs(50) and found.search_response_metadata.used_knn

    ladder.add("late", {"price": 300}, v=[1, 1])
    ladder.delete("n299")
    assert ids(ladder.search(by_vector([1, 0], filter={"price": {"$gte": 299}}))) == ["late"]


@both_transports
def test_output_fields(shop):
    def best(**options):
        return shop.search(by_vector([1, 0], top_k=1, **options)).results[0].data_object

    bare = best()
    assert (bare.name, data_of(bare), list(bare.vectors)) == (shop.name_of("boot"), {}, [])
    some = best(output_fields={"data_fields": ["price", "maker.town"], "vector_fields": ["v"]})
    assert (data_of(some), list(some.vectors)) == ({"price": 90, "maker": {"town": "Évora"}}, ["v"])
    whole = best(output_fields=EVERYTHING)
    assert (data_of(whole), sorted(whole.vectors)) == (GOODS["boot"]["data"], ["s", "v"])
    assert values_of(whole, "v") == [3, 4]


@both_transports
def test_query_pages_in_id_order_100_at_a_time(ladder):
    pages = [ids(page.data_objects) for page in ladder.query().pages]
    assert pages == [rungs(100), rungs(100, 150)]


def test_query_pages_by_key(api):
    letters = api.new_collection(FIELDS, objects={key: item({"title": key}) for key in "abcde"})
    token = letters.query(page_size=2).next_page_token
    letters.delete_all(["a", "b"])
    assert ids(letters.query(page_size=2, page_token=token)) == ["c", "d", "e"]


@both_transports
def test_search_pages_through_its_top_k(ladder):
    search = by_vector([1, 0], top_k=7)
    first = ladder.search(search, page_size=4)
    second = ladder.search(search, page_size=4, page_token=first.next_page_token)
    assert (ids(first), ids(second), second.next_page_token) == (rungs(4), rungs(4, 7), "")


def test_a_page_token_works_only_for_its_own_request(ladder):
    token = ladder.query(page_size=2).next_page_token
    with invalid():
        ladder.query(page_size=2, page_token=token, filter={"price": {"$gt": 5}})
    with invalid():
        ladder.query(page_size=2, page_token="nonsense")
    token = ladder.search(by_vector([1, 0]), page_size=2).next_page_token
    with invalid():
        ladder.search(by_vector([0, 1]), page_size=2, page_token=token)
