"""Data objects: odd data, masks, embedded fields, and the limits of replies."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.ranking_api import (
    EVERYTHING,
    ONCE,
    SPARSE,
    both_transports,
    by_meaning,
    by_text,
    by_vector,
    cosine,
    data_of,
    dense,
    embedded,
    ids,
    invalid,
    item,
    refused,
    values_of,
)

FIELDS = {"title": "string", "year": "integer", "parts": [{"text": "string", "page": "integer"}]}


@both_transports
def test_any_json_comes_back_as_written(api):
    data = {
        "title": "nul\x00 café e\u0301 \U0001f6b2",
        "a\x00.b": {"": [[], {}, [None]], "big": 1e300, "id": 2**53, "tiny": -5e-324},
    }
    books = api.new_collection(FIELDS, {"s": SPARSE}, {"a": item(data, s={})})
    assert data_of(books.get("a")) == data and "s" in books.get("a").vectors
    [found] = books.search(by_text("nul", output_fields={"data_fields": ["*"]})).results
    assert data_of(found.data_object) == data
    assert books.count(filter={"title": {"$contains": "\x00"}}) == 1
    assert books.change(description="\x00").description == books.describe().description


@both_transports
def test_data_of_32_levels_goes_through_every_call_and_33_are_refused(api):
    def nested(levels):
        return {"title": "Deep"} | ({"inner": nested(levels - 1)} if levels > 1 else {})

    def add(levels):
        request = api.version.BatchCreateDataObjectsRequest.pb()(parent=books.name)
        request.requests.add(data_object_id=f"d{levels}").data_object.data.update(nested(levels))
        wrapped = api.version.BatchCreateDataObjectsRequest.wrap(request)
        api.objects.batch_create_data_objects(wrapped, **ONCE)

    books = api.new_collection(FIELDS)
    add(32)
    [found] = books.fuse([by_text("deep", output_fields=EVERYTHING)]).results
    assert data_of(found.data_object) == data_of(books.get("d32")) == nested(32)
    with invalid():
        add(33)


@both_transports
def test_a_masked_path_that_the_update_lacks_is_removed(api):
    stored = item({"title": "Atlas", "size": {"width": 1, "height": 2}}, v=[1, 2], w=[3])
    books = api.new_collection(FIELDS, {"v": dense(2), "w": dense(1)}, {"a": stored})
    mask = ["data.size.width", "data.new.deep", "data.none.deep", "vectors.v"]
    found = books.update("a", {"new": {"deep": None}}, mask)
    assert data_of(found) == {"title": "Atlas", "size": {"height": 2}, "new": {"deep": None}}
    assert list(found.vectors) == ["w"] and found.update_time > found.create_time
    assert ids(books.search(by_vector([1, 2]))) == []
    for wrong in ["title", "vectors.none", "vectors.v.dense"]:
        with invalid("update_mask"):
            books.update("a", mask=[wrong])


def test_a_mask_over_rest_finds_a_camel_case_key(api):
    books = api.new_collection(FIELDS, objects={"a": item({"inStock": 1, "on_sale": 1})})
    path = f"/v1/{books.name_of('a')}?updateMask=data.inStock,data.on_sale"
    reply = api.raw.patch(path, {"data": {"inStock": 2, "on_sale": 3}})
    assert reply.json()["data"] == {"inStock": 2, "on_sale": 3}


def test_an_update_is_checked_as_the_whole_object(api):
    books = api.new_collection(FIELDS, objects={"a": item({"one": "x" * 600_000})})
    with invalid("data"):
        books.update("a", {"two": "x" * 600_000})
    assert list(data_of(books.get("a"))) == ["one"]


def test_a_batch_names_each_object_once_and_in_its_own_collection(api):
    books, other = (api.new_collection(FIELDS, objects={"a": item()}) for _ in range(2))
    with invalid("twice"):
        books.delete_all(["a", "a"])
    with refused("NOT_FOUND"):
        books.delete_all(["a", "b"])
    with invalid("name"):
        request = {"parent": books.name, "requests": [{"name": other.name_of("a")}]}
        api.objects.batch_delete_data_objects(request, **ONCE)
    for items, status in [
        ([{"data_object_id": "b", "parent": other.name}], "INVALID_ARGUMENT"),
        ([{"data_object_id": ".."}], "INVALID_ARGUMENT"),
        ([{"data_object_id": "b"}] * 2, "ALREADY_EXISTS"),
    ]:
        with refused(status):
            api.objects.batch_create_data_objects({"parent": books.name, "requests": items}, **ONCE)
    assert (books.count(), other.count()) == (1, 1)


def test_output_fields_lead_through_lists_and_name_the_metadata(api):
    data = {"parts": [{"text": "a", "page": 1}, {"page": 2}], "loose": 1, "year": 3}
    books = api.new_collection(FIELDS, objects={"a": item(data, v=[1, 0])})
    asked = {"data_fields": ["parts.text", "loose", "year.x"], "metadata_fields": ["etag"]}
    [found] = books.query(output_fields=asked)
    assert data_of(found) == {"parts": [{"text": "a"}, {}], "loose": 1}
    assert (found.etag, found.create_time) == (books.get("a").etag, None)
    with invalid("metadata_fields"):
        books.query(output_fields={"metadata_fields": ["size"]})


def test_past_32_mib_a_page_is_shortened_and_a_search_is_refused(api):
    books, names = api.new_collection(FIELDS), [f"b{n:02}" for n in range(36)]
    for half in (names[:18], names[18:]):
        made = books.add_all({name: item({"blob": "x" * 1_000_000}, v=[1, 0]) for name in half})
        assert ids(made.data_objects) == half
    pages = [ids(page.data_objects) for page in books.query(output_fields=EVERYTHING).pages]
    assert pages == [names[:33], names[33:]]

    search = by_vector([1, 0], top_k=36, output_fields={"data_fields": ["*"]})
    with invalid("ask for less"):
        books.search(search)
    with invalid("ask for less"):
        books.batch([by_vector([1, 0], top_k=18, output_fields=EVERYTHING)] * 2)
    books.update_all({name: item({"year": 1}) for name in names})
    assert books.count(filter={"year": {"$eq": 1}}) == 36


def test_over_rest_the_limit_is_on_the_json(api):
    objects = {f"b{n:02}": item({"blob": "<" * 500_000}, v=[1, 0]) for n in range(12)}
    books = api.new_collection(FIELDS, objects=objects)
    path = f"/v1beta/{books.name}/dataObjects"
    page = api.raw.post(f"{path}:query", {"output_fields": EVERYTHING})
    assert 30 << 20 < len(page.content) <= 32 << 20 and page.json()["nextPageToken"]
    search = by_vector([1, 0], top_k=12, output_fields=EVERYTHING)
    assert "Ask for less" in api.raw.post(f"{path}:search", search).text
    assert len(books.search(search).results) == 12


@pytest.mark.usefixtures("built_in_model")
class TestEmbeddedFields:
    def test_a_supplied_vector_serves_vector_search_and_never_semantic_search(self, api):
        objects = {
            "dog": item({"title": "Puppy food"}, e=[0, 0, 0, 9]),
            "sea": item({"title": "Sailing boats"}, e=[9, 0, 0, 0]),
        }
        books = api.new_collection(FIELDS, {"e": embedded("{title}", dimensions=4)}, objects)
        assert ids(books.search(by_meaning("feed my dog", "e"))) == ["dog", "sea"]
        assert ids(books.search(by_vector([1, 0, 0, 0], "e"))) == ["sea", "dog"]

        made = values_of(books.update("sea", {"title": "Kibble for dogs"}), "e")
        [best, _] = books.search(by_vector(made, "e", distance_metric="COSINE_DISTANCE")).results
        assert (best.data_object.data_object_id, best.distance) == ("sea", pytest.approx(1))

    def test_a_removed_vector_stays_away_until_its_text_changes(self, api):
        books = api.new_collection(FIELDS, {"e": embedded("{title}")}, {"a": item({"title": "A"})})
        books.update("a", mask=["vectors.e"])
        assert list(books.update("a", {"year": 1}).vectors) == []
        assert list(books.update("a", {"title": "B"}).vectors) == ["e"]

    def test_replacing_all_vectors_leaves_the_embedded_ones_filled(self, api):
        fields = {name: embedded("{title}", dimensions=2) for name in ("e", "own", "gone")}
        objects = {"a": item({"title": "A"}, own=[9, 9], v=[1, 0])}
        books = api.new_collection(FIELDS, {**fields, "v": dense(2), "s": SPARSE}, objects)
        made = values_of(books.update("a", mask=["vectors.gone"]), "e")
        found = books.update("a", mask=["vectors"], s={1: 1})
        assert sorted(found.vectors) == ["e", "gone", "own", "s"]
        assert [values_of(found, name) for name in fields] == [made] * 3

    def test_updates_at_once_lose_nothing_and_leave_the_vector_of_the_last_text(
        self, api, built_in_model
    ):
        field = embedded("{title} {year}", built_in_model, 384)
        books = api.new_collection(FIELDS, {"e": field}, {"a": item({"title": "Start", "year": 0})})
        for turn in range(3):
            titles = [{"title": f"{word} {turn}"} for word in ("Violins", "Granite", "Ferries")]
            changes = [*titles, {"year": 1990 + turn}, {f"key{turn}": True}]
            with ThreadPoolExecutor(5) as pool:
                list(pool.map(lambda data: books.update("a", data), changes))
            found = books.get("a")
            data = data_of(found)
            assert (data["year"], data[f"key{turn}"]) == (1990 + turn, True)
            text = f"{data['title']} {1990 + turn}"
            [expected] = api.embeddings().create(model=built_in_model, input=text).data
            assert cosine(values_of(found, "e"), expected.embedding) > 0.9999
