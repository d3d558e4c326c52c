"""Our messages and routes, held against those of Google's packages."""

import importlib
import inspect
import re

import pytest

from rankloop_common import contracts
from support import google_clients  # noqa: F401  It sets what Google's libraries read.

PACKAGES = [
    "vectorsearch.v1",
    "vectorsearch.v1beta",
    "discoveryengine.v1",
    "discoveryengine.v1beta",
    "discoveryengine.v1alpha",
]
OUR_ADDITIONS = {"logit"}


def rpcs_of(package):
    found = [r for r in contracts.rpcs("ranking") if f"google.cloud.{package}" in r.paths]
    return [rpc for rpc in found if rpc.service.name != "Operations"]


def library(package, *below):
    return importlib.import_module(".".join([f"google.cloud.{package.replace('.', '_')}", *below]))


def transport_source(package, rpc, transport):
    service = re.sub(r"(?<!^)(?=[A-Z])", "_", rpc.service.name).lower()
    return inspect.getsource(library(package, "services", service, "transports", transport))


def facts(field):
    kind = field.message_type or field.enum_type
    siblings = field.containing_oneof.fields if field.containing_oneof else [field]
    return {
        "name": field.name.rstrip("_"),  # Python's clients add it to a reserved word.
        "json_name": field.json_name,
        "type": (field.type, kind and kind.name),
        "repeated": field.is_repeated,
        "presence": field.has_presence,
        "oneof": {each.number for each in siblings},
    }


def assert_same(ours, theirs, whole, seen):
    """`whole` says that they have no fewer fields than we do."""
    if ours.full_name in seen:
        return
    seen.add(ours.full_name)
    if whole:
        numbers = {field.number for field in ours.fields if field.name not in OUR_ADDITIONS}
        assert numbers == set(theirs.fields_by_number), ours.full_name
    for field in theirs.fields:
        own = ours.fields_by_number[field.number]
        mine, expected = facts(own), facts(field)
        mine["oneof"] &= set(theirs.fields_by_number)
        assert mine == expected, own.full_name
        if field.enum_type:
            values = [{v.name: v.number for v in each.enum_type.values} for each in (own, field)]
            assert values[0].items() >= values[1].items(), own.full_name
        if field.message_type:
            assert_same(own.message_type, field.message_type, whole, seen)


@pytest.mark.parametrize("package", PACKAGES)
def test_messages_have_googles_names_numbers_and_types(package):
    methods, seen = [rpc.method for rpc in rpcs_of(package)], set()
    messages = [each for m in methods for each in (m.input_type, m.output_type)]
    if package.startswith("vectorsearch"):
        messages.append(
            methods[-1].containing_service.file.pool.FindMessageTypeByName(
                "rankloop.ranking.v1.OperationMetadata"
            )
        )
    for ours in messages:
        if ours.file.package == "rankloop.ranking.v1":
            theirs = getattr(library(package), ours.name).pb().DESCRIPTOR
            assert_same(ours, theirs, package != "vectorsearch.v1", seen)
    assert len(seen) >= 3


@pytest.mark.parametrize("package", PACKAGES)
def test_every_call_of_googles_services_has_its_grpc_path_and_its_route(package):
    rpcs, version = rpcs_of(package), package.split(".")[1]
    paths = set()
    for rpc in rpcs:
        paths |= {
            *re.findall(
                rf'"(/google.cloud.{package}\.\S+)"', transport_source(package, rpc, "grpc")
            )
        }
        [binding] = rpc.bindings
        route = f'"method":"{binding.verb}","uri":"{binding.template.replace("v1beta", version)}",'
        route += f'"body":"{binding.body}",}}' if binding.body else "}"
        assert route in "".join(transport_source(package, rpc, "rest_base").split())
    assert paths == {rpc.paths[f"google.cloud.{package}"] for rpc in rpcs}
