"""Keys: their scopes, their one project, revoking them, and how they are stored."""

import pytest

from rankloop_api import event, invalid, ok, refused
from support.feedback import through


def test_a_key_is_shown_once_and_stored_as_a_hash(stack, owner):
    made = ok(owner.post("/keys", {"scope": "report", "name": "shop"}), 201)
    key = made.pop("api_key")
    assert key.startswith(made["prefix"]) and key.startswith("fnf_")
    assert owner.walk("/keys")[0] == made
    with stack.database("ingest") as db:
        stored = str(db.execute("SELECT * FROM credentials").fetchall())
    assert key[8:] not in stored and stack.api_key[8:] not in stored


def test_a_report_key_reports_and_lists_but_cannot_read(owner, ds):
    theirs = through(owner.with_new_key("report"), ds)
    theirs.add_event()
    assert ok(theirs.project.get("/datasets"))["total_count"] == 2
    assert ok(theirs.project.get("/models"))["total_count"] == 1
    refused(theirs.get("/retrieval-events"), 403, "forbidden")


def test_a_tied_key_sees_its_project_alone_and_makes_no_wider_key(owner, ds):
    elsewhere = owner.new_project().new_dataset()
    tied = owner.with_new_key("all", project_slug=ds.project.slug)
    through(tied, ds).add_event()
    refused(through(tied, elsewhere).report(event()), 404, "retrieval_dataset_not_found")
    assert [project["slug"] for project in tied.walk("/projects")] == [ds.project.slug]
    assert ok(tied.get("/account"))["project_slug"] == ds.project.slug
    refused(tied.post("/keys", {"scope": "all"}), 403, "forbidden")


def test_a_key_needs_a_scope_and_a_project_that_exists(owner):
    invalid(owner.post("/keys", {}), "body", "scope")
    refused(owner.post("/keys", {"scope": "all", "project_slug": "no"}), 404, "project_not_found")


def test_a_revoked_key_stops_at_once_on_every_replica(owner, ds):
    doomed = owner.with_new_key("all")
    key_id = owner.walk("/keys")[0]["id"]
    refused(owner.new_account().delete(f"/keys/{key_id}"), 404, "key_not_found")
    for _ in range(4):
        assert through(doomed, ds).report(event("before")).ok
    ok(owner.delete(f"/keys/{key_id}"), 204)
    for _ in range(4):
        refused(through(doomed, ds).report({}), 401, "unauthenticated")
        refused(through(doomed, ds).report(event()), 401, "unauthenticated")
        refused(through(doomed, ds).get("/retrieval-events"), 401, "unauthenticated")
    assert key_id not in [key["id"] for key in owner.walk("/keys")]
    for unknown in (key_id, "seven", 10**30):
        refused(owner.delete(f"/keys/{unknown}"), 404, "key_not_found")


@pytest.mark.parametrize(
    ("end", "status", "code"),
    [
        (lambda ds: ds.delete(""), 404, "retrieval_dataset_not_found"),
        (lambda ds: ds.project.delete(""), 404, "retrieval_dataset_not_found"),
        (
            lambda ds: ds.project.patch("", {"search_feedback": False}),
            409,
            "retrieval_feedback_unavailable",
        ),
    ],
)
def test_a_key_that_has_just_reported_loses_its_access_at_once(owner, end, status, code):
    ds = owner.new_project().new_dataset()
    for number in range(4):
        ds.add_event(f"before{number}")
    assert end(ds).ok
    for _ in range(4):
        refused(ds.report(event()), status, code)
