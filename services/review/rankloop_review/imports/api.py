"""The handlers of the routes that import pairs."""

import io
from collections.abc import Iterable, Iterator

from rankloop.review.v1.imports_pb2 import ImportFileRequest, ImportReport, ImportRowsRequest
from rankloop_common.calls import Call
from rankloop_common.errors import Cancelled, Malformed
from rankloop_common.tabular import Format, Row, UnreadableFile, read_rows
from rankloop_review.backend import Backend
from rankloop_review.imports.importer import Importer
from rankloop_review.imports.shapes import FileOptions, SentRows

_ROWS_BETWEEN_CHECKS = 1000


class ImportService(Backend):
    def ImportFile(
        self, request: ImportFileRequest, call: Call, options: FileOptions
    ) -> ImportReport:
        data = request.http_body.data
        try:
            # It is read through once first, so that a file that breaks off stores nothing.
            for _ in _while_wanted(call, _read(data, options.format)[1]):
                pass
        except UnreadableFile as error:
            raise Malformed.at("body", kind="file_invalid", message=str(error)) from None
        format, rows = _read(data, options.format)
        return Importer(self.db, call.access, format, options.tag).run(_while_wanted(call, rows))

    def ImportRows(self, _: ImportRowsRequest, call: Call, sent: SentRows) -> ImportReport:
        rows = (Row(row.line or place, vars(row)) for place, row in enumerate(sent.rows, 1))
        return Importer(self.db, call.access, sent.format, sent.tag).run(rows)


def _read(data: bytes, format: Format | None) -> tuple[Format, Iterator[Row]]:
    file = io.BytesIO(data)
    return read_rows(file, format, required=("anchor", "positive"), optional=("negative",))


def _while_wanted(call: Call, rows: Iterable[Row]) -> Iterator[Row]:
    for number, row in enumerate(rows):
        if number % _ROWS_BETWEEN_CHECKS == 0 and call.gone():
            raise Cancelled
        yield row
