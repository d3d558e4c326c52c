"""Loading models from their files: once for each digest, within a memory budget."""

import ctypes
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rankloop_common.errors import FailedPrecondition, Unavailable
from rankloop_ranking.models.caller import Caller
from rankloop_ranking.models.files import ModelFiles, find_files, is_folder, stamp_of
from rankloop_ranking.models.interface import Kind, Pin, Unloadable
from rankloop_ranking.models.settings import ModelSettings
from rankloop_ranking.models.shelf import Shelf

if TYPE_CHECKING:
    from rankloop_ranking.models.encoder import Encoder

log = logging.getLogger(__name__)


class Loader:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._files = Shelf[ModelFiles](1024)
        self._encoders = Shelf["Encoder"](settings.model_memory_mb, lambda it: it.megabytes)
        # Building takes several times the memory that the model keeps, so one is built at a time.
        self._building = threading.Lock()
        self._closed = False

    def load(self, kind: Kind, name: str, source: str, caller: Caller) -> tuple[Pin, "Encoder"]:
        files = self._find(name, source, caller)
        return files.pin, self._encoder(kind, name, files, caller)

    def load_pinned(self, name: str, pin: Pin, caller: Caller) -> "Encoder":
        if loaded := self._encoders.peek(("embedder", pin.digest)):
            return loaded
        try:
            files = self._find(name, pin.source, caller)
        except FailedPrecondition:
            if is_folder(pin.source):
                raise
            # A commit that only changed the model's card has the same digest, and serves as well.
            files = self._find(name, pin.source.partition("@")[0], caller)
        if files.pin.digest != pin.digest:
            raise model_has_changed(pin)
        return self._encoder("embedder", name, files, caller)

    def close(self) -> None:
        """Wait for a build, which would crash if the interpreter ended under it."""
        self._closed = True
        with self._building:
            pass

    def _find(self, name: str, source: str, caller: Caller) -> ModelFiles:
        def find() -> ModelFiles:
            with explained(name):
                return find_files(source, self._settings.model_dir)

        with explained(name):
            stamp = stamp_of(Path(source)) if is_folder(source) else None
        return self._files.get((source, stamp), find, caller)

    def _encoder(self, kind: Kind, name: str, files: ModelFiles, caller: Caller) -> "Encoder":
        def build() -> "Encoder":
            with self._building:
                if self._closed:
                    raise Unavailable("The service is stopping.")
                try:
                    with explained(name):
                        return self._build(kind, files)
                finally:
                    _return_freed_memory()

        return self._encoders.get((kind, files.pin.digest), build, caller)

    def _build(self, kind: Kind, files: ModelFiles) -> "Encoder":
        # The runtime is slow to import, and the service should be listening before that.
        from rankloop_ranking.models.encoder import Encoder

        if sum(size for _, size, _ in files.stamp) > self._settings.model_memory_mb * 2**20:
            raise Unloadable("its files are larger than RANKLOOP_MODEL_MEMORY_MB")
        self._check_unchanged(files)
        encoder = Encoder(files.folder, kind, exact=self._settings.model_precision == "fp32")
        self._check_unchanged(files)
        return encoder

    def _check_unchanged(self, files: ModelFiles) -> None:
        if stamp_of(files.folder) != files.stamp:
            self._files.forget(files)
            raise Unloadable("its files changed while it was loading, so retry shortly")


def _return_freed_memory() -> None:
    """glibc keeps the hundreds of megabytes that a build frees, unless it is told otherwise."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def model_has_changed(pin: Pin) -> FailedPrecondition:
    return FailedPrecondition(
        f"The model at {pin.source} is no longer the one that made the stored vectors. "
        "Put that one back, or index the data into a new collection."
    )


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn whatever goes wrong with a model's files into a refusal that says why."""
    try:
        yield
    except Unloadable as reason:
        log.warning("The model %s can't be loaded: %s", name, reason)
        raise reason.refusal(name) from None
    except Exception as error:  # The libraries that parse the files raise every class there is.
        log.exception("The model %s can't be loaded", name)
        damaged = Unloadable(f"its files are damaged or unreadable ({type(error).__name__})")
        raise damaged.refusal(name) from None
