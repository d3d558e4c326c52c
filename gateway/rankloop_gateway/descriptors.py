"""The descriptor set that Envoy's transcoder reads, made from the generated stubs.

A package with aliases is there under each alias too, with Google's camelCase. In our own packages
the JSON names are the fields' names, and `nullable` fields have their twins. None of this enters
Python's own descriptor pool.
"""

from collections.abc import Iterator
from typing import Any, cast

from google.api.annotations_pb2 import http
from google.protobuf.descriptor import FileDescriptor
from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    FieldDescriptorProto,
    FileDescriptorProto,
    FileDescriptorSet,
)
from google.protobuf.struct_pb2 import DESCRIPTOR as STRUCT

from rankloop.api.v1 import options_pb2
from rankloop.api.v1.options_pb2 import Alias
from rankloop_common import contracts
from rankloop_common.nulls import TWIN_OFFSET


def descriptor_set() -> FileDescriptorSet:
    files: dict[str, FileDescriptorProto] = {}
    for file in (STRUCT, *(f for part in contracts.PARTS for f in contracts.proto_files(part))):
        _collect(file, files)
    aliases = {
        (rpc.package, alias.package): alias
        for rpc in contracts.public_rpcs()
        for alias in rpc.aliases
        if alias.rest_version
    }
    copies = [
        _renamed(file, alias)
        for (package, _), alias in aliases.items()
        for file in files.values()
        if file.package == package
    ]
    for ours in (each for each in files.values() if each.package.startswith("rankloop.")):
        for message in _messages(ours):
            for field in message.field:
                field.json_name = field.name
            _add_twins(ours, message)
    return FileDescriptorSet(file=[*files.values(), *copies])


def _collect(file: FileDescriptor, files: dict[str, FileDescriptorProto]) -> None:
    """Adds the file after those that it imports."""
    if file.name not in files:
        for dependency in file.dependencies:
            _collect(dependency, files)
        files[file.name] = FileDescriptorProto.FromString(file.serialized_pb)


def _messages(parent: FileDescriptorProto | DescriptorProto) -> Iterator[DescriptorProto]:
    is_file = isinstance(parent, FileDescriptorProto)
    for message in getattr(parent, "message_type" if is_file else "nested_type"):
        yield message
        yield from _messages(message)


def _add_twins(file: FileDescriptorProto, message: DescriptorProto) -> None:
    for field in list(message.field):
        if field.options.Extensions[options_pb2.nullable]:
            # A `proto3_optional` field has a oneof of its own, so an unset twin isn't printed.
            message.field.add(
                name=f"{field.name}_is_null",
                json_name=field.name,
                number=field.number + TWIN_OFFSET,
                label=FieldDescriptorProto.LABEL_OPTIONAL,
                type=FieldDescriptorProto.TYPE_ENUM,
                type_name=".google.protobuf.NullValue",
                proto3_optional=True,
                oneof_index=len(message.oneof_decl),
            )
            message.oneof_decl.add(name=f"_{field.name}_is_null")
            message.options.deprecated_legacy_json_field_conflicts = True
            if STRUCT.name not in file.dependency:
                file.dependency.append(STRUCT.name)


def _renamed(original: FileDescriptorProto, alias: Alias) -> FileDescriptorProto:
    old, new = original.package, alias.package
    old_folder, new_folder = old.replace(".", "/"), new.replace(".", "/")
    file = FileDescriptorProto()
    file.CopyFrom(original)
    file.name, file.package = file.name.replace(old_folder, new_folder), new
    file.dependency[:] = [name.replace(old_folder, new_folder) for name in file.dependency]
    for message in _messages(file):
        for field in message.field:
            if field.type_name:
                field.type_name = field.type_name.replace(old, new)
    for service in file.service:
        for method in service.method:
            method.input_type = method.input_type.replace(old, new)
            method.output_type = method.output_type.replace(old, new)
            rule = method.options.Extensions[cast(Any, http)]
            for binding in (rule, *rule.additional_bindings):
                if verb := binding.WhichOneof("pattern"):
                    setattr(binding, verb, contracts.in_version(getattr(binding, verb), alias))
    return file
