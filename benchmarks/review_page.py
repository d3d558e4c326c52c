"""The review page in Chromium: how soon the next search shows, with few and with many waiting.

python benchmarks/review_page.py DATA [--events 10000] [--turns 100]

DATA holds the BEIR set `cranfield`, whose texts make the searches, of ten results each. A step is
timed in the page, from the key that decides to the end of the frame that draws the next results.
Its CPU time is that of the page's main thread, which other work on the machine disturbs less.
"""

import argparse
import random
import shutil
import time
from pathlib import Path

from harness import Stack, Timings, cranfield, headline, print_table, running_stack
from playwright.sync_api import Page, expect, sync_playwright
from review import BATCH

from rankloop_common.base_models import ENGLISH_EMBEDDER

FEW = 200
RESULTS = 10
BURST = 20
# Less than a person needs to read a search, so reading ahead has less time than in real use.
PAUSE_MS = 150

TIME_A_STEP = """() => {
    const shown = () => document.querySelector(".search .results");
    const before = shown();
    window.step = new Promise((done) => addEventListener("keydown", ({timeStamp}) => {
        const look = () => shown() && shown() !== before
            ? setTimeout(() => done(performance.now() - timeStamp))
            : requestAnimationFrame(look);
        requestAnimationFrame(look);
    }, {once: true, capture: true}));
}"""


def fill(stack: Stack, count: int, queries: list[str], passages: list[str]) -> str:
    dataset, pick = stack.new_dataset(), random.Random(1)
    for start in range(0, count, BATCH):
        events = [
            {
                "event_id": f"e{number}",
                "model": ENGLISH_EMBEDDER,
                "query": f"{pick.choice(queries)} {number}",
                "results": [
                    {
                        "rank": rank,
                        "text": text,
                        "metadata": {"title": text[:60], "score": 1 / rank},
                    }
                    for rank, text in enumerate(pick.sample(passages, RESULTS), 1)
                ],
            }
            for number in range(start, min(start + BATCH, count))
        ]
        stack.call("POST", f"/api/v1/{dataset}/retrieval-events/batch", {"events": events})
    stack.call("GET", f"/api/v1/{dataset}/retrieval-settings")
    return dataset


def measure(page: Page, stack: Stack, dataset: str, turns: int) -> list[float]:
    """The milliseconds to open the inbox, to take a step, and to save a burst of reviews."""
    page.goto("about:blank")
    started = time.perf_counter()
    page.goto(f"{stack.url}/#/{dataset}/feedback")
    page.locator(".search .results").wait_for()
    opening = time.perf_counter() - started

    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def cpu_seconds() -> float:
        metrics = devtools.send("Performance.getMetrics")["metrics"]
        return next(float(each["value"]) for each in metrics if each["name"] == "TaskDuration")

    steps, cpu = Timings(), Timings()
    for _ in range(turns):
        page.keyboard.press("1")
        page.wait_for_timeout(PAUSE_MS)
        page.evaluate(TIME_A_STEP)
        before = cpu_seconds()
        page.keyboard.press("Enter")
        steps.seconds.append(page.evaluate("window.step") / 1000)
        cpu.seconds.append(cpu_seconds() - before)

    started = time.perf_counter()
    for key in ("1", "Enter") * BURST:
        page.keyboard.press(key)
    settings = f"/api/v1/{dataset}/retrieval-settings"
    while stack.call("GET", settings)["workflow"]["promoted_events"] < turns + BURST:
        page.wait_for_timeout(10)
    burst = time.perf_counter() - started
    return [1000 * opening, steps.p50_ms, steps.p99_ms, cpu.p50_ms, 1000 * burst]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--events", type=int, default=10_000)
    parser.add_argument("--turns", type=int, default=100)
    options = parser.parse_args()
    texts = cranfield(options.data)

    with running_stack() as stack, sync_playwright() as playwright:
        counts = (max(FEW, 2 * (options.turns + BURST)), options.events)
        datasets = {count: fill(stack, count, *texts) for count in counts}
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(stack.url + stack.call("POST", "/api/v1/sign-in-links")["path"])
        expect(page.get_by_role("banner")).to_be_visible(timeout=30_000)
        rows = [
            [n, *measure(page, stack, dataset, options.turns)] for n, dataset in datasets.items()
        ]
    header = [
        "Waiting",
        "Open",
        "Next search p50",
        "p99",
        "Its CPU p50",
        f"{BURST} reviews at once",
    ]
    print_table("Review page, in ms", header, rows)
    waiting, _, step, *_ = rows[-1]
    headline(f"Next search on the review page, {waiting:,} waiting", "", f"{step:.0f} ms", "50 ms")


if __name__ == "__main__":
    main()
