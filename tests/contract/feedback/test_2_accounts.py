"""Accounts, projects, datasets, models and limits."""

import pytest

from rankloop_api import (
    MODEL,
    Account,
    Dataset,
    Project,
    assert_fields,
    assert_json,
    invalid,
    ok,
    random_slug,
    refused,
)

BAD_SLUGS = ["", "-a", "Upper", "a b", "a/b", "\u00e9", "a" * 64, 7, None]
DEFAULT_LIMITS = {
    "requests_per_utc_minute": 60,
    "events_per_utc_minute": 500,
    "max_retained_events": 10_000,
    "max_retained_text_bytes": 268_435_456,
    "max_training_examples": 100_000,
    "max_tags_per_pair": 20,
}


def list_of(*items):
    return {"data": list(items), "next_cursor": None, "total_count": len(items)}


def dataset_json(name):
    return {"object": "dataset", "id": int, "name": name, "kind": "embedding", "archived_at": None}


def project_json(project, capabilities=("dataset.search_feedback",)):
    fields = {"owner_slug": project.owner.slug, "slug": project.slug}
    return {"project": {**fields, "capabilities": list(capabilities)}}


@pytest.mark.parametrize("extra", [{}, {"password": "A long phrase, 4 testing only"}])
def test_the_operator_creates_an_account_whose_key_works(operator, extra):
    slug = random_slug().ljust(63, "-")
    made = ok(operator.post("/accounts", {"slug": slug, **extra}), 201)
    assert_json(made, {"object": "account", "slug": slug, "api_key": str})
    assert made["api_key"].startswith("fnf_")
    refused(operator.post("/accounts", {"slug": slug}), 409, "already_exists")
    assert_json(ok(Account(operator.url, slug, made["api_key"]).get("/projects")), list_of())


def test_only_the_operator_creates_accounts(operator, owner):
    body = {"slug": random_slug()}
    refused(owner.post("/accounts", body), 403, "forbidden")
    ok(operator.post("/accounts", body), 201)


@pytest.mark.parametrize("slug", [*BAD_SLUGS, "a.b", "a_b"])
def test_a_bad_account_or_project_slug(operator, stranger, slug):
    invalid(operator.post("/accounts", {"slug": slug}), "body", "slug")
    invalid(stranger.post("/projects", {"slug": slug}), "body", "slug")
    assert_json(ok(stranger.get("/projects")), list_of())


@pytest.mark.parametrize("length", [17, 63])
def test_a_new_project_has_the_capability_and_a_default_dataset(owner, length):
    project = Project(owner, random_slug().ljust(length, "0"))
    assert_json(ok(owner.post("/projects", {"slug": project.slug}), 201), project_json(project))
    refused(owner.post("/projects", {"slug": project.slug}), 409, "already_exists")
    assert_json(ok(project.get()), project_json(project))
    datasets = ok(project.get("/datasets"))
    assert_json(datasets, list_of(dataset_json("default")))
    Dataset(project, datasets["data"][0]["id"]).assert_no_events()


def test_the_list_holds_the_callers_projects_only(operator, project):
    account = operator.new_account()
    older, newer = account.new_project(), account.new_project()
    page = ok(account.get("/projects"))
    assert_json(page, list_of(dict, dict))
    assert [item.get("project", item)["slug"] for item in page["data"]] == [newer.slug, older.slug]


def test_switching_the_capability(project):
    assert_json(ok(project.patch("", {"search_feedback": False})), project_json(project, []))
    assert_json(ok(project.get()), project_json(project, []))
    assert_json(ok(project.patch("", {"search_feedback": True})), project_json(project))


@pytest.mark.parametrize("value", [None, 0, "false"])
def test_the_capability_switch_is_a_bool(project, value):
    invalid(project.patch("", {"search_feedback": value}), "body", "search_feedback")
    assert_json(ok(project.get()), project_json(project))


def test_datasets(project):
    for body in ({}, {"name": None}, {"name": 7}):
        invalid(project.post("/datasets", body), "body", "name")
    made = ok(project.post("/datasets", {"name": "manuals"}), 201)
    assert_json(made, dataset_json("manuals"))
    assert_json(ok(project.get("/datasets")), list_of(made, dataset_json("default")))


@pytest.mark.parametrize("slug", ["m", "0.6b_v2-x", "m" * 63])
def test_models_and_their_revisions(project, slug):
    model = {"object": "model", "slug": slug, "revision": 1}
    assert_json(ok(project.post("/models", {"slug": slug}), 201), model)
    for revision in (2, 3):
        model["revision"] = revision
        assert_json(ok(project.post(f"/models/{slug}/revisions", {}), 201), model)
    refused(project.post("/models", {"slug": slug}), 409, "already_exists")
    first = {"object": "model", "slug": MODEL, "revision": 1}
    assert_json(ok(project.get("/models")), list_of(model, first))


def test_bad_models(project):
    before = ok(project.get("/models"))
    for slug in BAD_SLUGS:
        invalid(project.post("/models", {"slug": slug}), "body", "slug")
    invalid(project.post("/models", {"slug": "m", "source": 7}), "body", "source")
    invalid(project.post(f"/models/{MODEL}/revisions", {"source": None}), "body", "source")
    refused(project.post("/models/unknown/revisions", {}), 404, "retrieval_model_not_found")
    assert_json(ok(project.get("/models")), before)


@pytest.mark.parametrize("name", DEFAULT_LIMITS)
def test_one_limit_changes_and_the_others_keep_their_defaults(ds, name):
    assert_fields(ds.set_limits(**{name: 7}), **{**DEFAULT_LIMITS, name: 7})


def test_limits_show_in_the_settings_of_that_dataset_only(ds, new_dataset):
    other = new_dataset()
    with other.unchanged():
        ds.set_limits(requests_per_utc_minute=11, events_per_utc_minute=12)
        ds.set_limits(max_retained_events=13, max_retained_text_bytes=14)
    settings = ds.settings()
    assert_fields(settings, revision=3)
    assert_fields(settings["ingest_limits"], requests_per_utc_minute=11, events_per_utc_minute=12)
    assert_fields(settings["storage"], max_retained_events=13, max_retained_text_bytes=14)


def test_refused_limit_changes(operator, owner, ds):
    path = f"/admin/datasets/{ds.id}/limits"
    with ds.unchanged():
        refused(owner.patch(path, {"max_retained_events": 5}), 403, "forbidden")
        for value in (None, "5", True, 1.5):
            body = {"events_per_utc_minute": 5, "max_retained_events": value}
            invalid(operator.patch(path, body), "body", "max_retained_events")
