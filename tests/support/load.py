"""Mixed load on a stack. Each client notes what it was told, and later holds the data to that."""

import itertools
import random
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

import requests

from rankloop_api import TAG, Account, Resource, connect, event, ok
from support.stacks import eventually

GONE = None


class Client:
    """Changes things that are its own. `allowed` holds each thing's states that fit the answers."""

    def __init__(self, load, name, url):
        self.load, self.name, self.steps = load, name, 0
        self.chance = random.Random(f"{load.seed} {name}")
        self.api = Resource(connect(f"Bearer {load.owner.key}"), url)
        self.allowed = defaultdict(lambda: {GONE})
        self._numbers = itertools.count()

    def run(self):
        while self.load.running:
            answered = self.step() is not None
            self.steps += answered
            time.sleep(0.01 if answered else 0.05)

    def new_names(self):
        return [f"{self.name}-{next(self._numbers)}" for _ in range(self.chance.randint(1, 4))]

    def one_that_is(self, wanted):
        """A recent thing whose state is certain, and that `wanted` accepts."""
        recent = itertools.islice(reversed(self.allowed.items()), 20)
        found = [name for name, states in recent if len(states) == 1 and wanted(*states)]
        return self.chance.choice(found) if found else None

    def send(self, verb, path, body=None, becomes=()):
        """The answer; or None, and then the changes in `becomes` may or may not have been made."""
        try:
            response = self.api.request(verb, path, body)
            failure = response.text if response.status_code in (503, 504) else None
        except requests.RequestException as error:
            failure = repr(error)
        self.load.tally["unanswered" if failure else "answered"] += 1
        for name, state in dict(becomes).items():
            self.allowed[name] = self.allowed[name] | {state} if failure else {state}
        if failure:
            self.load.failures.append((verb, path, failure))
            return None
        assert response.ok, (verb, path, response.status_code, response.text)
        return response.json() if response.content else {}

    def check(self, stored):
        for name, states in self.allowed.items():
            assert stored.get(name, GONE) in states, name
        assert {name for name in stored if name.startswith(self.name)} <= self.allowed.keys()


class Reviewer(Client):
    """Reports events, repeats them, reads them, and decides or erases them."""

    def __init__(self, *args):
        super().__init__(*args)
        self.batches, self.created = [], Counter()

    def step(self):
        name = self.one_that_is(lambda state: state == "unreviewed")
        path, kind = f"/retrieval-events/{name}", self.chance.random()
        if name is None or kind < 0.3:
            return self.report(self.new_names())
        if kind < 0.7:
            selection = {"expected_revision": 1, "kept_ranks": [1, 2], "negative_mode": "auto"}
            return self.send("POST", f"{path}/promote", selection, {name: "promoted"})
        if kind < 0.8:
            skip = {"expected_revision": 1, "state": "skipped"}
            return self.send("PATCH", path, skip, {name: "skipped"})
        if kind < 0.9:
            return self.send("DELETE", path, None, {name: GONE})
        found = self.send("GET", path)
        assert found is None or found["query"] == name
        return found

    def report(self, names):
        body = {"events": [event(name, name) for name in names]}
        for _ in range(self.chance.randint(1, 3)):
            becomes = dict.fromkeys(names, "unreviewed")
            if answer := self.send("POST", "/retrieval-events/batch", body, becomes):
                self.created.update(each["event_id"] for each in answer["data"] if each["created"])
        if len(self.allowed[names[0]]) > 1:
            self.batches.append(names)
        return answer

    def check(self, stored):
        super().check(stored)
        assert set(self.created.values()) == {1}
        for names in self.batches:
            assert len({name in stored for name in names}) == 1, "part of a batch was stored"


class Writer(Client):
    """Creates, updates and deletes data objects, and searches for them. A state is a version."""

    def step(self):
        name, kind = self.one_that_is(lambda state: state is not GONE), self.chance.random()
        if name is None or kind < 0.3:
            names = self.new_names()
            each = [{"dataObjectId": one, "dataObject": data_object(one, 1)} for one in names]
            return self.send("POST", ":batchCreate", {"requests": each}, dict.fromkeys(names, 1))
        [version] = self.allowed[name]
        if kind < 0.55:
            return self.send(
                "PATCH", f"/{name}", data_object(name, version + 1), {name: version + 1}
            )
        if kind < 0.65:
            return self.send("DELETE", f"/{name}", None, {name: GONE})
        search = {"searchField": "v", "vector": {"values": [1]}, "filter": {"name": {"$eq": name}}}
        found = self.send("POST", ":search", {"vectorSearch": search})
        assert found is None or [each["distance"] for each in found["results"]] == [version]
        return found


