"""The descriptor set that Envoy's transcoder reads, made from the generated stubs.

A package with aliases is there under each alias too, with Google's camelCase. In our own packages
the JSON names are the fields' names, and `nullable` fields have their twins. None of this enters
Python's own descriptor pool.
"""

from collections.abc import Iterator
from typing import Any, cast

from google.api.annotations_pb2 import http
from google.protobuf import descriptor_pool
from google.protobuf.descriptor import Descriptor, FileDescriptor
from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    FieldDescriptorProto,
    FileDescriptorProto,
    FileDescriptorSet,
)
from google.protobuf.struct_pb2 import DESCRIPTOR as STRUCT

from rankloop.api.v1.options_pb2 import Alias
from rankloop_common import contracts, nulls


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
        for name, message in _messages(ours, ours.package):
            _name_for_rest(ours, message, descriptor_pool.Default().FindMessageTypeByName(name))
    return FileDescriptorSet(file=[*files.values(), *copies])


def _collect(file: FileDescriptor, files: dict[str, FileDescriptorProto]) -> None:
    """Adds the file after those that it imports."""
    if file.name not in files:
        for dependency in file.dependencies:
            _collect(dependency, files)
        files[file.name] = FileDescriptorProto.FromString(file.serialized_pb)


def _messages(
    parent: FileDescriptorProto | DescriptorProto, scope: str
) -> Iterator[tuple[str, DescriptorProto]]:
    """Each message at any depth, with its full name."""
    is_file = isinstance(parent, FileDescriptorProto)
    for message in getattr(parent, "message_type" if is_file else "nested_type"):
        yield (name := f"{scope}.{message.name}"), message
        yield from _messages(message, name)


def _name_for_rest(file: FileDescriptorProto, message: DescriptorProto, known: Descriptor) -> None:
    for field in message.field:
        field.json_name = nulls.rest_name(known.fields_by_name[field.name])
    for name, number in nulls.twins(known).items():
        # A `proto3_optional` field has a oneof of its own, so an unset twin isn't printed.
        message.field.add(
            name=f"{name}_is_null",
            json_name=name,
            number=number,
            label=FieldDescriptorProto.LABEL_OPTIONAL,
            type=FieldDescriptorProto.TYPE_ENUM,
            type_name=".google.protobuf.NullValue",
            proto3_optional=True,
            oneof_index=len(message.oneof_decl),
        )
        message.oneof_decl.add(name=f"_{name}_is_null")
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
    for _, message in _messages(file, new):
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
