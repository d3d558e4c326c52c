"""Stores each operation with the write that it reports, and makes its message."""

import hashlib
import uuid
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from google.longrunning.operations_pb2 import Operation
from google.protobuf.any_pb2 import Any as Packed
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status
from sqlalchemy import Connection, Row, delete, exists, func, insert, select

from rankloop.ranking.v1 import collection_pb2, index_pb2
from rankloop.ranking.v1.vector_search_service_pb2 import OperationMetadata
from rankloop_common.calls import Call
from rankloop_common.database import Database
from rankloop_common.errors import InvalidArgument
from rankloop_ranking.names import not_found
from rankloop_ranking.projects import store as projects
from rankloop_ranking.tables import backfills, operations

KEPT_FOR = timedelta(days=1)
MAX_REQUEST_ID_BYTES = 128

_RESOURCES: dict[str, type[collection_pb2.Collection | index_pb2.Index]] = {
    "Collection": collection_pb2.Collection,
    "Index": index_pb2.Index,
}
_RUNNING = exists().where(backfills.c.operation_id == operations.c.id)
_SELECT = select(operations, _RUNNING.label("running"))


@dataclass(frozen=True)
class Write:
    """One call that answers an operation. `target` is a name below the location `root`."""

    db: Database
    call: Call
    request_id: str
    root: str
    verb: str
    target: str
    id: str = field(default_factory=lambda: f"operation-{uuid.uuid4()}")

    def read(self) -> Operation:
        """This call's operation, as it is now."""
        with self.db.autocommit() as connection:
            return self._own(connection)

    def repeated(self) -> Operation | None:
        """The first operation, if this call repeats one."""
        if not self.request_id:
            return None
        with self.db.autocommit() as connection:
            return self._first(connection)

    def commit(self, work: Callable[[Connection], Message]) -> Operation:
        """Runs `work` unless this is a repeat. It returns the resource, `Empty`, or a `Status`.

        A project's writes take turns, so `work` can check and then act.
        """
        with self.db.begin() as tx:
            projects.lock(tx, self.call.access.project_uid)
            if self.request_id and (first := self._first(tx)):
                return first
            result = work(tx)
            statement = insert(operations).values(
                project_uid=self.call.access.project_uid,
                id=self.id,
                request_key=self._key() if self.request_id else None,
                package=self.call.package,
                verb=self.verb,
                target=self.target,
                result_type=result.DESCRIPTOR.name,
                result=result.SerializeToString(),
                create_time=func.now(),
            )
            tx.execute(statement)
            return self._own(tx)

    def _own(self, connection: Connection) -> Operation:
        return to_message(find(connection, self.call.access.project_uid, self.id), self.root)

    def _key(self) -> bytes:
        if len(self.request_id.encode()) > MAX_REQUEST_ID_BYTES:
            raise InvalidArgument(f"request_id: has at most {MAX_REQUEST_ID_BYTES} bytes.")
        return hashlib.sha256(f"{self.call.rpc.method.name} {self.request_id}".encode()).digest()

    def _first(self, connection: Connection) -> Operation | None:
        statement = _SELECT.where(
            operations.c.project_uid == self.call.access.project_uid,
            operations.c.request_key == self._key(),
        )
        row = connection.execute(statement).first()
        return to_message(row, self.root, self.call.package) if row else None


def find(connection: Connection, project: str, id: str) -> Row[Any]:
    statement = _SELECT.where(operations.c.project_uid == project, operations.c.id == id)
    if row := connection.execute(statement).first():
        return row
    raise not_found("operations", id)


def listed(tx: Connection, project: str, after: str) -> Generator[Row[Any], None, None]:
    """In the order of their ids, read a few at a time."""
    statement = _SELECT.where(operations.c.project_uid == project, operations.c.id > after)
    with tx.execute(statement.order_by(operations.c.id).execution_options(yield_per=32)) as rows:
        yield from rows


def forget(tx: Connection, project: str, id: str) -> None:
    find(tx, project, id)
    tx.execute(delete(operations).where(operations.c.project_uid == project, operations.c.id == id))


def to_message(row: Row[Any], root: str, package: str = "") -> Operation:
    """A client unpacks only its own package's types. By default that is the creator's."""
    package, target = package or row.package, f"{root}/{row.target}"
    about = OperationMetadata(target=target, verb=row.verb, api_version=package.split(".")[-1])
    about.create_time.FromDatetime(row.create_time)
    operation = Operation(name=f"{root}/operations/{row.id}", done=not row.running)
    if operation.done:
        about.end_time.FromDatetime(row.create_time)
    _pack(operation.metadata, about, package)
    if row.running:
        return operation
    if row.result_type == Status.DESCRIPTOR.name:
        operation.error.ParseFromString(row.result)
    elif row.result_type in _RESOURCES:
        resource = _RESOURCES[row.result_type].FromString(row.result)
        resource.name = target
        _pack(operation.response, resource, package)
    else:
        operation.response.type_url = "type.googleapis.com/google.protobuf.Empty"
    return operation


def _pack(packed: Packed, message: Message, package: str) -> None:
    packed.type_url = f"type.googleapis.com/{package}.{message.DESCRIPTOR.name}"
    packed.value = message.SerializeToString(deterministic=True)
