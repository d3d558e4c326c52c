"""An export is written to a temporary file, counted, and only then sent.

So no transaction waits for a client's download, and the headers can say what is to come.
"""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Self

import msgspec
from google.api.httpbody_pb2 import HttpBody
from sqlalchemy import Connection

from rankloop_common.calls import Call
from rankloop_common.errors import Cancelled
from rankloop_review.tables import Query, Record

JSON_LINES = "application/x-ndjson"
_MESSAGE_BYTES = 512 << 10
_encode_lines = msgspec.json.Encoder().encode_lines


def json_lines(records: Iterable[object]) -> bytes:
    lines = _encode_lines(records)
    if not lines.isascii():
        # JSON allows these as they are, but many readers take them for the end of a line.
        for character in "\x85\u2028\u2029":
            lines = lines.replace(character.encode(), b"\\u%04x" % ord(character))
    return lines


class Spool:
    def __init__(self, call: Call) -> None:
        self._call = call
        self.file: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115
        self.records = 0
        self.omitted = 0
        """Pairs that the format can't hold."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.file.close()

    def read(self, tx: Connection, query: Query, size: int = 500) -> Iterator[Sequence[Record]]:
        """The query's rows in batches, for as long as the caller waits."""
        with tx.execute(query, execution_options={"yield_per": size}) as result:
            for rows in result.partitions(size):
                self.check_wanted()
                yield rows

    def check_wanted(self) -> None:
        if self._call.gone():
            raise Cancelled

    def write_json(self, records: Sequence[object]) -> None:
        self.file.write(json_lines(records))
        self.records += len(records)

    def send(self, file_name: str, media_type: str) -> Iterator[HttpBody]:
        call = self._call
        call.set_header("x-total-count", str(self.records))
        call.set_header("x-total-bytes", str(self.file.tell()))
        if self.omitted:
            call.set_header("x-omitted-count", str(self.omitted))
        call.set_header("content-disposition", f'attachment; filename="{file_name}"')
        self.file.seek(0)
        # An empty file is still one message, which carries the media type.
        yield HttpBody(content_type=media_type, data=self.file.read(_MESSAGE_BYTES))
        while data := self.file.read(_MESSAGE_BYTES):
            yield HttpBody(content_type=media_type, data=data)
