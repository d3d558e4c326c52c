"""Collections, indexes and their operations."""

import uuid
from concurrent.futures import ThreadPoolExecutor

from google.cloud import vectorsearch_v1

from rankloop_api import ok, random_slug
from support.ranking_api import (
    ONCE,
    SPARSE,
    Api,
    both_transports,
    by_meaning,
    by_text,
    by_vector,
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
from support.stacks import eventually

FIELDS = {"title": "string"}


def create(api, collection_id, request_id="", **collection):
    request = {"parent": api.parent, "collection_id": collection_id, "collection": collection}
    return api.admin.create_collection({**request, "request_id": request_id}, **ONCE)


def change(books, paths, **fields):
    request = {"collection": {"name": books.name, **fields}, "update_mask": {"paths": paths}}
    return books.api.admin.update_collection(request, **ONCE).result(60)


@both_transports
def test_a_repeated_request_id_gets_the_first_operation_also_at_once(api):
    name, request_id = random_slug(), str(uuid.uuid4())
    with ThreadPoolExecutor(4) as pool:
        made = list(pool.map(lambda _: create(api, name, request_id), range(4)))
    assert len({each.operation.name for each in made}) == 1

    delete = {"name": api.collection(name).name, "request_id": str(uuid.uuid4())}
    first = api.admin.delete_collection(delete, **ONCE)
    create(api, name).result(60)
    assert api.admin.delete_collection(delete, **ONCE).operation.name == first.operation.name
    assert api.collection(name).describe().name.endswith(name)


@both_transports
def test_operations_are_read_again_by_their_own_project_in_any_location(fresh, api):
    made = create(Api(fresh.project, api.transport, vectorsearch_v1), "books")
    name = made.operation.name.replace("us-central1", "asia-east1")
    again = fresh.admin.get_operation({"name": name}, **ONCE)
    collection = vectorsearch_v1.Collection.pb()()
    assert again.response.Unpack(collection) and "/asia-east1/" in collection.name
    assert (made.metadata.verb, made.metadata.api_version) == ("create", "v1")
    with refused("NOT_FOUND"):
        api.admin.get_operation(
            {"name": name.replace(fresh.project.slug, api.project.slug)}, **ONCE
        )

    listed = fresh.admin.list_operations({"name": fresh.parent}, **ONCE)
    assert [each.name for each in listed.operations] == [made.operation.name]
    fresh.admin.cancel_operation({"name": name}, **ONCE)
    fresh.admin.delete_operation({"name": name}, **ONCE)
    with refused("NOT_FOUND"):
        fresh.admin.get_operation({"name": name}, **ONCE)


def test_collections_and_indexes_are_paged(fresh):
    for name in "cab":
        create(fresh, name, vector_schema={"s": SPARSE})
        fresh.collection("c").add_index(name, "s", store_fields=["anything"])
    pages = fresh.admin.list_collections({"parent": fresh.parent, "page_size": 2}, **ONCE).pages
    assert [[each.name[-1] for each in page.collections] for page in pages] == [["a", "b"], ["c"]]
    request = {"parent": fresh.collection("c").name, "page_size": 1}
    assert [each.name[-1] for each in fresh.admin.list_indexes(request, **ONCE)] == ["a", "b", "c"]


def test_the_language_is_the_projects_and_then_fixed(fresh):
    ok(fresh.project.patch("/ranking-settings", {"language": "pt"}))
    books = fresh.new_collection(FIELDS, objects={"a": item({"title": "Eles correram"})})
    ok(fresh.project.patch("/ranking-settings", {"language": "de"}))
    assert ids(books.search(by_text("correr zebra"))) == []
    assert dict(books.change(labels={"text-match": "any"}).labels) == {
        "language": "pt",
        "text-match": "any",
    }
    assert ids(books.search(by_text("correr zebra"))) == ["a"]
    for name, value in [("language", "en"), ("text-match", "most")]:
        with invalid(name):
            books.change(labels={name: value})
    with invalid("language"):
        fresh.new_collection(FIELDS, labels={"language": "klingon"})


def test_a_request_may_repeat_the_served_model_but_not_set_it(api, built_in_model):
    books = api.new_collection(FIELDS, {"e": embedded("{title}")})
    labels = dict(books.describe().labels)
    assert (
        dict(books.change(labels=labels).labels) == dict(books.change(labels={}).labels) == labels
    )
    with invalid("served-model"):
        books.change(labels={"served-model.e": "mine"})
    for field in (embedded("{title}", built_in_model, 384), embedded("A {title}"), dense(768)):
        with invalid("vector_schema.e"):
            books.change(vector_schema={"e": field})
    with invalid("dimensions"):
        api.new_collection(FIELDS, {"e": embedded("{title}", built_in_model, 100)})
    with invalid("model_id"):
        api.new_collection(FIELDS, {"e": embedded("{title}", "no-such-model")})


@both_transports
def test_a_mask_can_add_one_field_and_the_objects_that_are_there_get_it(api, built_in_model):
    books = api.new_collection(FIELDS, objects={"a": item({"title": "Sailing"}, v=[1, 0])})
    assert ids(books.search(by_vector([1, 0]))) == ["a"]
    changed = change(
        books,
        ["data_schema.properties.first_author", "vector_schema.embedding"],
        data_schema=schema({"first_author": "string"}),
        vector_schema={"embedding": embedded("{title} {first_author}")},
        display_name="Not in the mask",
    )
    assert data_of(changed, "data_schema") == schema({**FIELDS, "first_author": "string"})
    assert (sorted(changed.vector_schema), changed.display_name) == (["embedding", "v"], "")
    assert ids(books.search(by_meaning("boats"))) == ["a"]
    with invalid("update_mask"):
        change(books, ["colour"])


def test_a_field_can_come_to_be_embedded_and_keeps_the_supplied_vectors(api, built_in_model):
    objects = {"sea": item({"title": "Sailing"}, v=[1, 0]), "dog": item({"title": "Puppies"})}
    books = api.new_collection(FIELDS, objects=objects)
    assert ids(books.search(by_vector([1, 0]))) == ["sea"]
    books.change(vector_schema={"v": embedded("{title}", dimensions=2)})
    assert ids(books.search(by_meaning("boats", "v"))) == ["sea", "dog"]
    assert ids(books.search(by_vector([1, 0]))) == ["sea", "dog"]
    assert values_of(books.get("sea"), "v") == [1, 0]


def test_updates_of_one_collection_at_once_all_hold(api):
    books = api.new_collection(FIELDS)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda key: change(books, [f"labels.{key}"], labels={key: "x"}), "abcdef"))
    assert set(books.describe().labels) == {*"abcdef", "language"}


