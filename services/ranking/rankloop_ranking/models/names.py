"""Which model a name means, for a language."""

from collections.abc import Container

from rankloop_common.base_models import (
    ENGLISH_EMBEDDER,
    ENGLISH_RERANKER,
    MULTILINGUAL_EMBEDDER,
    MULTILINGUAL_RERANKER,
)
from rankloop_common.errors import FailedPrecondition

BUILT_IN_EMBEDDERS = (ENGLISH_EMBEDDER, MULTILINGUAL_EMBEDDER)
BUILT_IN_RERANKERS = (ENGLISH_RERANKER, MULTILINGUAL_RERANKER)

DEFAULT_RANKER = "semantic-ranker-fast@latest"
BLEND_RANKER = "semantic-ranker-blend@latest"
RANKER_ALIASES = (
    DEFAULT_RANKER,
    BLEND_RANKER,
    "semantic-ranker-default@latest",
    "semantic-ranker-fast-004",
    "semantic-ranker-default-004",
    "semantic-ranker-default-003",
    "semantic-ranker-default-002",
    "semantic-ranker-512@latest",
)

# XLM-R's languages, from its model card, with the other codes for Norwegian and Tagalog.
MULTILINGUAL_RERANKER_READS = """
    af am ar as az be bg bn br bs ca cs cy da de el en eo es et eu fa fi fil fr fy ga gd gl gu ha he
    hi hr hu hy id is it ja jv ka kk km kn ko ku ky la lo lt lv mg mk ml mn mr ms my nb ne nl nn no
    om or pa pl ps pt ro ru sa sd si sk sl so sq sr su sv sw ta te th tl tr ug uk ur uz vi xh yi zh
    multi
"""
_READABLE = frozenset(MULTILINGUAL_RERANKER_READS.split())


def is_google_embedder(model_id: str) -> bool:
    """Whether this is one of Google's embedding models, for which a built-in one may stand in."""
    return model_id.startswith(
        ("gemini-embedding-", "text-embedding-", "text-multilingual-embedding-")
    )


def default_embedder(language: str) -> str:
    return ENGLISH_EMBEDDER if _primary(language) == "en" else MULTILINGUAL_EMBEDDER


def default_reranker(language: str, configured: Container[str]) -> str:
    """The reranker behind Google's names: the operator's, or else one that reads the language."""
    if DEFAULT_RANKER in configured:
        return DEFAULT_RANKER
    if _primary(language) == "en":
        return ENGLISH_RERANKER
    if _primary(language) in _READABLE or MULTILINGUAL_RERANKER in configured:
        return MULTILINGUAL_RERANKER
    raise FailedPrecondition(
        f"No built-in reranker reads the language {language!r}. "
        "The operator can name one that does in RANKLOOP_RERANKERS."
    )


def _primary(language: str) -> str:
    return language.partition("-")[0].lower()
