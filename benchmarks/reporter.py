"""What `Client.report` costs its caller, while the reporter sends to a real stack.

python benchmarks/reporter.py [--searches 5000]
"""

import argparse
import statistics
import time

from harness import headline, print_table, running_stack

from rankloop import Client, Shown
from rankloop_common.base_models import ENGLISH_EMBEDDER

PAUSE_SECONDS = 0.001
"""The application's other work, in which the background thread gets to run."""


def measure(client: Client, results: list[Shown], searches: int) -> list[float]:
    """The microseconds of each call."""
    taken = []
    for number in range(searches):
        query = f"query {number}"
        started = time.perf_counter()
        client.report(query, results, model=ENGLISH_EMBEDDER)
        taken.append(1e6 * (time.perf_counter() - started))
        time.sleep(PAUSE_SECONDS)
    return taken


def measure_waiting(client: Client, results: list[Shown], searches: int) -> list[float]:
    """The same, for an application that posts each event itself."""
    taken = []
    for number in range(searches):
        event = {
            "event_id": f"direct-{len(results)}-{number}",
            "model": ENGLISH_EMBEDDER,
            "query": f"query {number}",
            "results": [{"rank": rank, "text": r.text} for rank, r in enumerate(results, 1)],
        }
        started = time.perf_counter()
        client.events.send(event)
        taken.append(1e6 * (time.perf_counter() - started))
    return taken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--searches", type=int, default=5000)
    searches = parser.parse_args().searches
    rows = []
    with running_stack() as stack:
        for count, characters in ((10, 500), (20, 2000)):
            text = ("a passage about café grinders " * characters)[:characters]
            results = [Shown(text, f"doc-{n}", 1 / (n + 1), "A title") for n in range(count)]
            with Client(stack.url, stack.key) as client:
                posted = statistics.median(measure_waiting(client, results, searches // 25))
                taken = sorted(measure(client, results, searches))
                client.flush()
                stored = client.reporter.sent
            median, p99 = statistics.median(taken), taken[int(0.99 * len(taken))]
            size = f"{count} results of {characters:,} characters"
            rows.append((size, median, statistics.mean(taken), p99, posted, stored))
    worst = max(mean for _, _, mean, *_ in rows)
    headline("`Client.report`, mean, the dearest size", "", f"{worst:.0f} µs", "50 µs")
    header = ("Search", "Median µs", "Mean µs", "p99 µs", "Posting it, median µs", "Stored")
    print_table(f"Reporting {searches:,} searches", header, rows)


if __name__ == "__main__":
    main()
