"""Long or timed runs, which `make soak` makes and `make test` leaves out."""

import psutil
import pytest

from rankloop_api import Account, Resource, ok

FIELDS = {"type": "object", "properties": {"text": {"type": "string"}, "n": {"type": "number"}}}
PASSAGE = "A kettle boils two litres of water in three minutes, and then switches itself off. " * 9


class Tenant:
    """A project with a dataset without limits, and a collection of 50 passages."""

    def __init__(self, stack):
        self.project = Account.operator_of(stack).new_account().new_project()
        self.key, self.ds = self.project.owner.key, self.project.new_dataset()
        self.ds.set_limits(
            requests_per_utc_minute=10**9,
            events_per_utc_minute=10**9,
            max_retained_events=10**9,
            max_retained_text_bytes=10**14,
        )
        self.location = f"/v1beta/projects/{self.project.slug}/locations/here"
        self.google = Resource(self.project.http, stack.url + self.location)
        described = {
            "dataSchema": FIELDS,
            "vectorSchema": {"v": {"denseVector": {"dimensions": 1}}},
        }
        ok(self.google.post("/collections?collectionId=c", described))
        ok(self.create({f"p{n}": {"text": f"{n} {PASSAGE}"} for n in range(50)}))

    def create(self, objects):
        each = [{"dataObjectId": name, "dataObject": {"data": it}} for name, it in objects.items()]
        return self.google.post("/collections/c/dataObjects:batchCreate", {"requests": each})


@pytest.fixture
def new_tenant():
    return Tenant


@pytest.fixture
def megabytes():
    """Gives the resident memory of a stack's services and gateway."""

    def measure(stack):
        pids = [
            pid for part in ("ingest", "review", "ranking", "gateway") for pid in stack.pids(part)
        ]
        return sum(psutil.Process(pid).memory_info().rss for pid in pids) >> 20

    return measure
