"""Downloads an export, and makes sure that it is whole before anything can use it."""

import os
import secrets
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from rankloop.connection import SLOW_CALL_SECONDS, Connection
from rankloop.errors import BadInput, IncompleteExport
from rankloop.retrying import log


def download(
    connection: Connection,
    path: str,
    query: Mapping[str, object],
    file: IO[bytes],
    progress: Callable[[int, int | None], None] | None = None,
) -> int:
    """Fills `file`, rewinds it, and gives the number of records."""
    with connection.stream("GET", path, query=query, timeout=SLOW_CALL_SECONDS) as response:
        announced = response.headers.get("x-total-count", "none")
        size = response.headers.get("x-total-bytes", "")
        total = int(size) if size.isdecimal() else None
        if (omitted := response.headers.get("x-omitted-count", "0")) != "0":
            log.warning("Pairs left out, since this format needs a negative: %s.", omitted)
        for piece in response.iter_bytes():
            file.write(piece)
            if progress:
                progress(file.tell(), total)
    complete = total in (None, file.tell())
    file.seek(0)
    count = _count_records(file, query.get("format"))
    if str(count) != announced or not complete:
        raise IncompleteExport(
            f"The export was cut off: {count} whole records came, and X-Total-Count was "
            f"{announced}. Run it again."
        )
    file.seek(0)
    return count


def is_stream(path: Path) -> bool:
    """A pipe or a device is written to and not replaced, as is the file behind /dev/stdout."""
    return path.exists() and (not path.is_file() or str(path.parent) in ("/dev", "/dev/fd"))


@contextmanager
def whole_file(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the name `path` only if the block ends well."""
    if path.is_dir():
        raise BadInput(f"{path} is a folder. Give the name of a file.")
    if is_stream(path):
        with tempfile.TemporaryFile() as spool:
            yield spool
            with path.open("ab") as device:
                shutil.copyfileobj(spool, device)
        return
    final = path.resolve()
    partial = final.with_name(f".rankloop-{secrets.token_hex(8)}.part")
    try:
        partial.touch(final.stat().st_mode if final.exists() else 0o666, exist_ok=False)
    except OSError as error:
        raise BadInput(f"{path} can't be written: {error.strerror}.") from error
    try:
        with partial.open("r+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(final)
    finally:
        partial.unlink(missing_ok=True)


def _count_records(file: IO[bytes], format: object) -> int:
    if format == "csv":
        return max(_count_rows(file) - 1, 0)
    if format != "beir":
        return sum(line.endswith(b"\n") for line in file)
    try:
        with zipfile.ZipFile(file) as archive:
            judgments = [name for name in archive.namelist() if name.startswith("qrels/")]
            return sum(_count_records(archive.open(name), "csv") for name in judgments)
    except zipfile.BadZipFile as error:
        raise IncompleteExport(
            "The export was cut off: its zip has no end. Run it again."
        ) from error


def _count_rows(file: IO[bytes]) -> int:
    """A row ends at a line break outside quotes. The `csv` module would also count half a row."""
    rows = quotes = 0
    for line in file:
        quotes += line.count(b'"')
        rows += quotes % 2 == 0 and line.endswith(b"\n")
    return rows
