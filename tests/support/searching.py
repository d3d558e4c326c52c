"""A collection of random objects, and searches of it that go on while something else happens."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from support.ranking_api import by_text, by_vector, dense, item

WORDS = [f"{a}{b}" for a in ("oak", "tin", "red", "cup", "map", "jar") for b in "bdfgkmnprt"]


def random_objects(count, seed=0, prefix="d", dimensions=8):
    pick = random.Random(seed)
    return {
        f"{prefix}{n:05}": item(
            {"title": " ".join(pick.choices(WORDS, k=pick.randint(2, 9))), "group": n % 5},
            v=[pick.randint(-9, 9) for _ in range(dimensions)],
        )
        for n in range(count)
    }


def add_in_batches(collection, objects):
    pairs = list(objects.items())
    for start in range(0, len(pairs), 1000):
        collection.add_all(dict(pairs[start : start + 1000]))


def new_shop(api, count, dimensions=8):
    fields = {"title": "string", "group": "integer"}
    shop = api.new_collection(fields, {"v": dense(dimensions)}, labels={"text-match": "any"})
    add_in_batches(shop, random_objects(count, dimensions=dimensions))
    return shop


def some_searches(count, dimensions=8):
    pick, searches = random.Random(1), []
    for n in range(count):
        options = {"top_k": 20, **({"filter": {"group": {"$gt": 2}}} if n % 2 else {})}
        searches += [
            by_vector([pick.randint(-9, 9) for _ in range(dimensions)], **options),
            by_text(" ".join(pick.sample(WORDS, 3)), **options),
        ]
    return searches


@contextmanager
def repeating(*steps):
    """Each `step(turn)` runs again and again for the block, on a thread of its own. A step that
    fails fails the block. Gives the list of how many turns each has finished."""
    stop, turns = threading.Event(), [0] * len(steps)

    def repeat(place):
        while not stop.is_set():
            steps[place](turns[place])
            turns[place] += 1

    with ThreadPoolExecutor(len(steps)) as pool:
        running = [pool.submit(repeat, place) for place in range(len(steps))]
        try:
            yield turns
        finally:
            stop.set()
            for each in running:
                each.result()
