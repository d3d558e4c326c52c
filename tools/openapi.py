"""Makes the OpenAPI document from the protos and the strict models: `python tools/openapi.py`."""

import importlib
import json
import re
import tempfile
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from openapi_schemas import ERRORS, Schemas
from pydantic import BaseModel
from stubs import PROTOS, run_protoc

from rankloop.api.v1.options_pb2 import DIALECT_GOOGLE, SCOPE_PUBLIC, Scope
from rankloop_common import contracts
from rankloop_common.contracts import Binding, Rpc
from rankloop_common.endpoints import shape_of
from rankloop_gateway.routes import OPENAPI

Json = dict[str, Any]

_OUR_NAMES = {
    "projects/*/*": "projects/{owner_slug}/{project_slug}",
    "datasets/*": "datasets/{dataset_id}",
}
_SECURITY = {
    "key": {"type": "http", "scheme": "bearer", "description": "An API key, `fnf_...`."},
    "session": {
        "type": "apiKey",
        "in": "header",
        "name": "X-Session-Secret",
        "description": "A session's secret. The cookie that signing in set must come with it.",
    },
}


def document() -> Json:
    with tempfile.TemporaryDirectory() as folder:
        compiled = Path(folder, "protos.binpb")
        run_protoc(sorted(PROTOS.rglob("*.proto")), "--include_source_info", f"-o{compiled}")
        schemas = Schemas(compiled.read_bytes())
    paths: dict[str, Json] = {}
    tags = {}
    for rpc in contracts.public_rpcs():
        tags[_tag(rpc)] = schemas.comments[rpc.service.full_name]
        for suffix, template, binding in _routes(rpc):
            path = _path(template, rpc)
            operation = _operation(rpc, binding, path, schemas)
            operation["operationId"] = rpc.method.name + suffix
            paths.setdefault(path, {})[binding.verb] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "rankloop", "version": version("rankloop")},
        "tags": [{"name": name, "description": about} for name, about in tags.items()],
        "security": [{name: []} for name in _SECURITY],
        "paths": paths,
        "components": {"schemas": schemas.components, "securitySchemes": _SECURITY},
    }


def _tag(rpc: Rpc) -> str:
    return f"{rpc.part}.{rpc.service.name}"


def _routes(rpc: Rpc) -> Iterator[tuple[str, str, Binding]]:
    """Each route: what sets its operation's id apart, its template and its binding."""
    aliases = [alias for alias in rpc.aliases if alias.rest_version]
    for number, binding in enumerate(rpc.bindings):
        suffix = str(number + 1) if number else ""
        if not aliases:
            yield suffix, binding.template, binding
        for alias in aliases:
            template = contracts.in_version(binding.template, alias)
            yield f"{suffix}_{alias.rest_version}", template, binding


def _path(template: str, rpc: Rpc) -> str:
    """The template with a parameter for each `*`."""

    def spell_out(variable: re.Match[str]) -> str:
        pattern = variable[2] or f"{{{variable[1]}}}"
        if rpc.dialect != DIALECT_GOOGLE:
            for stars, names in _OUR_NAMES.items():
                pattern = pattern.replace(stars, names)
        return re.sub(r"(\w+?)((?<=x)es|s)/\*", r"\1\2/{\1}", pattern)

    return contracts.PATH_VARIABLE.sub(spell_out, template)


def _operation(rpc: Rpc, binding: Binding, path: str, schemas: Schemas) -> Json:
    in_path = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in re.findall(r"\{(\w+)\}", path)
    ]
    describe = _google_request if rpc.dialect == DIALECT_GOOGLE else _strict_request
    in_query, body = describe(rpc, binding, schemas)
    operation = {
        "tags": [_tag(rpc)],
        "description": schemas.comments[rpc.method.full_name],
        "x-scope": Scope.Name(rpc.rule.scope).removeprefix("SCOPE_").lower(),
        "x-grpc-method": rpc.paths[rpc.package],
        "parameters": in_path + in_query,
        "responses": _responses(rpc, schemas),
    }
    if body:
        operation["requestBody"] = {"required": True, "content": body}
    if rpc.rule.scope == SCOPE_PUBLIC:
        operation["security"] = []
    return operation


def _strict_request(rpc: Rpc, binding: Binding, schemas: Schemas) -> tuple[list[Json], Json]:
    shape, request = _shape(rpc), rpc.method.input_type
    file = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
    if shape is None:
        return [], file if binding.body else {}
    schema = schemas.of_shape(shape, _payload(request))
    if binding.body and not getattr(shape, "from_query", False):
        return [], _json(schema)
    required = schema.get("required", ())
    parameters = [
        {"name": name, "in": "query", "required": name in required, "schema": field}
        for name, field in schema["properties"].items()
    ]
    return parameters, file if binding.body else {}


def _google_request(rpc: Rpc, binding: Binding, schemas: Schemas) -> tuple[list[Json], Json]:
    request = rpc.method.input_type
    if binding.body == "*":
        return [], _json(schemas.of_message(request, google=True))
    parameters = [
        {"name": field.json_name, "in": "query", "schema": schemas.of_field(field, google=True)}
        for field in request.fields
        if field.name not in (binding.body, *binding.variables) and _fits_a_query(field)
    ]
    body = request.fields_by_name.get(binding.body)
    return parameters, _json(schemas.of_field(body, google=True)) if body else {}


def _fits_a_query(field: FieldDescriptor) -> bool:
    return not field.message_type or field.message_type.name == "FieldMask"


def _shape(rpc: Rpc) -> type[BaseModel] | None:
    services = importlib.import_module(f"rankloop_{rpc.part}.api").SERVICES
    [service] = [each for each in services if each.__name__ == rpc.service.name]
    return shape_of(getattr(service, rpc.method.name))


def _payload(request: Descriptor) -> Descriptor:
    """The message whose fields a REST body has."""
    oneof = request.oneofs_by_name.get("payload")
    return oneof.fields[0].message_type if oneof else request


def _responses(rpc: Rpc, schemas: Schemas) -> Json:
    answer = rpc.method.output_type
    if answer.full_name == "google.api.HttpBody":
        content: Json = {"*/*": {}}
    else:
        content = _json(schemas.of_message(answer, google=rpc.dialect == DIALECT_GOOGLE))
    responses: Json = {
        str(status): {"description": "Success", **({} if status == 204 else {"content": content})}
        for status in rpc.rule.statuses
    }
    name, schema = ERRORS[rpc.dialect]
    refusal = {"description": "Refusal", "content": _json(schemas.named(name, lambda: schema))}
    return {**responses, "4XX": refusal, "503": refusal, "504": refusal, "501": refusal}


def _json(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}


if __name__ == "__main__":
    OPENAPI.write_text(json.dumps(document(), indent=1) + "\n")
