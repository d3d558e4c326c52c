"""What the protos declare about each RPC: its paths, its rule and its dialect."""

import importlib
import pkgutil
import re
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from google.api.annotations_pb2 import http as http_option
from google.protobuf.descriptor import FileDescriptor, MethodDescriptor, ServiceDescriptor

from rankloop.api.v1 import options_pb2
from rankloop.api.v1.options_pb2 import DIALECT_GOOGLE, SCOPE_INTERNAL, Alias, Dialect, Rule

PARTS = ("ingest", "review", "ranking")
PATH_VARIABLE = re.compile(r"\{([\w.]+)(?:=([^}]*))?\}")


def option(descriptor: Any, extension: Any) -> Any:
    """The value of a custom option on a service, method or field."""
    return descriptor.GetOptions().Extensions[extension]


@dataclass(frozen=True)
class Binding:
    """One REST route of an RPC."""

    verb: str
    template: str
    body: str

    @property
    def variables(self) -> list[str]:
        return [match[1] for match in PATH_VARIABLE.finditer(self.template)]


@dataclass(frozen=True)
class Rpc:
    """One method of one service."""

    method: MethodDescriptor

    @property
    def service(self) -> ServiceDescriptor:
        return self.method.containing_service

    @property
    def package(self) -> str:
        return str(self.service.file.package)

    @property
    def part(self) -> str:
        """Which of the three services answers."""
        return self.package.split(".")[1]

    @cached_property
    def rule(self) -> Rule:
        """The declared rule, with its defaults filled in."""
        declared = option(self.method, options_pb2.rule)
        if not declared.scope:
            raise TypeError(f"{self.method.full_name} declares no scope")
        rule = Rule(max_bytes=1 << 20, timeout_seconds=60)
        rule.MergeFrom(declared)
        if not rule.statuses:
            rule.statuses.append(200)
        return rule

    @cached_property
    def internal(self) -> bool:
        return self.rule.scope == SCOPE_INTERNAL

    @cached_property
    def dialect(self) -> Dialect.ValueType:
        return Dialect.ValueType(option(self.service, options_pb2.dialect))

    @cached_property
    def aliases(self) -> list[Alias]:
        return list(option(self.service, options_pb2.aliases))

    @cached_property
    def paths(self) -> dict[str, str]:
        """The gRPC path under each package that the RPC answers as."""
        packages = [self.package, *(alias.package for alias in self.aliases)]
        return {name: f"/{name}.{self.service.name}/{self.method.name}" for name in packages}

    @cached_property
    def bindings(self) -> list[Binding]:
        http = option(self.method, http_option)
        return [
            Binding(verb, getattr(each, verb), each.body)
            for each in (http, *http.additional_bindings)
            if (verb := each.WhichOneof("pattern"))
        ]

    @cached_property
    def target(self) -> str | None:
        """The request's field, maybe a dotted one, that names the project or dataset."""
        for name in self.bindings[0].variables[:1] if self.bindings else ():
            if self.dialect == DIALECT_GOOGLE or name in ("project", "dataset"):
                return name
        return None

    @cached_property
    def target_is_optional(self) -> bool:
        return any(self.target not in binding.variables for binding in self.bindings)


@cache
def proto_files(part: str) -> list[FileDescriptor]:
    package = importlib.import_module(f"rankloop.{part}.v1")
    return [
        importlib.import_module(f"{package.__name__}.{module.name}").DESCRIPTOR
        for module in pkgutil.iter_modules(package.__path__)
        if module.name.endswith("_pb2")
    ]


@cache
def rpcs(part: str) -> list[Rpc]:
    return [
        Rpc(method)
        for file in proto_files(part)
        for service in file.services_by_name.values()
        for method in service.methods
    ]


def public_rpcs() -> list[Rpc]:
    """Every RPC that the gateway routes."""
    return [rpc for part in PARTS for rpc in rpcs(part) if not rpc.internal]


def in_version(template: str, alias: Alias) -> str:
    """A REST path as it is under an alias."""
    return f"/{alias.rest_version}/{template.split('/', 2)[2]}"
