"""The other things that a user calls, each on a small and a large input, and the start-up times.

python benchmarks/calls.py DATA [--objects 20000]

DATA holds the BEIR set `icecat-products`, which nothing was tuned on.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from google.protobuf.json_format import ParseDict
from google.protobuf.message_factory import GetMessageClass
from harness import Stack, headline, interleave, print_table, running_stack

from rankloop_common import contracts
from rankloop_common.base_models import ENGLISH_EMBEDDER

RPCS = {rpc.method.name: rpc for rpc in contracts.rpcs("ranking")}
RANKLOOP = Path(sys.executable).with_name("rankloop")
TURNS = 23
TEXT = {"type": "string"}
FIELDS = {"title": TEXT, "text": TEXT, "price": {"type": "number"}}
CHEAP = {"price": {"$lt": 5000}}

Body = Callable[[], dict[str, Any]]


def both_ways(stack: Stack, name: str, resource: str, body: Body) -> list[float]:
    """The median milliseconds by REST and by gRPC. Requests are encoded before the clock starts."""
    rpc = RPCS[name]
    path = contracts.PATH_VARIABLE.sub(resource, rpc.bindings[0].template)
    method, kind = stack.channel.unary_unary(rpc.paths[rpc.package]), rpc.method.input_type
    inputs = [
        (
            json.dumps(body()).encode(),
            ParseDict(body(), GetMessageClass(kind)(**{rpc.target: resource})).SerializeToString(),
        )
        for _ in range(TURNS)
    ]
    sides = {
        "REST": lambda given: stack.http.post(path, content=given[0]).raise_for_status(),
        "gRPC": lambda given: method(given[1], metadata=stack.metadata),
    }
    return [each.p50_ms for each in interleave(sides, inputs, warm_up=3).values()]


def objects_calls(stack: Stack, products: list[dict[str, Any]], count: int) -> list[list[object]]:
    parent, numbers = f"{stack.location}/collections/c{count}", itertools.count()
    described = {"dataSchema": {"type": "object", "properties": FIELDS}}
    stack.call("POST", f"/v1/{stack.location}/collections?collectionId=c{count}", described)

    def new(size: int) -> dict[str, Any]:
        each = [
            {"dataObjectId": f"p{n}", "dataObject": {"data": products[n % len(products)]}}
            for n in itertools.islice(numbers, size)
        ]
        return {"requests": each}

    def changed(size: int) -> dict[str, Any]:
        data = {"price": next(numbers)}
        names = (f"{parent}/dataObjects/p{n}" for n in range(size))
        return {"requests": [{"dataObject": {"name": name, "data": data}} for name in names]}

    for _ in range(count // 1000):
        stack.call("POST", f"/v1/{parent}/dataObjects:batchCreate", new(1000))
    page = {"outputFields": {"dataFields": ["*"]}}
    words = {"searchText": "wireless mouse", "dataFieldNames": ["title", "text"], **page}
    calls: list[tuple[str, str, Body]] = [
        ("`:query`, 100", "QueryDataObjects", lambda: page),
        ("`:query`, 100, filtered", "QueryDataObjects", lambda: page | {"filter": CHEAP}),
        ("Count", "AggregateDataObjects", lambda: {"aggregate": 1}),
        ("Count, filtered", "AggregateDataObjects", lambda: {"aggregate": 1, "filter": CHEAP}),
        ("Text search", "SearchDataObjects", lambda: {"textSearch": words}),
        ("Update 1", "BatchUpdateDataObjects", partial(changed, 1)),
        ("Update 200", "BatchUpdateDataObjects", partial(changed, 200)),
        ("Create 1", "BatchCreateDataObjects", partial(new, 1)),
        ("Create 200", "BatchCreateDataObjects", partial(new, 200)),
    ]
    return [[label, count, *both_ways(stack, rpc, parent, body)] for label, rpc, body in calls]


def model_calls(stack: Stack, titles: list[str], size: int) -> list[list[object]]:
    records = [{"id": str(n), "title": title} for n, title in enumerate(titles[:size])]
    body = {"query": "wireless mouse", "records": records}
    ranked = both_ways(stack, "Rank", f"{stack.location}/rankingConfigs/default", lambda: body)
    texts = {"model": ENGLISH_EMBEDDER, "input": titles[:size]}
    embed = {"REST": lambda _: stack.call("POST", "/api/openai/v1/embeddings", texts)}
    embedded = interleave(embed, range(TURNS))["REST"].p50_ms
    return [["Rank titles", size, *ranked], ["Embed titles", size, embedded, ""]]


def command_seconds(*arguments: str) -> float:
    run = {"": lambda _: subprocess.run([RANKLOOP, *arguments], check=True, capture_output=True)}
    return interleave(run, range(6))[""].p50_ms / 1000


def idle_megabytes(stack: Stack) -> float:
    """With each page that processes share counted once."""
    [up] = [each for each in psutil.Process().children() if str(stack.folder) in each.cmdline()]
    return sum(each.memory_full_info().pss for each in [up, *up.children(recursive=True)]) / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--objects", type=int, default=20_000)
    options = parser.parse_args()
    lines = (options.data / "icecat-products" / "corpus.jsonl").read_text().splitlines()
    products = [
        {"title": it["title"], "text": it["text"], "price": it["metadata"]["price"]}
        for it in map(json.loads, lines)
    ]
    titles = [each["title"] for each in products]
    with tempfile.TemporaryDirectory() as folder:
        with running_stack(Path(folder, "data")):
            pass
        with running_stack(Path(folder, "data"), score_cache="0") as stack:
            rows = model_calls(stack, titles, 1)
            time.sleep(1)
            headline("Warm `rankloop up`", "", f"{stack.seconds_to_ready:.1f} s", "5 s")
            headline("Idle stack", "", f"{idle_megabytes(stack):.0f} MB", "1,024 MB")
            headline("`rankloop --help`", "", f"{command_seconds('--help'):.2f} s", "0.3 s")
            rows += model_calls(stack, titles, 100)
            for count in (1000, options.objects):
                rows += objects_calls(stack, products, count)
    print_table("Other calls", ["Call", "Size", "REST, p50 ms", "gRPC, p50 ms"], rows)


if __name__ == "__main__":
    main()
