"""Looking models up by name, language, a project's source, or pin."""

import math
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from rankloop_common.errors import FailedPrecondition, InvalidArgument, Refusal
from rankloop_ranking.models import names
from rankloop_ranking.models.caller import Caller
from rankloop_ranking.models.cores import usable_cores
from rankloop_ranking.models.endpoint import Connection
from rankloop_ranking.models.files import download, is_allowed, is_folder
from rankloop_ranking.models.interface import Embedder, Pin, Reranker
from rankloop_ranking.models.loader import Loader, explained, model_has_changed
from rankloop_ranking.models.local import LocalEmbedder, LocalReranker
from rankloop_ranking.models.remote import REMOTE, RemoteEmbedder, RemoteReranker, remote_pin
from rankloop_ranking.models.scores import ScoreCache
from rankloop_ranking.models.settings import Endpoint, ModelSettings
from rankloop_ranking.models.shelf import Shelf
from rankloop_ranking.models.workers import Workers

if TYPE_CHECKING:
    from rankloop_ranking.models.encoder import Encoder

PROBE_SECONDS = 30.0


class Catalog:
    """Every model that this process serves. Making one loads nothing.

    A lookup that takes a `Caller` waits for its model to load, until the caller's deadline. The
    loading goes on if the caller gives up.
    """

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._embedders = {it: it for it in names.BUILT_IN_EMBEDDERS} | settings.embedders
        self._rerankers = {it: it for it in names.BUILT_IN_RERANKERS} | settings.rerankers
        self._loader = Loader(settings)
        self._workers = Workers(settings.model_threads or usable_cores(), settings.model_queue)
        self._scores = ScoreCache(settings.score_cache)
        self._remote_embedders = Shelf[RemoteEmbedder](len(self._embedders))
        self._connections = {
            (name, target): Connection(name, target, settings.model_queue)
            for name, target in [*settings.embedders.items(), *settings.rerankers.items()]
            if isinstance(target, Endpoint)
        }

    @property
    def queue_depth(self) -> int:
        """How many texts are waiting for this machine's cores."""
        return self._workers.waiting

    def has_embedder(self, name: str) -> bool:
        """Whether the name is a built-in embedder's, or one that the operator configured."""
        return name in self._embedders

    def default_embedder(self, language: str) -> str:
        """The name of the built-in embedder for a language."""
        return names.default_embedder(language)

    def serving_embedder(self, model_id: str, language: str) -> str | None:
        """The name of the embedder that serves a collection's `model_id`: itself, or the default
        for the language if it stands in for one of Google's. None for any other id, which may
        still be a model slug of the project."""
        if self.has_embedder(model_id):
            return model_id
        return self.default_embedder(language) if names.is_google_embedder(model_id) else None

    def embedder(self, name: str, caller: Caller) -> Embedder:
        """The embedder of exactly this name. No model stands in for another."""
        target = self._embedders.get(name)
        if target is None:
            raise InvalidArgument(_unknown("embedding", name, self._embedders))
        if isinstance(target, str):
            return self._local_embedder(name, *self._loader.load("embedder", name, target, caller))

        def probe() -> RemoteEmbedder:
            prober = Caller(None, time.monotonic() + PROBE_SECONDS)
            return RemoteEmbedder.probe(target, self._connections[name, target], prober)

        return self._remote_embedders.get(name, probe, caller)

    def project_embedder(self, source: str, caller: Caller) -> Embedder:
        """The embedder at a project model's `source`, if the operator has named or allowed it."""
        if self.has_embedder(source):
            return self.embedder(source, caller)
        if source not in self._embedders.values() and not is_allowed(
            source, self._settings.allowed_models
        ):
            raise FailedPrecondition(
                "This model's source isn't allowed here. The operator can allow a hub id, or a "
                "folder by its absolute path, in RANKLOOP_ALLOWED_MODELS."
            )
        return self._local_embedder(source, *self._loader.load("embedder", source, source, caller))

    def pinned_embedder(self, pin: Pin, caller: Caller) -> Embedder:
        """The embedder that a stored `Embedder.pin` came from, and never another.

        The pin is trusted, so it must not come from a request.
        """
        if not pin.source.startswith(REMOTE):
            name = pin.source if is_folder(pin.source) else pin.source.partition("@")[0]
            return self._local_embedder(name, pin, self._loader.load_pinned(name, pin, caller))
        name = pin.source.removeprefix(REMOTE)
        if self.has_embedder(name) and (found := self.embedder(name, caller)).digest == pin.digest:
            return found
        raise model_has_changed(pin)

    def has_reranker(self, name: str) -> bool:
        """Whether the name is one of Google's, the blend's, a built-in model's or configured."""
        return name in self._rerankers or name in names.RANKER_ALIASES

    def check_reranker(self, name: str) -> None:
        """Raise InvalidArgument for an unknown name, without loading anything."""
        if not self.has_reranker(name):
            raise InvalidArgument(
                _unknown("ranking", name, [*names.RANKER_ALIASES, *self._rerankers])
            )

    def reranker(self, name: str, language: str, caller: Caller) -> Reranker:
        """The reranker that the name means for the language.

        For `BLEND_RANKER` it is the cross-encoder alone: the prior is the caller's to add.
        """
        self.check_reranker(name)
        if name not in self._rerankers:
            name = names.default_reranker(language, self._settings.rerankers)
        target = self._rerankers[name]
        if isinstance(target, str):
            pin, encoder = self._loader.load("reranker", name, target, caller)
            return LocalReranker(name, pin, encoder, self._workers, self._scores)
        pin = remote_pin(name, target.api, target.model)
        return RemoteReranker(name, pin, target, self._connections[name, target], self._scores)

    def warm(self) -> None:
        """Start loading the English defaults, and return at once. A failure is only logged."""

        def load() -> None:
            caller = Caller(None, math.inf)
            with suppress(Refusal):
                self.embedder(self.default_embedder("en"), caller)
            with suppress(Refusal):
                self.reranker(names.DEFAULT_RANKER, "en", caller)

        threading.Thread(target=load, name="model-warmer", daemon=True).start()

    def close(self) -> None:
        """Fail the work that is queued, and stop the threads. Call it before the process ends."""
        self._workers.close()
        for connection in self._connections.values():
            connection.close()
        self._loader.close()
        self._workers.join()

    def _local_embedder(self, name: str, pin: Pin, encoder: "Encoder") -> Embedder:
        limit = encoder.recipe.token_limit
        return LocalEmbedder(name, pin, encoder.dimensions, limit, encoder, self._workers)


def pull(to: Path, settings: ModelSettings | None = None, also: Iterable[str] = ()) -> list[str]:
    """Download the built-in and the configured hub models, and `also` these, into a folder that
    RANKLOOP_MODEL_DIR can name on a machine with no network. Returns each as `HUB_ID@COMMIT`.

    Pulling again brings the newest uploads, and keeps the older ones for their pins.
    """
    settings = settings or ModelSettings.load()
    built_in = [*names.BUILT_IN_EMBEDDERS, *names.BUILT_IN_RERANKERS]
    configured = [*settings.embedders.values(), *settings.rerankers.values()]
    pulled = []
    for source in dict.fromkeys([*built_in, *configured, *also]):
        if isinstance(source, str) and not is_folder(source):
            with explained(source):
                pulled.append(f"{source.partition('@')[0]}@{download(source, to).name}")
    return pulled


def _unknown(task: str, name: str, known: Iterable[str]) -> str:
    return (
        f"There is no {task} model {name[:200]!r}. Use one of: {', '.join(dict.fromkeys(known))}."
    )
