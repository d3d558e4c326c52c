"""Private files that are whole or absent, and locks that end with their holders."""

import fcntl
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from rankloop.stack.errors import StackError


class Locked(StackError):
    """Another process holds the lock."""


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file of mode 0600, which takes the place of `path` if the block succeeds."""
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(handle, "wb") as file:
            yield file
            file.flush()
            os.fsync(handle)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def write_private(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


@contextmanager
def locked(path: Path, refusal: str, patience: float = 0) -> Iterator[int]:
    """Holds a lock, and yields its descriptor. A child that inherits it holds the lock too."""
    give_up = time.monotonic() + patience
    with path.open("ab") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() >= give_up:
                    raise Locked(refusal) from None
                time.sleep(0.05)
        yield file.fileno()
