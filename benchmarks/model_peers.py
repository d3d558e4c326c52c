"""What rerank.py and embed.py share: their inputs, the peers' process, and the comparison."""

import argparse
import json
import math
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs
from harness import Timings, headline, interleave, print_table

OURS = "rankloop, through the gateway"
# The peers' idle threads spin for a while, and would take a core from the next side.
REST_SECONDS = 0.05


class Request(NamedTuple):
    query: str
    texts: list[str]


def arguments(description: str | None, english: str, multilingual: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="a BEIR folder")
    parser.add_argument("--peers", required=True, help="a Python with requirements/bench.in")
    parser.add_argument("--model", default=english, choices=[english, multilingual])
    parser.add_argument("--rounds", type=int, default=4, help="requests of passages for each side")
    options = parser.parse_args()
    options.label = "" if options.model == english else ", multilingual"
    return options


def requests(data: Path, count: int, size: int) -> list[Request]:
    """Queries, each with the passages that share most of its rarer words."""

    def read(name: str) -> list[dict[str, str]]:
        with (data / name).open(encoding="utf-8") as lines:
            return [json.loads(line) for line in lines]

    def words(text: str) -> set[str]:
        return set(re.findall(r"\w+", text.lower()))

    texts = (f"{it.get('title', '')} {it['text']}".strip() for it in read("corpus.jsonl"))
    passages = {text: words(text) for text in texts if text}
    holders = Counter(word for held in passages.values() for word in held)

    def best(asked: set[str]) -> list[str]:
        def score(text: str) -> float:
            shared = sorted(asked & passages[text])
            rarity = sum(math.log(len(passages) / holders[word]) for word in shared)
            return rarity / math.sqrt(len(passages[text]) + 100)

        return sorted(passages, key=score, reverse=True)[:size]

    queries = [it["text"] for it in read("queries.jsonl")]
    spread = queries[:: max(1, len(queries) // count)][:count]
    return [Request(query, best(words(query))) for query in spread]


class Peers:
    def __init__(self, process: subprocess.Popen[str], task: dict[str, Any]) -> None:
        self._process = process
        self.names: list[str] = self._ask(task)

    def run(self, name: str, request: Request) -> tuple[float, Any]:
        """The seconds that the peer took, and its output."""
        seconds, output = self._ask([name, *request])
        return seconds, output

    def side(self, name: str) -> Callable[[Request], tuple[float, Any]]:
        def run_and_rest(request: Request) -> tuple[float, Any]:
            answer = self.run(name, request)
            time.sleep(REST_SECONDS)
            return answer

        return run_and_rest

    def _ask(self, message: object) -> Any:
        assert self._process.stdin and self._process.stdout
        print(json.dumps(message), file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline() or sys.exit("The peers' process ended.")
        return json.loads(answer)


@contextmanager
def running_peers(options: argparse.Namespace, kind: str) -> Iterator[Peers]:
    task = {
        "kind": kind,
        "model": options.model,
        "exports": str(platformdirs.user_cache_path("rankloop") / "benchmark-exports"),
        "samples": [(query, it) for query, texts in requests(options.data, 16, 4) for it in texts],
    }
    command = [options.peers, Path(__file__).with_name("model_peers_worker.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as it:
        yield Peers(it, task)


def compare(
    title: str,
    ours: Callable[[Request], Any],
    peers: Peers,
    inputs: Sequence[Request],
    measure: str,
    agreement: Callable[[Any, Any], float],
    targets: Sequence[str],
    untimed: Sequence[Request] = (),
) -> None:
    """Print each side's speed, and its `agreement` with the first peer, which runs in fp32.

    `targets` are those against the fastest peer at its defaults, and against the fastest of all.
    `untimed` requests add to the headlines' agreement, which a few short lists can't settle.
    """
    timings = interleave({OURS: ours, **{it: peers.side(it) for it in peers.names}}, inputs)
    for name in peers.names:  # A peer is charged only for what it timed itself.
        timings[name] = Timings(*map(list, zip(*timings[name].results, strict=True)))
    exact = timings[peers.names[0]].results
    ratios = {name: it.total / timings[OURS].total for name, it in timings.items()}
    rows = [
        [
            name,
            sum(map(len, exact)) / it.total,
            it.p50_ms,
            it.p99_ms,
            f"{ratios[name]:.2f}x",
            f"{statistics.mean(map(agreement, it.results, exact)):.4f}",
        ]
        for name, it in sorted(timings.items(), key=lambda side: side[1].total)
    ]
    header = ["Side", "Texts a second", "p50 ms", "p99 ms", "Time against ours", measure]
    print_table(title, header, rows)

    @cache
    def outputs(name: str) -> list[Any]:
        more = (ours(it) if name == OURS else peers.run(name, it)[1] for it in untimed)
        return [*timings[name].results, *more]

    def quality(name: str) -> str:
        return f"{statistics.mean(map(agreement, outputs(name), outputs(peers.names[0]))):.4f}"

    at_defaults = [it for it in peers.names if not it.startswith("tuned")]
    for among, names, target in zip(
        ("the fastest default", "the fastest tuned"),
        (at_defaults, peers.names),
        targets,
        strict=False,
    ):
        best = min(names, key=ratios.__getitem__)
        compared = f"{measure}: {quality(OURS)}; {quality(best)} for {best}"
        headline(title, among, f"{ratios[best]:.2f}x", target, compared)
