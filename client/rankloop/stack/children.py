"""Child processes that are started again when they die, and never outlive their parent."""

import logging
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from rankloop.stack.errors import StackError

STOP_SECONDS = 25
"""How long a child has to stop, which is more than a service takes to drain."""
_LONGEST_PAUSE = 4
_log = logging.getLogger(__name__)
output = logging.getLogger("rankloop.output")
"""Gets each line that a child prints."""


@dataclass(frozen=True)
class Launch:
    """A command, and the further arguments of `Popen` that it runs with."""

    command: Sequence[str | Path]
    options: dict[str, Any] = field(default_factory=dict)


@contextmanager
def _on_parting(script: str, *arguments: str) -> Iterator["subprocess.Popen[bytes]"]:
    """A shell, leading a new process group, that runs `script` once the block or we have ended.

    It waits for its input to close, which the kernel does however this process dies.
    """
    command = ["/bin/sh", "-c", f"read -r _; {script}", "guard", *arguments]
    environment = {"PATH": os.defpath}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, process_group=0, env=environment, cwd="/"
    ) as guard:
        yield guard


@contextmanager
def socket_folder() -> Iterator[Path]:
    """A new 0700 folder. It is in /tmp, as a socket's path may have only about 100 bytes."""
    folder = tempfile.mkdtemp(prefix="rankloop-", dir="/tmp")
    with _on_parting('rm -rf -- "$1"', folder):
        yield Path(folder)


@contextmanager
def guarded(launch: Launch, **streams: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """Runs `launch` in a process group that is killed once the block or we have ended.

    Being in its own group, it also misses the terminal's Ctrl-C, and can be stopped in its turn.
    """
    with (
        _on_parting("kill -s KILL 0") as guard,
        subprocess.Popen(
            launch.command,
            process_group=guard.pid,
            stdin=subprocess.DEVNULL,
            **launch.options,
            **streams,
        ) as process,
    ):
        try:
            yield process
        finally:
            # macOS refuses a group whose members are all dead.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(guard.pid, signal.SIGKILL)


def run(failure: str, launch: Launch, stdout: IO[bytes] | int = subprocess.PIPE) -> bytes:
    """Runs a program to its end, and returns what it printed. `failure` leads the error."""
    with guarded(launch, stdout=stdout, stderr=subprocess.PIPE) as process:
        printed, complaints = process.communicate()
    if process.returncode:
        lines = complaints.decode(errors="replace").splitlines()
        raise StackError(f"{failure}: {_cause(process.returncode, lines)}")
    return printed


def _cause(status: int, last_lines: Sequence[str]) -> str:
    if status < 0:
        return f"it got {signal.Signals(-status).name}"
    # PostgreSQL and its tools go on to print hints, and a farewell.
    marked = [line for line in last_lines if any(m in line for m in ("FATAL:", "PANIC:", "error:"))]
    return (marked or last_lines or [f"it exited with status {status}"])[-1].strip()


class Child:
    """One part of the stack. `prepare` gives its launch, anew for each start."""

    def __init__(
        self,
        name: str,
        address: str,
        prepare: Callable[[], AbstractContextManager[Launch]],
        stop_signal: signal.Signals = signal.SIGTERM,
    ) -> None:
        self.name, self.address, self.stop_signal = name, address, stop_signal
        self._prepare = prepare
        self._life = ExitStack()
        self._pause = 0.0
        self._last_lines: deque[str] = deque(maxlen=10)

    @property
    def pid(self) -> int:
        return self._process.pid

    def start(self) -> None:
        self._started = time.monotonic()
        with self._prepare() as launch:
            running = guarded(launch, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
            self._process = self._life.enter_context(running)
        self._last_lines.clear()
        assert self._process.stdout
        # The reader owns a copy of the pipe, so that it can drain it after the process is gone.
        pipe = os.fdopen(os.dup(self._process.stdout.fileno()), "rb")
        self._reader = threading.Thread(target=self._relay, args=[pipe], daemon=True)
        self._reader.start()

    def ask_to_stop(self) -> None:
        self._process.send_signal(self.stop_signal)
        self._process.send_signal(signal.SIGCONT)

    def end(self, deadline: float) -> None:
        """Waits for it to stop, and kills it at the `deadline`."""
        with self._life, suppress(subprocess.TimeoutExpired):
            self._process.wait(deadline - time.monotonic())

    def check(self) -> None:
        """Raises the cause if it has died."""
        if cause := self.cause_of_death():
            raise StackError(f"{self.name} can't start: {cause}")

    def cause_of_death(self) -> str | None:
        if (status := self._process.poll()) is None:
            return None
        self._life.close()
        self._reader.join(1)
        return _cause(status, list(self._last_lines))

    def keep_alive(self, stopping: threading.Event, on_restart: Callable[[], None]) -> None:
        """Until `stopping`. The pause before a start grows while it keeps failing."""
        while not stopping.wait(0.1):
            if not (cause := self.cause_of_death()):
                continue
            _log.warning("%s stopped, and is being started again: %s", self.name, cause)
            # A kill from outside says nothing about whether the next start will work.
            failing = self._process.returncode > 0 and time.monotonic() - self._started < 30
            self._pause = min(2 * self._pause + 0.25, _LONGEST_PAUSE) if failing else 0
            if stopping.wait(self._pause):
                return
            try:
                self.start()
                on_restart()
            except (StackError, OSError) as error:
                _log.warning("%s: %s", self.name, error)
                stopping.wait(1)

    def _relay(self, pipe: IO[bytes]) -> None:
        with pipe:
            while chunk := pipe.readline(1 << 20):
                if line := chunk.decode(errors="replace").rstrip():
                    self._last_lines.append(line)
                    output.info("%s", line)


@contextmanager
def started(children: Sequence[Child]) -> Iterator[None]:
    """Starts them. At the end it asks them all to stop, and kills those that take too long."""
    running: list[Child] = []
    try:
        for child in children:
            child.start()
            running.append(child)
        yield
    finally:
        deadline = time.monotonic() + STOP_SECONDS
        for child in running:
            child.ask_to_stop()
        for child in running:
            child.end(deadline)
