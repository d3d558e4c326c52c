"""Reranking through the gateway, without the score cache, beside other libraries in process."""

import random
from collections.abc import Sequence

import numpy as np
from harness import running_stack
from model_peers import Request, arguments, compare, requests, running_peers

from rankloop_common.base_models import ENGLISH_RERANKER, MULTILINGUAL_RERANKER

TITLE_WORDS = 10
UNTIMED_LISTS = 60


def kendall_tau(found: Sequence[float], exact: Sequence[float]) -> float:
    one, other = (np.sign(np.subtract.outer(it, it)) for it in (found, exact))
    return float((one * other).sum() / np.sqrt((one**2).sum() * (other**2).sum()))


def main() -> None:
    options = arguments(__doc__, ENGLISH_RERANKER, MULTILINGUAL_RERANKER)
    passages = requests(options.data, 1 + options.rounds, 50)
    timed = 1 + 4 * options.rounds
    titles = [
        Request(query, [" ".join(text.split()[:TITLE_WORDS]) for text in texts])
        for query, texts in requests(options.data, timed + UNTIMED_LISTS, 10)
    ]
    random.Random(0).shuffle(titles)
    # The first call, which isn't counted, waits for the model to load.
    settings = {"score_cache": "0", "rerank_seconds": "60"}
    with running_peers(options, "rerank") as peers, running_stack(**settings) as stack:

        def rank(request: Request) -> list[float]:
            records = [{"id": str(n), "content": text} for n, text in enumerate(request.texts)]
            body = {"model": options.model, "query": request.query, "records": records}
            body["ignoreRecordDetailsInResponse"] = True
            ranked = stack.call("POST", f"/v1/{stack.location}/rankingConfigs/default:rank", body)
            return [it["score"] for it in sorted(ranked["records"], key=lambda it: int(it["id"]))]

        for title, inputs, targets, untimed in [
            ("Rerank 50 passages", passages, ["2.5x", "2x"], []),
            ("Rerank 10 titles", titles[:timed], ["1.5x", "none"], titles[timed:]),
        ]:
            measure = "Kendall tau to fp32", kendall_tau
            compare(title + options.label, rank, peers, inputs, *measure, targets, untimed)


if __name__ == "__main__":
    main()
