"""Collections, data objects, automatic embeddings and templates."""

import math

import pytest

from rankloop_api import random_slug
from support.ranking_api import (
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
    schema,
    values_of,
)

FIELDS = {"title": "string", "year": "integer", "size": {"width": "number", "height": "number"}}
VECTORS = {"v": dense(2), "second_v": dense(2), "s": SPARSE}
ATLAS = {"title": "Atlas", "year": 1999, "size": {"width": 20, "height": 30}}


@pytest.fixture
def books(api):
    return api.new_collection(FIELDS, VECTORS, {"atlas": item(ATLAS, v=[1, 2], second_v=[3, 4])})


def test_collection_ids(api):
    described = {"data_schema": schema(FIELDS), "vector_schema": VECTORS}
    for wrong in ["Books", "1books", "my_books", "books-", "b" * 64]:
        with invalid():
            api.start_collection(wrong, **described).result(60)
    longest = random_slug().ljust(63, "x")
    api.start_collection(longest, **described).result(60)
    with refused("ALREADY_EXISTS"):
        api.start_collection(longest, **described).result(60)


@both_transports
def test_object_ids(books):
    for fine in ["7", "Doc_1.v2~draft", "0b9c1f0e-6f0a-4b7e-9d55-3f1c2a7e8d10", "x" * 128]:
        books.add(fine, {"title": fine})
        assert data_of(books.get(fine)) == {"title": fine}
    for wrong in ["a b", "a/b", "x" * 129]:
        with invalid():
            books.add(wrong, {"title": wrong})
    with refused("ALREADY_EXISTS"):
        books.add("atlas", {"title": "Another"})


@both_transports
def test_an_object_comes_back_as_written_until_it_is_deleted(books):
    data = {"title": "São João 東京 🚲", "year": 2020, "undeclared": [True, None, {"a": 0.5}]}
    assert books.add("b", data, v=[0.5, -2], s={3: 1.5, 70_000: 2}).name == books.name_of("b")
    found = books.get("b")
    assert (found.data_object_id, data_of(found), values_of(found, "v")) == ("b", data, [0.5, -2])
    sparse = found.vectors["s"].sparse
    assert dict(zip(sparse.indices, sparse.values, strict=True)) == {3: 1.5, 70_000: 2}

    books.delete("b")
    with refused("NOT_FOUND"):
        books.get("b")


def test_a_wrong_object_is_refused_and_the_message_names_the_field(books):
    for field, wrong in [
        ("year", item({"year": "1999"})),
        ("width", item({"size": {"width": "wide"}})),
        ("third_v", item(third_v=[1, 2])),
        ("second_v", item(second_v=[1, 2, 3])),
        ("second_v", item(second_v=[1, math.nan])),
        ("second_v", item(second_v=[1, math.inf])),
    ]:
        with invalid(field):
            books.add_all({"b": wrong})
    for indices in [[4, 4], [-1, 4], [4]]:
        with invalid():
            books.add_all(
                {"b": {"vectors": {"s": {"sparse": {"indices": indices, "values": [1, 2]}}}}}
            )
    assert books.count() == 1


def test_a_vector_has_at_most_4096_dimensions(api):
    with invalid():
        api.new_collection(FIELDS, {"v": dense(4097)})
    wide = api.new_collection(FIELDS, {"v": dense(4096)}, {"a": item(v=[1] * 4096)})
    assert wide.search(by_vector([1] * 4096)).results[0].distance == 4096


def test_the_schema_is_draft_7_under_either_name_with_only_its_own_refs(api):
    def described(ref):
        year = {"type": "number", "minimum": 1450}
        return {
            "type": "object",
            "definitions": {"year": year},
            "properties": {"year": {"$ref": ref}},
        }

    books = api.collection(random_slug())
    with invalid():
        api.start_collection(
            books.id, data_schema=described("other.json#/year"), vector_schema=VECTORS
        ).result(60)
    api.start_collection(
        books.id, schema=described("#/definitions/year"), vector_schema=VECTORS
    ).result(60)
    books.add("new", {"year": 1450})
    with invalid("year"):
        books.add("old", {"year": 1449})