def test_a_search_key_reads_and_searches_and_changes_nothing(api, account):
    books = api.new_collection(FIELDS, objects={"a": item({"title": "Atlas"})})
    reader = Api(api.project, key=account.with_new_key("search").key).collection(books.id)
    assert reader.describe().name and reader.get("a").etag and reader.count() == 1
    assert ids(reader.search(by_text("atlas"))) == ["a"]
    for write in (lambda: reader.add("b"), lambda: reader.delete("a"), reader.drop):
        with refused("PERMISSION_DENIED"):
            write()
    with refused("PERMISSION_DENIED"):
        Api(api.project, key=account.with_new_key("report").key).collection(books.id).get("a")


def test_a_deleted_project_leaves_no_row(fresh, stack, built_in_model):
    books = fresh.new_collection(FIELDS, objects={"a": item({"title": "Atlas"})})
    books.add_index()
    fresh.rank(["egg"])
    with stack.database("ranking") as db:
        query = "SELECT uid, project_uid FROM collections WHERE id = %s"
        uid, project = db.execute(query, [books.id]).fetchone()
        assert fresh.project.delete("").status_code == 204
        left = """
            SELECT 1 FROM objects WHERE collection_uid = %(uid)s
            UNION SELECT 1 FROM collections WHERE uid = %(uid)s
            UNION SELECT 1 FROM projects WHERE uid = %(project)s
        """
        eventually(lambda: not db.execute(left, {"uid": uid, "project": project}).fetchone())
    with refused("NOT_FOUND"):
        books.get("a")
