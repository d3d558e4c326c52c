"""A stack's data folder: who is using it, and the files in it."""

import json
import secrets
import shutil
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TypedDict

from rankloop.stack.errors import StackError
from rankloop.stack.files import locked, write_private
from rankloop.stack.folders import CREDENTIALS


class Process(TypedDict):
    pid: int
    address: str


def new_operator_key() -> str:
    return f"fnf_{secrets.token_hex(24)}"


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()
        self.cluster = self.path / "postgres"
        self.log = self.path / "stack.log"
        self.credentials = self.path / CREDENTIALS
        self._processes = self.path / "processes.json"
        self._writing = threading.Lock()

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Makes the folder if need be, and keeps other commands from running servers on it."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        refusal = f"The data folder {self.path} is in use by another rankloop."
        with locked(self.path / "stack.lock", refusal, patience=0.5):
            self._processes.unlink(missing_ok=True)
            try:
                yield
            finally:
                self._processes.unlink(missing_ok=True)

    @contextmanager
    def draft_cluster(self) -> Iterator[Path]:
        """An empty folder, which becomes the cluster if the block succeeds."""
        draft = self.path / "postgres.draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        try:
            yield draft
            draft.rename(self.cluster)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def processes(self) -> dict[str, Process]:
        """The running stack's children by name, or nothing while it starts."""
        try:
            processes: dict[str, Process] = json.loads(self._processes.read_bytes())
        except FileNotFoundError:
            return {}
        return processes

    def list_processes(self, processes: Mapping[str, Process]) -> None:
        with self._writing:
            write_private(self._processes, json.dumps(self.processes() | dict(processes), indent=2))

    def read_credentials(self) -> dict[str, str]:
        """Nothing if there is no such file."""
        try:
            saved = json.loads(self.credentials.read_bytes())
            return {name: str(saved[name]) for name in ("url", "api_key")}
        except FileNotFoundError:
            return {}
        except (ValueError, KeyError, TypeError):
            raise StackError(
                f"{self.credentials} is damaged. Delete it, and `rankloop up` makes a new key."
            ) from None

    def write_credentials(self, url: str, api_key: str) -> None:
        credentials = {"url": url, "account": "operator", "api_key": api_key}
        write_private(self.credentials, json.dumps(credentials, indent=2) + "\n")
