"""The OpenAPI document is true: generated requests get no 500 and no reply outside it."""

import json

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from rankloop_api import MODEL, ok
from rankloop_common import contracts
from rankloop_gateway.routes import OPENAPI

DOCUMENT = json.loads(OPENAPI.read_text())
# `/v1beta` has all that Google's other versions have.
OPERATIONS = [
    (verb, path)
    for path, verbs in DOCUMENT["paths"].items()
    for verb in verbs
    if not path.startswith(("/v1/", "/v1alpha/"))
]
CONFORMANCE = [status_code_conformance, content_type_conformance, response_schema_conformance]
MODES = schemathesis.GenerationMode


@pytest.fixture(scope="module")
def schema(stack):
    return schemathesis.openapi.from_url(f"{stack.url}/api/v1/openapi.json")


def test_it_is_valid_and_has_every_public_rpc(schema):
    schema.validate()
    described = {
        op["x-grpc-method"] for verbs in DOCUMENT["paths"].values() for op in verbs.values()
    }
    assert described == {rpc.paths[rpc.package] for rpc in contracts.public_rpcs()}


@pytest.mark.parametrize(("verb", "path"), OPERATIONS)
def test_generated_requests(stack, schema, owner, project, ds, verb, path):
    ds.add_event()
    ds.add_event("promoted")
    [pair_id] = ok(ds.promote("promoted", [1], 2))["example_ids"]
    caller = owner.operator if "/admin/" in path or path.endswith("/accounts") else owner
    real = {
        "owner_slug": owner.slug,
        "project_slug": project.slug,
        "project": project.slug,
        "dataset_id": str(ds.id),
        "event_id": "e1" if verb != "get" else "promoted",
        "pair_id": str(pair_id),
        "slug": MODEL,
        "collection": "c",
        "key_id": "0",
    }
    if "{collection}" in path:
        collections = f"{stack.url}/v1/projects/{project.slug}/locations/here/collections"
        assert owner.http.post(f"{collections}?collection_id=c", json={}).ok
    operation = schema[path][verb]
    names = [each.name for each in operation.path_parameters]
    fixed = {"path_parameters": {name: real.get(name, "x") for name in names}} if names else {}
    valid = operation.as_strategy(**fixed)
    has_body = "requestBody" in DOCUMENT["paths"][path][verb]
    cases = valid | operation.as_strategy(MODES.NEGATIVE, **fixed) if has_body else valid

    @seed(1)
    @settings(
        max_examples=6,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.one_of(cases))
    def check(case):
        response = case.call(headers={"Authorization": f"Bearer {caller.key}"})
        # Cloud Storage is refused as not implemented, which is no fault.
        faults = [] if response.status_code == 501 else [not_a_server_error]
        case.validate_response(response, checks=[*faults, *CONFORMANCE])

    check()
