"""Reaches behind a dataset of the feedback API: its rows and its locks."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from psycopg import sql

from rankloop.api.v1.options_pb2 import SCOPE_ALL
from rankloop.ingest.v1.access_pb2 import AuthorizeRequest, Credential
from rankloop_api import Dataset, Project, event, ok
from support.stacks import eventually


def access(feed, ds):
    """What ingest tells review about a call on the dataset, at this moment."""
    credential = Credential(authorization=ds.http.headers["Authorization"])
    question = AuthorizeRequest(credential=credential, scope=SCOPE_ALL, dataset=ds.name)
    return feed.authorize(question)


def through(account, ds):
    return Dataset(Project(account, ds.project.slug), ds.id)


def dataset_uid(stack, ds):
    with stack.database("ingest") as ingest:
        return ingest.execute("SELECT uid::text FROM datasets WHERE id = %s", [ds.id]).fetchone()[0]


def lift_rate_limits(ds):
    ds.set_limits(requests_per_utc_minute=10**9, events_per_utc_minute=10**9)


def report_many(ds, event_ids):
    lift_rate_limits(ds)
    for start in range(0, len(event_ids), 50):
        ok(ds.batch([event(each, "q", ["a"]) for each in event_ids[start : start + 50]]), 201)


def tables_that_hold(stack, text):
    """In either service, as text or as bytes."""
    found = []
    for service in ("ingest", "review"):
        with stack.database(service) as database:
            names = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
            for (name,) in names.fetchall():
                query = sql.SQL("SELECT count(*) FROM {} AS whole WHERE whole::text LIKE ANY(%s)")
                forms = [f"%{text}%", f"%{text.encode().hex()}%"]
                if database.execute(query.format(sql.Identifier(name)), [forms]).fetchone()[0]:
                    found.append(f"{service}.{name}")
    return sorted(found)


def at_once(calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: call(), calls))


def collide(stack, service, barrier, calls):
    """Holds the calls up inside the database, in order, behind the lock that `barrier` takes.

    So each gets as far as the service lets it before any commits, and a race is certain.
    """
    waiting = """
        SELECT count(*) FROM pg_stat_activity
        WHERE datname = current_database() AND wait_event_type = 'Lock'
    """
    started = []
    with (
        ThreadPoolExecutor(len(calls)) as pool,
        stack.database(service) as holder,
        stack.database(service) as watcher,
    ):
        with holder.transaction():
            holder.execute(barrier)
            for call in calls:
                started.append(pool.submit(call))
                eventually(lambda: watcher.execute(waiting).fetchone()[0] >= len(started), 20)
        return [each.result() for each in started]


def collide_on(stack, service, ds, calls):
    """As `collide`, at the calls' first write to the dataset."""
    ds.settings()
    barrier = f"SELECT FROM datasets WHERE uid = '{dataset_uid(stack, ds)}' FOR UPDATE"
    return collide(stack, service, barrier, calls)


def verdicts(responses):
    """How many got each status, or for a refusal each code."""
    return Counter(
        each.status_code if each.ok else each.json()["detail"]["code"] for each in responses
    )
