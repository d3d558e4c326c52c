"""Every RPC checks its caller. The cases come from the descriptors, so a new RPC is among them."""

import re
from operator import attrgetter

import grpc
import pytest

from rankloop.api.v1 import options_pb2 as scopes
from rankloop_common import contracts
from support.rpcs import RPCS, refusal, request_type

ALL = [rpc for part in contracts.PARTS for rpc in contracts.rpcs(part)]
INTERNAL = [rpc for rpc in ALL if rpc.internal]
GUARDED = [rpc for rpc in ALL if not rpc.internal and rpc.rule.scope != scopes.SCOPE_PUBLIC]


def each(rpcs):
    return pytest.mark.parametrize("rpc", rpcs, ids=lambda rpc: rpc.method.name)


@pytest.fixture(scope="module")
def ds(owner):
    return owner.new_project().new_dataset()


@pytest.fixture(scope="module")
def keys(owner, ds):
    other = owner.new_project().slug
    return {
        "stranger": owner.new_account().key,
        "report": owner.with_new_key("report").key,
        "search": owner.with_new_key("search").key,
        "tied elsewhere": owner.with_new_key("all", project_slug=other).key,
    }


def request_about(rpc, ds):
    """A request whose path variables name things of the owner's."""
    request = request_type(rpc)()
    for name, pattern in contracts.PATH_VARIABLE.findall(rpc.bindings[0].template):
        google = pattern.replace("projects/*", f"projects/{ds.project.slug}").replace("*", "x")
        value = {"dataset": ds.name, "project": ds.project.name}.get(name, google or str(ds.id))
        parent, _, field = name.rpartition(".")
        setattr(attrgetter(parent)(request) if parent else request, field, value)
    return request


def test_only_signing_in_is_public():
    assert [rpc.method.name for rpc in ALL if rpc not in INTERNAL + GUARDED] == ["SignIn"]


@each(GUARDED)
def test_a_route_below_a_project_is_checked_against_that_project(rpc):
    assert bool(rpc.target) == bool(re.search(r"projects/\*", rpc.bindings[0].template))


@each(GUARDED)
def test_no_key_or_a_wrong_one_is_refused_under_every_name(channel, ds, rpc):
    for path in rpc.paths.values():
        for key in (None, "fnf_" + "0" * 48):
            refused = refusal(channel, rpc, request_about(rpc, ds), key, path=path)
            assert (refused.status, refused.code) == ("UNAUTHENTICATED", "unauthenticated")


@each([rpc for rpc in GUARDED if rpc.target])
@pytest.mark.parametrize("who", ["stranger", "tied elsewhere"])
def test_anothers_project_is_not_found(channel, ds, keys, rpc, who):
    expected = "retrieval_dataset_not_found" if rpc.target == "dataset" else "project_not_found"
    assert refusal(channel, rpc, request_about(rpc, ds), keys[who]).code == expected


@each([rpc for rpc in GUARDED if rpc.rule.scope != scopes.SCOPE_ANY])
def test_a_key_of_the_wrong_scope_is_forbidden(channel, ds, keys, owner, rpc):
    wrong = {
        scopes.SCOPE_REPORT: ["search"],
        scopes.SCOPE_SEARCH: ["report"],
        scopes.SCOPE_ALL: ["report", "search"],
        scopes.SCOPE_ACCOUNT: ["report", "search", "tied elsewhere"],
        scopes.SCOPE_OPERATOR: list(keys),
    }[rpc.rule.scope]
    for who in wrong:
        refused = refusal(channel, rpc, request_about(rpc, ds), keys[who])
        assert (refused.status, refused.code) == ("PERMISSION_DENIED", "forbidden")


@pytest.mark.parametrize("scope", [scopes.SCOPE_REPORT, scopes.SCOPE_SEARCH])
def test_a_narrow_scope_changes_nothing_that_is_stored_but_events(scope):
    writes = re.compile(r"(Batch)?(Create|Update|Delete|Set|Reset|Erase|Edit|Save|Promote|Import)")
    found = {name for name, rpc in RPCS.items() if rpc.rule.scope == scope and writes.match(name)}
    assert found <= {"CreateEmbeddings"}  # OpenAI's name for a call that stores nothing.


@each(INTERNAL)
def test_a_call_between_services_needs_their_token_and_has_no_route(stack, channel, rpc):
    token = [("x-service-token", stack.service_token)]
    assert refusal(channel, rpc, {}, stack.api_key, token).status == "UNIMPLEMENTED"
    with grpc.insecure_channel(stack.addresses(rpc.part)[0]) as direct:
        for metadata in ([], [("x-service-token", "wrong")]):
            assert refusal(direct, rpc, {}, stack.api_key, metadata).code == "wrong_service_token"