def test_schemas_only_grow(books):
    for shrunk in [
        {"data_schema": schema({"title": "string"})},
        {"data_schema": schema({**FIELDS, "title": "number"})},
        {"vector_schema": {**VECTORS, "v": dense(3)}},
    ]:
        with refused("INVALID_ARGUMENT", "FAILED_PRECONDITION"):
            books.change(**shrunk)
    books.change(
        data_schema=schema({**FIELDS, "author": "string"}), vector_schema={**VECTORS, "w": dense(1)}
    )
    books.add("b", {"author": "Ada"}, w=[1])
    assert (
        ids(books.search(by_text("ada", ["author"])))
        == ids(books.search(by_vector([1], "w")))
        == ["b"]
    )


@both_transports
def test_deleting_a_collection_with_objects_needs_force_and_leaves_nothing(api, books):
    with refused("FAILED_PRECONDITION"):
        books.drop()
    assert books.count() == 1
    books.drop(force=True)
    api.start_collection(books.id, data_schema=schema(FIELDS), vector_schema=VECTORS).result(60)
    assert books.count() == 0
    assert ids(books.search(by_vector([1, 2]))) == ids(books.search(by_text("atlas"))) == []


@both_transports
def test_an_update_without_a_mask_merges_top_level_keys_and_vectors(books):
    books.update("atlas", {"size": {"width": 21}}, v=[5, 6])
    found = books.get("atlas")
    assert data_of(found) == {**ATLAS, "size": {"width": 21}}
    assert (values_of(found, "v"), values_of(found, "second_v")) == ([5, 6], [3, 4])


@both_transports
def test_an_update_with_a_mask_replaces_just_those_paths(books):
    sent = {"title": "Globe", "size": {"width": 21, "height": 31}}
    books.update("atlas", sent, ["data.size.width", "vectors.second_v"], v=[5, 6], second_v=[7, 8])
    found = books.get("atlas")
    assert data_of(found) == {**ATLAS, "size": {"width": 21, "height": 30}}
    assert (values_of(found, "v"), values_of(found, "second_v")) == ([1, 2], [7, 8])

    books.update("atlas", {"title": "Globe"}, ["data"])
    assert data_of(books.get("atlas")) == {"title": "Globe"}


def test_a_stale_etag_is_aborted(books):
    etag = books.get("atlas").etag
    books.update("atlas", {"year": 2000}, etag=etag)
    with refused("ABORTED"):
        books.update("atlas", {"year": 2001}, etag=etag)
    with refused("ABORTED"):
        books.delete("atlas", etag)
    assert data_of(books.get("atlas"))["year"] == 2000


@both_transports
def test_a_batch_is_all_or_nothing(books):
    books.add_all({"b": item({"year": 1}), "c": item({"year": 2})})
    with refused("ALREADY_EXISTS"):
        books.add_all({"d": item({"year": 3}), "atlas": item({"year": 4})})
    with invalid():
        books.update_all({"b": item({"year": 5}), "c": item({"year": "six"})})
    with refused("NOT_FOUND"):
        books.update_all({"b": item({"year": 5}), "nobody": item({"year": 6})})
    assert (ids(books.query()), data_of(books.get("b"))) == (["atlas", "b", "c"], {"year": 1})

    books.update_all({"b": item({"year": 5}), "c": item({"year": 6})})
    assert [data_of(books.get(key))["year"] for key in "bc"] == [5, 6]
    books.delete_all(["atlas", "c"])
    assert ids(books.query()) == ["b"]


def test_a_batch_holds_1_to_1000_objects(books):
    for size in (0, 1001):
        with invalid():
            books.add_all({f"b{n}": item({"year": n}) for n in range(size)})
    books.add_all({f"b{n}": item({"year": n}) for n in range(1000)})
    assert books.count() == 1001


@both_transports
def test_data_is_limited_in_size_and_a_request_may_pass_4_mib(books):
    with invalid():
        books.add("huge", {"blob": "x" * 1_100_000})
    books.add_all({f"b{n}": item({"blob": "x" * 900_000}) for n in range(6)})
    assert len(books.get("b5").data["blob"]) == 900_000


