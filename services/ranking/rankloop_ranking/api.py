"""The ranking service's handler classes."""

from rankloop_common import contracts
from rankloop_common.errors import Unimplemented


def _refuse(self: object, request: object, call: object) -> None:
    raise Unimplemented


SERVICES = tuple(
    type(name, (), {method.name: _refuse for method in service.methods})
    for file in contracts.proto_files("ranking")
    for name, service in file.services_by_name.items()
)
