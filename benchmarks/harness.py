"""What the benchmarks share: a stack to measure, interleaved timing, and the table."""

import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import grpc
import httpx

from rankloop.stack.data_folder import DataFolder
from rankloop.stack.databases import Server
from rankloop.stack.postgres import admin_url

HEADLINES = "BENCHMARK_HEADLINES"
UNLIMITED = dict.fromkeys(
    (
        "default_requests_per_utc_minute",
        "default_events_per_utc_minute",
        "default_max_retained_events",
        "default_max_retained_text_bytes",
        "default_max_training_examples",
    ),
    str(10**14),
)


@dataclass
class Stack:
    """A running `rankloop up`, and its operator's project `default`."""

    port: int
    key: str
    folder: Path
    seconds_to_ready: float

    project = "projects/operator/default"
    location = "projects/default/locations/local"

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def metadata(self) -> tuple[tuple[str, str], ...]:
        return (("authorization", f"Bearer {self.key}"),)

    @cached_property
    def http(self) -> httpx.Client:
        headers = dict(self.metadata)
        return httpx.Client(base_url=self.url, headers=headers, timeout=600, trust_env=False)

    @cached_property
    def channel(self) -> grpc.Channel:
        options = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]
        return grpc.insecure_channel(f"127.0.0.1:{self.port}", options)

    def call(self, method: str, path: str, body: object = None) -> Any:
        """The JSON answer of a REST call that must succeed."""
        response = self.http.request(method, path, json=body)
        if response.is_error:
            sys.exit(f"{method} {path}: {response.status_code} {response.text}")
        return response.json() if response.content else None

    def database_url(self, service: str) -> str:
        folder = DataFolder(self.folder)
        return Server(admin_url(folder, folder.processes()["postgres"]["address"])).url(service)

    def new_dataset(self) -> str:
        """Its name: `projects/operator/default/datasets/{id}`."""
        made = self.call("POST", f"/api/v1/{self.project}/datasets", {"name": "benchmark"})
        return f"{self.project}/datasets/{made['id']}"


@contextmanager
def running_stack(folder: Path | None = None, **settings: str) -> Iterator[Stack]:
    """A stack without rate or storage limits, in a new folder unless one is given.

    Each of `settings` becomes a `RANKLOOP_*` variable.
    """
    port = free_port()
    variables = {f"RANKLOOP_{name.upper()}": v for name, v in (UNLIMITED | settings).items()}
    with tempfile.TemporaryDirectory(prefix="rankloop-bench-") as scratch:
        folder = folder or Path(scratch, "data")
        command = [Path(sys.executable).with_name("rankloop"), "up", "--data-dir", folder]
        started = time.perf_counter()
        process = subprocess.Popen(
            [*command, "--port", str(port)], env=os.environ | variables, stdout=subprocess.DEVNULL
        )
        try:
            wait_until_ready(process, f"http://127.0.0.1:{port}/readyz")
            seconds = time.perf_counter() - started
            key = json.loads((folder / "credentials.json").read_text())["api_key"]
            yield Stack(port, key, folder, seconds)
        finally:
            process.terminate()
            process.wait()


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def wait_until_ready(process: subprocess.Popen[bytes], url: str) -> None:
    with httpx.Client(trust_env=False) as http:
        while process.poll() is None:
            try:
                if not http.get(url).is_error:
                    return
            except httpx.TransportError:
                pass
            time.sleep(0.05)
    sys.exit(f"Nothing came up at {url}.")


def cranfield(data: Path) -> list[list[str]]:
    """The queries and the passages of that BEIR set, from a folder of sets."""
    files = (data / "cranfield" / name for name in ("queries.jsonl", "corpus.jsonl"))
    records = (map(json.loads, file.read_text().splitlines()) for file in files)
    return [[record["text"] for record in each if record["text"]] for each in records]


@dataclass
class Timings:
    """The seconds that each of one side's turns took, and what each gave."""

    seconds: list[float] = field(default_factory=list)
    results: list[Any] = field(default_factory=list)

    @property
    def total(self) -> float:
        return sum(self.seconds)

    @property
    def p50_ms(self) -> float:
        return 1000 * statistics.median(self.seconds)

    @property
    def p99_ms(self) -> float:
        return 1000 * sorted(self.seconds)[int(0.99 * len(self.seconds))]


def interleave(
    sides: Mapping[str, Callable[[Any], Any]], inputs: Sequence[Any], warm_up: int = 1
) -> dict[str, Timings]:
    """Gives each input to every side in turn, so that a change of the machine's pace hits all.

    The first `warm_up` inputs are not counted.
    """
    timings = {name: Timings() for name in sides}
    for number, given in enumerate(inputs):
        for name, side in sides.items():
            started = time.perf_counter()
            result = side(given)
            if number >= warm_up:
                timings[name].seconds.append(time.perf_counter() - started)
                timings[name].results.append(result)
    return timings


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """As Markdown."""

    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:,.0f}" if value >= 999.5 else f"{value:.3g}"
        return f"{value:,}" if isinstance(value, int) else str(value)

    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(cell, row))} |", flush=True)


def headline(work: str, against: str, measured: str, target: str, quality: str = "") -> None:
    """Prints a figure that has a target, and notes it for the table of `all.py`."""
    print(f"\n{work}: {measured}{against and ' against '}{against} (target {target}) {quality}")
    with Path(os.environ.get(HEADLINES, os.devnull)).open("a") as noted:
        print(json.dumps([work, against, measured, target, quality]), file=noted)
