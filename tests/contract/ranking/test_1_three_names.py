"""One contract under three names, over gRPC and REST."""

import pytest
from google.cloud import vectorsearch_v1, vectorsearch_v1beta

from rankloop_api import Resource, connect, random_slug
from support import google_clients
from support.ranking_api import (
    ONCE,
    Api,
    both_transports,
    by_vector,
    data_of,
    dense,
    ids,
    item,
    refused,
    schema,
)

FIELDS = {"title": "string"}
VERSIONS = {"v1": vectorsearch_v1, "v1beta": vectorsearch_v1beta}


@pytest.fixture(scope="module")
def pair(apis):
    objects = {"near": item({"title": "Near"}, v=[1, 0]), "long": item({"title": "Long"}, v=[3, 4])}
    return apis["grpc"].new_collection(FIELDS, objects=objects)


@both_transports
@pytest.mark.parametrize("version", VERSIONS)
def test_a_collection_from_creation_to_deletion(fresh, version):
    api = Api(fresh.project, fresh.transport, VERSIONS[version])
    name = f"{api.parent}/collections/books"
    operation = api.start_collection(
        "books", data_schema=schema(FIELDS), vector_schema={"v": dense(2)}
    )
    made = operation.result(60)
    assert (made.name, data_of(made, "data_schema")) == (name, schema(FIELDS))

    again = api.admin.get_operation({"name": operation.operation.name}, **ONCE)
    unpacked = api.version.Collection.pb()()
    assert again.done and again.response.Unpack(unpacked) and unpacked.name == name

    books = api.collection("books")
    assert books.change(display_name="Books").display_name == "Books"
    [listed] = api.admin.list_collections(parent=api.parent, **ONCE)
    assert (listed.name, listed.display_name) == (name, "Books")
    assert books.describe().vector_schema["v"].dense_vector.dimensions == 2

    books.drop()
    with refused("NOT_FOUND"):
        books.describe()


@both_transports
def test_an_index_from_creation_to_deletion(api):
    books = api.new_collection(FIELDS, objects={"a": item(v=[1, 0])})
    name = f"{books.name}/indexes/by_v"
    assert books.add_index("by_v", filter_fields=["title"]).name == name
    with refused("ALREADY_EXISTS"):
        books.add_index("by_v")

    change = {
        "index": {"name": name, "display_name": "V"},
        "update_mask": {"paths": ["display_name"]},
    }
    assert api.admin.update_index(change, **ONCE).result(60).display_name == "V"
    assert api.admin.get_index(name=name, **ONCE).index_field == "v"
    assert [index.name for index in api.admin.list_indexes(parent=books.name, **ONCE)] == [name]

    api.admin.delete_index(name=name, **ONCE).result(60)
    assert list(api.admin.list_indexes(parent=books.name, **ONCE)) == []


@both_transports
def test_v1_and_v1beta_see_the_same_objects(api):
    beta = api.new_collection(FIELDS, objects={"old": item(v=[1, 0])})
    stable = Api(api.project, api.transport, vectorsearch_v1).collection(beta.id)
    stable.add("new", {"title": "New"}, v=[2, 0])
    assert data_of(beta.get("new")) == {"title": "New"}
    assert ids(stable.fuse([by_vector([1, 0])])) == ["new", "old"]


def test_our_own_package_takes_the_same_bytes(api, pair):
    call = google_clients.channel(api.url, api.key).unary_unary(
        "/rankloop.ranking.v1.DataObjectSearchService/SearchDataObjects",
        vectorsearch_v1beta.SearchDataObjectsRequest.serialize,
        vectorsearch_v1beta.SearchDataObjectsResponse.deserialize,
    )
    request = vectorsearch_v1beta.SearchDataObjectsRequest(parent=pair.name, **by_vector([1, 0]))
    assert ids(call(request, timeout=30)) == ["long", "near"]


def test_the_location_picks_nothing_and_comes_back_as_asked(api, pair):
    elsewhere = Api(api.project, location="europe-west4").collection(pair.id)
    assert elsewhere.describe().name == elsewhere.name != pair.name
    assert elsewhere.get("near").name == elsewhere.name_of("near")
    assert elsewhere.search(by_vector([1, 0])).results[0].data_object.name == elsewhere.name_of(
        "long"
    )


@both_transports
def test_another_accounts_project_is_not_found(api, account, pair):
    key = Api(account.new_account().new_project()).key
    stranger = Api(api.project, api.transport, key=key)
    with refused("NOT_FOUND"):
        stranger.collection(pair.id).search(by_vector([1, 0]))
    with refused("NOT_FOUND"):
        stranger.new_collection(FIELDS)


def test_a_collection_belongs_to_one_project(fresh, pair):
    with refused("NOT_FOUND"):
        fresh.collection(pair.id).get("near")


@both_transports
def test_a_wrong_key_is_unauthenticated(api, pair):
    with refused("UNAUTHENTICATED"):
        Api(api.project, api.transport, key="fnf_" + random_slug()).collection(pair.id).describe()


def test_cloud_storage_is_unimplemented_and_the_message_says_what_to_use(api, pair):
    source = {"contents_uri": "gs://example/in/", "error_uri": "gs://example/errors/"}
    with refused("UNIMPLEMENTED", naming=["rankloop index"]):
        api.admin.import_data_objects({"name": pair.name, "gcs_import": source}, **ONCE).result(60)
    target = {"export_uri": "gs://example/out/", "format_": "JSONL"}
    with refused("UNIMPLEMENTED", naming=["rankloop index"]):
        api.admin.export_data_objects(
            {"name": pair.name, "gcs_destination": target}, **ONCE
        ).result(60)


@pytest.mark.parametrize("version", VERSIONS)
def test_rest_takes_both_spellings_and_any_enum_form_and_answers_in_camel_case(api, pair, version):
    query = {"vector": {"values": [1, 0]}}
    for body in [
        {"vector_search": {**query, "search_field": "v", "distance_metric": "cosine_distance"}},
        {"vectorSearch": {**query, "searchField": "v", "distanceMetric": "COSINE_DISTANCE"}},
        {"vectorSearch": {**query, "searchField": "v", "distanceMetric": 2}},
    ]:
        response = api.raw.post(f"/{version}/{pair.name}/dataObjects:search", body)
        assert response.status_code == 200, response.text
        assert [r["dataObject"]["dataObjectId"] for r in response.json()["results"]] == [
            "near",
            "long",
        ]


def assert_error(response, code, status):
    error = response.json()["error"]
    assert (response.status_code, error["code"], error["status"]) == (code, code, status)
    assert isinstance(error["message"], str) and error["message"]


def test_rest_errors_have_googles_shape(api, pair):
    search = f"/v1beta/{pair.name}/dataObjects:search"
    assert_error(api.raw.post(search, by_vector([1, 0, 0])), 400, "INVALID_ARGUMENT")
    assert_error(api.raw.get(f"/v1beta/{pair.name_of('nobody')}"), 404, "NOT_FOUND")
    assert_error(Resource(connect(None), api.url).get(f"/v1/{pair.name}"), 401, "UNAUTHENTICATED")


@pytest.mark.parametrize("body", [b'{"vector_search": {', b'{"page_size": "a \\"few\\""}'])
def test_malformed_json_has_the_same_shape(api, pair, body):
    response = api.raw.post_raw(f"/v1beta/{pair.name}/dataObjects:search", body)
    assert_error(response, 400, "INVALID_ARGUMENT")