@both_transports
def test_data_is_limited_in_depth(api, books):
    """Past 32 levels protobuf's own parser gives up, which gRPC would report as INTERNAL."""

    def add(levels):
        request = api.version.CreateDataObjectRequest(
            parent=books.name, data_object_id=f"d{levels}"
        )
        level = type(request).pb(request).data_object.data
        for _ in range(levels - 1):
            level = level.get_or_create_struct("inner")
        level["leaf"] = 1
        api.objects.create_data_object(request, **ONCE)

    add(30)
    with invalid():
        add(34)


def test_the_next_search_sees_a_write(books):
    def found():
        return ids(books.search(by_text("globe"))), ids(books.search(by_vector([1, 0], top_k=1)))

    books.add("b", {"title": "Globe"}, v=[9, 0])
    assert found() == (["b"], ["b"])
    books.update("b", {"title": "Map"}, v=[0, 9])
    assert found() == ([], ["atlas"])
    books.update("b", {"title": "Globe"}, v=[9, 0])
    books.delete("b")
    assert found() == ([], ["atlas"])


@pytest.mark.usefixtures("built_in_model")
class TestAutomaticEmbeddings:
    @pytest.mark.parametrize(
        "model, size", [("text-embedding-004", 4), ("gemini-embedding-001", 3072)]
    )
    def test_googles_models_are_served_at_the_declared_size_and_length_1(self, api, model, size):
        books = api.new_collection(
            FIELDS, {"e": embedded("{title}", model, size)}, {"a": item(ATLAS)}
        )
        values = values_of(books.get("a"), "e")
        assert (len(values), math.hypot(*values)) == (size, pytest.approx(1, abs=1e-3))
        assert books.describe().labels["served-model.e"] not in ("", model)

    def test_an_update_of_the_text_embeds_it_again(self, api):
        objects = {
            "a": item({"title": "Baking sourdough bread"}),
            "b": item({"title": "Learning the piano"}),
        }
        books = api.new_collection(FIELDS, {"embedding": embedded("{title}")}, objects)
        assert ids(books.search(by_meaning("how to make a loaf"))) == ["a", "b"]
        books.update_all(
            {"a": item({"title": "Repairing a tractor"}), "b": item({"title": "Baking rye bread"})}
        )
        assert ids(books.search(by_meaning("how to make a loaf"))) == ["b", "a"]

    def test_a_supplied_vector_wins(self, api, built_in_model):
        size = len(api.embeddings().create(model=built_in_model, input="a").data[0].embedding)
        books = api.new_collection(FIELDS, {"e": embedded("{title}", built_in_model, size)})
        supplied = [1] + [0] * (size - 1)
        books.add("a", ATLAS, e=supplied)
        books.update("a", {"year": 2000})
        assert values_of(books.get("a"), "e") == supplied

    @pytest.mark.parametrize(
        "template, data, text",
        [
            (
                "{{ title }} by {body.text}",
                {"title": "Rivers", "body": {"text": "Ada"}},
                "Rivers by Ada",
            ),
            ("{year}", {"year": 3}, "3"),
            ("{tags}", {"tags": ["red", "wool"]}, "red wool"),
            ("{parts.text}", {"parts": [{"text": "salt"}, {"text": "lake"}]}, "salt lake"),
            ("{title}{body.text}", {"title": "Rivers"}, "Rivers"),
        ],
        ids=["paths", "number", "list", "list of objects", "missing field"],
    )
    def test_a_template_gives_the_same_vector_as_its_text(self, api, template, data, text):
        fields = {"title": "string", "plain": "string", "year": "number", "tags": ["string"]}
        fields |= {"body": {"text": "string"}, "parts": [{"text": "string"}]}
        books = api.new_collection(
            fields, {"filled": embedded(template), "plain": embedded("{plain}")}
        )
        books.add("a", {**data, "plain": text})
        found = books.get("a")
        assert cosine(values_of(found, "filled"), values_of(found, "plain")) > 0.98

    def test_a_template_may_use_only_declared_fields(self, api):
        with invalid("subtitle", "text_template"):
            api.new_collection(FIELDS, {"e": embedded("{title} {subtitle}")})
