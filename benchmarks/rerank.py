"""Reranking through the gateway, without the score cache, beside other libraries in process."""

from collections.abc import Sequence

import numpy as np
from harness import running_stack
from model_peers import Request, arguments, compare, requests, running_peers

from rankloop_common.base_models import ENGLISH_RERANKER

TITLE_WORDS = 10


def kendall_tau(found: Sequence[float], exact: Sequence[float]) -> float:
    one, other = (np.sign(np.subtract.outer(it, it)) for it in (found, exact))
    return float((one * other).sum() / np.sqrt((one**2).sum() * (other**2).sum()))


def main() -> None:
    options = arguments(__doc__, ENGLISH_RERANKER)
    passages = requests(options.data, 1 + options.rounds, 50)
    titles = [
        Request(query, [" ".join(text.split()[:TITLE_WORDS]) for text in texts])
        for query, texts in requests(options.data, 1 + 4 * options.rounds, 10)
    ]
    # The first call, which isn't counted, waits for the model to load.
    settings = {"score_cache": "0", "rerank_seconds": "60"}
    with running_peers(options, "rerank") as peers, running_stack(**settings) as stack:

        def rank(request: Request) -> list[float]:
            records = [{"id": str(n), "content": text} for n, text in enumerate(request.texts)]
            body = {"model": options.model, "query": request.query, "records": records}
            body["ignoreRecordDetailsInResponse"] = True
            ranked = stack.call("POST", f"/v1/{stack.location}/rankingConfigs/default:rank", body)
            return [it["score"] for it in sorted(ranked["records"], key=lambda it: int(it["id"]))]

        for title, inputs, targets in [
            ("Rerank 50 passages", passages, ["2.5x", "2x"]),
            ("Rerank 10 titles", titles, ["1.5x", "none"]),
        ]:
            compare(title, rank, peers, inputs, "Kendall tau to fp32", kendall_tau, targets)


if __name__ == "__main__":
    main()
