"""Embedding through the gateway, beside other libraries in process."""

import base64
from typing import Any

import numpy as np
from harness import running_stack
from model_peers import Request, arguments, compare, requests, running_peers

from rankloop_common.base_models import ENGLISH_EMBEDDER, MULTILINGUAL_EMBEDDER


def cosine(found: Any, exact: Any) -> float:
    one, other = (np.divide(it, np.linalg.norm(it, axis=1, keepdims=True)) for it in (found, exact))
    return float((one * other).sum(axis=1).mean())


def main() -> None:
    options = arguments(__doc__, ENGLISH_EMBEDDER, MULTILINGUAL_EMBEDDER)
    documents = requests(options.data, 1 + options.rounds, 64)
    queries = [Request("", [it.query]) for it in requests(options.data, 1 + 4 * options.rounds, 0)]
    with running_peers(options, "embed") as peers, running_stack() as stack:

        def embed(request: Request) -> list[Any]:
            body = {"model": options.model, "input": request.texts, "encoding_format": "base64"}
            data = stack.call("POST", "/api/openai/v1/embeddings", body)["data"]
            return [np.frombuffer(base64.b64decode(it["embedding"]), "<f4") for it in data]

        for title, inputs, targets in [
            ("Embed 64 documents", documents, ["2x", "none"]),
            ("Embed a query", queries, []),
        ]:
            compare(title + options.label, embed, peers, inputs, "Cosine to fp32", cosine, targets)


if __name__ == "__main__":
    main()
