"""Deleting projects and datasets, and a model's revisions."""

from rankloop_api import MODEL, Dataset, event, invalid, ok, random_slug, refused
from support.scanning import tables_holding
from support.stacks import eventually


def fill(ds):
    """Puts one text in the tables of ingest and review."""
    marker = random_slug()
    ds.add_event(query=marker, texts=[marker + "1", marker + "2"])
    ok(ds.promote("e1", [1], 2))
    return marker


def test_a_deleted_dataset_is_gone_at_once_and_purged_soon(stack, project, ds):
    kept = project.new_dataset()
    gone_marker, kept_marker = fill(ds), fill(kept)
    ok(ds.delete(""), 204)
    for response in (ds.report(event()), ds.get("/training-pairs"), ds.delete("")):
        refused(response, 404, "retrieval_dataset_not_found")
    eventually(lambda: not tables_holding(stack, gone_marker))
    assert {service for service, _ in tables_holding(stack, kept_marker)} == {"ingest", "review"}


def test_a_project_made_again_inherits_nothing(stack, owner, project, ds):
    marker, tied = fill(ds), owner.with_new_key("all", project_slug=project.slug)
    collections = f"{stack.url}/v1/projects/{project.slug}/locations/here/collections"
    made = owner.http.post(f"{collections}?collection_id=c", json={"description": marker})
    assert made.ok and "ranking" in dict(tables_holding(stack, marker))

    ok(project.delete(""), 204)
    refused(project.get(), 404, "project_not_found")
    ok(owner.post("/projects", {"slug": project.slug}), 201)

    refused(tied.get("/account"), 401, "unauthenticated")
    refused(ds.get("/retrieval-events"), 404, "retrieval_dataset_not_found")
    [default] = project.walk("/datasets")
    Dataset(project, default["id"]).assert_no_events()
    assert project.walk("/models") == []
    eventually(lambda: not tables_holding(stack, marker))


def test_each_revision_of_a_model_keeps_its_source(project):
    for source in ("team/second", "team/third"):
        ok(project.post(f"/models/{MODEL}/revisions", {"source": source}), 201)
    revisions = project.get(f"/models/{MODEL}/revisions").json()["data"]
    assert [(each["revision"], each.get("source")) for each in revisions] == [
        (3, "team/third"),
        (2, "team/second"),
        (1, None),
    ]
    assert project.get("/models").json()["data"] == revisions[:1]
    refused(project.get("/models/no%00such/revisions"), 404, "retrieval_model_not_found")


def test_a_misspelt_switch_is_refused(project):
    invalid(project.patch("", {"searchFeedback": False}), "body", "search_feedback")