def data_object(name, version):
    return {
        "data": {"name": name, "n": version},
        "vectors": {"v": {"dense": {"values": [version]}}},
    }


class Load:
    """Runs for the length of a `with` block."""

    def __init__(self, stack, seed):
        self.seed, self.running, self.tally, self.failures = seed, True, Counter(), []
        self.owner = Account.operator_of(stack).new_account()
        project = self.owner.new_project()
        self.ds = project.new_dataset()
        self.ds.set_limits(
            requests_per_utc_minute=10**9,
            events_per_utc_minute=10**9,
            max_retained_events=10**9,
            max_training_examples=10**9,
        )
        collections = f"{stack.url}/v1/projects/{project.slug}/locations/here/collections"
        described = {
            "dataSchema": {"type": "object", "properties": {"name": {"type": "string"}}},
            "vectorSchema": {"v": {"denseVector": {"dimensions": 1}}},
        }
        assert self.owner.http.post(f"{collections}?collectionId=c", json=described).ok
        self.objects = Resource(self.owner.http, f"{collections}/c/dataObjects")
        self.reviewers = [Reviewer(self, name, self.ds.url) for name in "abc"]
        self.writers = [Writer(self, name, self.objects.url) for name in "xy"]
        self.clients = self.reviewers + self.writers

    def __enter__(self):
        self._pool = ThreadPoolExecutor(len(self.clients))
        self._runs = [self._pool.submit(client.run) for client in self.clients]
        self.seconds_until_all_succeed()
        return self

    def __exit__(self, *error):
        self.running = False
        self._pool.shutdown()
        for run in self._runs:
            run.result()

    def seconds_until_all_succeed(self):
        """Until each client has had ten more answers."""
        started, goals = time.monotonic(), [client.steps + 10 for client in self.clients]

        def reached():
            assert not any(run.done() for run in self._runs), "a client was told something wrong"
            return all(
                client.steps >= goal for client, goal in zip(self.clients, goals, strict=True)
            )

        eventually(reached)
        return time.monotonic() - started

    def check(self):
        self._check_feedback()
        for _ in range(4):  # So that each replica answers.
            stored = self._objects()
            for writer in self.writers:
                writer.check(stored)

    def _check_feedback(self):
        events = self.ds.lines("/retrieval-export")
        states = {each["event_id"]: each["state"] for each in events}
        assert len(states) == len(events) and all(e["query"] == e["event_id"] for e in events)
        for reviewer in self.reviewers:
            reviewer.check(states)
        promoted = [name for name, state in states.items() if state == "promoted"]
        for tag in (None, TAG):
            anchors = Counter(pair["anchor"] for pair in self.ds.lines("/training-export", tag=tag))
            assert anchors == dict.fromkeys(promoted, 2), "a promotion is partial"
        counts = Counter(states.values())
        texts = (text for e in events for text in (e["query"], *(r["text"] for r in e["results"])))
        self.ds.assert_counts(
            waiting_events=counts["unreviewed"],
            skipped_events=counts["skipped"],
            promoted_events=len(promoted),
            retained_events=len(events),
            retained_text_bytes=sum(map(len, texts)),
            training_examples=2 * len(promoted),
            training_examples_added=2 * len(promoted),
        )

    def _objects(self):
        stored, page = {}, {"nextPageToken": ""}
        fields = {"dataFields": ["*"], "vectorFields": ["*"]}
        while "nextPageToken" in page:
            query = {"pageSize": 1000, "outputFields": fields, "pageToken": page["nextPageToken"]}
            page = ok(self.objects.post(":query", query))
            for each in page.get("dataObjects", []):
                name, version = each["dataObjectId"], each["data"]["n"]
                assert each["vectors"] == data_object(name, version)["vectors"]
                stored[name] = version
        return stored
