"""What every embedder and reranker does, wherever it runs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rankloop_common.errors import FailedPrecondition, Unavailable
from rankloop_ranking.models.caller import Caller
from rankloop_ranking.models.passages import split_into_passages

Floats = NDArray[np.float32]
Kind = Literal["embedder", "reranker"]
Purpose = Literal["query", "document"]


class RerankingUnavailable(Unavailable):
    """Reranking is temporarily unavailable. Returning fused (RRF) results without semantic
    reranking."""


class Unloadable(Exception):
    """Why a model's files can't be used, as a clause that is fit to show to a user."""

    def refusal(self, name: str) -> FailedPrecondition:
        return FailedPrecondition(
            f"The model {name} can't be loaded: {self}. The operator can serve any model from a "
            "remote endpoint (TEI, Cohere or OpenAI style), named in RANKLOOP_EMBEDDERS or "
            "RANKLOOP_RERANKERS."
        )


class Pin(NamedTuple):
    """Two strings that find the very same model again."""

    source: str
    """`HUB_ID@COMMIT`, a folder, or `remote:NAME`. It never holds a secret."""

    digest: str
    """A SHA-256, in hex, of everything that decides the model's output."""


class Embeddings(NamedTuple):
    vectors: Floats
    """A row of length 1 for each text, in order."""

    tokens: int
    """How many tokens the model read in all; an estimate if a remote endpoint doesn't say."""


@dataclass(eq=False)
class Model:
    name: str
    """The name or the source that it was asked for by."""

    pin: Pin

    @property
    def digest(self) -> str:
        return self.pin.digest


@dataclass(eq=False)
class Embedder(Model, ABC):
    dimensions: int

    token_limit: int
    """A text is cut after this many tokens, its prompt and the special tokens included."""

    @abstractmethod
    def embed(self, texts: Sequence[str], purpose: Purpose, caller: Caller) -> Embeddings:
        """Embed the texts behind the model's own prompt for that purpose, if it has one."""

    @abstractmethod
    def count_tokens(self, document: str) -> int:
        """The tokens that a document takes, with its prompt. Counting may stop past the limit."""

    def split(self, text: str, caller: Caller, *, beside: str = "") -> list[str]:
        """Split a document into passages that are embedded whole, at the largest boundary that
        fits: paragraphs, lines, sentences, then words. Blank text has none.

        Room is left for `beside`, such as a title that will be embedded with each passage, up to
        half of the limit.
        """
        fixed = self.count_tokens("")
        room = self.token_limit - fixed
        room -= min(self.count_tokens(beside) - fixed, room // 2)
        return split_into_passages(text, lambda part: self.count_tokens(part) - fixed, room, caller)


@dataclass(eq=False)
class Reranker(Model, ABC):
    @abstractmethod
    def score(self, query: str, records: Sequence[str], caller: Caller) -> list[float]:
        """A finite logit for each record, in order, that doesn't depend on the other records.

        A record past the model's token limit is cut there. The sigmoid of a logit is the score
        from 0 to 1.
        """


def unit_length(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled
