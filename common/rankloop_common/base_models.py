"""The models that every project can name without registering them."""

ENGLISH_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
MULTILINGUAL_RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"

_QWEN = ("Qwen3-Embedding-0.6B", "Qwen3-Embedding-4B")

BASE_MODELS = {
    ENGLISH_EMBEDDER: ENGLISH_EMBEDDER,
    MULTILINGUAL_EMBEDDER: MULTILINGUAL_EMBEDDER,
    **{f"{maker}/{name}": f"ReOpenly/{name}" for maker in ("ReOpenly", "Qwen") for name in _QWEN},
}
"""Each name that an event may give for a base model, and the name that it comes back as."""
