"""No log line, error or header holds the caller's text or a key."""

from contextlib import contextmanager

from rankloop_api import Resource, changed, connect, encode, event, random_slug
from support.rpcs import refusal


@contextmanager
def breaking(stack, service, table):
    """New rows break a constraint, whose error in PostgreSQL quotes the row."""
    with stack.database(service) as db:
        db.execute(f"ALTER TABLE {table} ADD CONSTRAINT broken CHECK (false) NOT VALID")
        try:
            yield
        finally:
            db.execute(f"ALTER TABLE {table} DROP CONSTRAINT broken")


def test_neither_refusals_nor_failures_repeat_anything(stack, channel, owner, ds):
    secret = random_slug()
    ds.add_event(query=secret, texts=[secret + "1", secret + "2"])
    ds.add_pair(secret + "2", anchor=secret)
    responses = [
        ds.report(event(secret + "!", secret * 999, model=secret)),
        ds.report(event("e2", model=secret)),
        ds.report(event(query=secret)),
        ds.report(changed(event(), "metadata", {"occurred_at": secret, "search_target": secret})),
        ds.report(changed(event(), "results.0.metadata.source_uri", f"https://[{secret}")),
        ds.post_raw("/retrieval-events", encode(event(query=secret))[:-3]),
        ds.post_raw("/retrieval-events", b"{}", {"Content-Type": f"{secret}\u00e9"}),
        ds.promote("e1", [1], 2),
        ds.promote("e1", [1], negative_mode=secret),
        ds.get("/retrieval-events", view=secret, limit=secret, received_after=secret),
        ds.get("/retrieval-events", cursor=secret),
        ds.get(f"/retrieval-events/{secret}"),
        ds.get(f"/retrieval-events/{secret}%FF"),
        ds.get(f"/{secret}"),
        Resource(connect(f"Bearer fnf_{secret}\u00e9"), ds.url).get("/retrieval-events"),
        owner.post("/sessions", {"account": secret, "password": secret}),
    ]
    assert all(400 <= response.status_code < 500 for response in responses)
    with breaking(stack, "ingest", "events"):
        responses.append(failure := ds.report(event(secret, secret)))
    with breaking(stack, "review", "pairs"):
        responses.append(ds.save(secret, anchor=secret + "?"))
    said = [response.text + str(response.headers) for response in responses]
    request = {"dataset": ds.name, "event": event(secret + "!", secret * 999)}
    said.append(repr(refusal(channel, "ReportEvent", request, owner.key)))

    log = stack.log()
    assert failure.headers["X-Request-Id"] in log, "the failure itself is logged"
    for text in (*said, log):
        for hidden in (secret, secret.encode().hex(), owner.key, stack.api_key):
            assert hidden not in text
