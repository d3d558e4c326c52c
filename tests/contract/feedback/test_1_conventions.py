"""Conventions, errors, and who may call."""

import pytest

from rankloop_api import (
    MODEL,
    QUERY,
    A,
    B,
    Resource,
    assert_fields,
    assert_json,
    changed,
    connect,
    encode,
    event,
    invalid,
    now,
    ok,
    random_slug,
    refused,
    stamp,
)

LISTS = ["/retrieval-events", "/training-pairs"]

# Well-formed requests to a dataset that holds the event `e1` and the pair `{pair}`.
FEEDBACK_ROUTES = [
    ("POST", "/retrieval-events", event("e2")),
    ("POST", "/retrieval-events/batch", {"events": [event("e3")]}),
    ("GET", "/retrieval-events", None),
    ("GET", "/retrieval-events/e1", None),
    ("GET", "/retrieval-settings", None),
    ("PATCH", "/retrieval-events/e1", {"expected_revision": 1, "state": "skipped"}),
    ("POST", "/retrieval-events/e1/promote", {"expected_revision": 1, "kept_ranks": [1]}),
]
DATA_ROUTES = [
    ("GET", "/training-pairs", None),
    ("POST", "/training-pairs", {"anchor": "a", "positive": "p"}),
    ("GET", "/training-pairs/{pair}", None),
    ("PATCH", "/training-pairs/{pair}", {"expected_revision": 1, "positive": "edited"}),
    ("DELETE", "/training-pairs/{pair}", None),
    ("GET", "/training-export?format=jsonl", None),
    ("GET", "/retrieval-export", None),
    ("DELETE", "/retrieval-events/e1", None),
    ("POST", "/retrieval-erasure", {"received_before": stamp(now(hours=1))}),
]
PROJECT_ROUTES = [
    ("GET", "", None),
    ("PATCH", "", {"search_feedback": False}),
    ("GET", "/datasets", None),
    ("POST", "/datasets", {"name": "other"}),
    ("GET", "/models", None),
    ("POST", "/models", {"slug": "other"}),
    ("POST", f"/models/{MODEL}/revisions", {}),
]


def fill(ds, count):
    """Adds `count` events and as many pairs."""
    for n in range(count):
        ds.add_event(f"e{n}", f"{QUERY} {n}")
        ds.add_pair(f"{A} {n}", tags=["fruit"])


def test_unknown_fields_are_ignored_at_any_depth(ds):
    body = event(texts=[A], zebra=None, metadata={"zebra": [1]})
    body["results"][0].update(zebra={"x": 1}, metadata={"title": "Pruning", "zebra": None})
    ok(ds.post("/retrieval-events/batch", {"events": [body], "zebra": True}), 201)
    assert_fields(
        ds.detail(),
        metadata={"model_revision": 1},
        results=[{"rank": 1, "text": A, "metadata": {"title": "Pruning"}}],
    )
    ok(ds.promote("e1", [1], zebra=1))
    ds.add_pair(B, zebra=1)
    for path in ("/retrieval-events/e1", "/training-pairs"):
        assert b'"zebra"' not in ds.get(path).content


@pytest.mark.parametrize(
    ("path", "query"),
    [
        ("/retrieval-events", "colour=red"),
        ("/retrieval-events", "view=&q=&model=&received_after=&received_before=&limit=&cursor="),
        ("/training-pairs", "colour=red"),
        ("/training-pairs", "q=&tag=&origin=&limit=&cursor="),
    ],
)
def test_unknown_and_empty_query_parameters_are_ignored(ds, path, query):
    fill(ds, 1)
    assert_json(ok(ds.get(f"{path}?{query}")), ok(ds.get(path)))


def test_the_body_cannot_override_the_path(ds, new_dataset):
    other = new_dataset()
    elsewhere = {"dataset_id": other.id, "owner_slug": "nobody", "project_slug": "nothing"}
    ds.add_event("e1", **elsewhere)
    ds.add_event("e2")
    ds.add_event("e3")
    skip = {"expected_revision": 1, "state": "skipped", "event_id": "e3", **elsewhere}
    promote = {"expected_revision": 1, "kept_ranks": [1], "event_id": "e3", **elsewhere}
    assert ok(ds.patch("/retrieval-events/e1", skip))["event_id"] == "e1"
    assert ok(ds.post("/retrieval-events/e2/promote", promote))["event_id"] == "e2"
    assert ds.event_ids() == ["e3"]
    other.assert_no_events()


@pytest.mark.parametrize(
    ("sent", "stored"),
    [
        ("cafe\u0301", "caf\u00e9"),
        ("  two  spaces\tand a line\n", "  two  spaces\tand a line\n"),
        ("page\0break", "page\0break"),
    ],
)
def test_text_is_stored_in_nfc_and_otherwise_untouched(ds, sent, stored):
    ok(ds.report(changed(event("e1", sent, [sent]), "results.0.metadata.title", sent)), 201)
    result = {"rank": 1, "text": stored, "metadata": {"title": stored}}
    assert_fields(ds.detail(), query=stored, results=[result])
    pair = ds.add_pair(sent + "+", sent + "-", anchor=sent)
    assert_fields(ds.pair(pair["id"]), anchor=stored, positive=stored + "+", negative=stored + "-")


def test_byte_limits_count_after_nfc(ds):
    invalid(ds.report(event(query="e\u0301" * 4096 + "x")), "body", "query")
    ds.assert_no_events()
    ds.add_event(query="e\u0301" * 4096, texts=["x"])
    ds.assert_counts(retained_text_bytes=8192 + 1)


@pytest.mark.parametrize("path", LISTS)
def test_an_empty_list(ds, path):
    assert_json(ok(ds.get(path)), {"data": [], "next_cursor": None, "total_count": 0})


@pytest.mark.parametrize(
    ("path", "field", "text"), [(LISTS[0], "query", QUERY), (LISTS[1], "positive", A)]
)
def test_lists_are_paged_by_key_newest_first(ds, path, field, text):
    fill(ds, 3)
    first = ok(ds.get(path, limit=2))
    assert_json(first, {"data": [dict, dict], "next_cursor": str, "total_count": 3})
    ds.add_event("late")
    ds.add_pair("late")
    last = ok(ds.get(path, limit=2, cursor=first["next_cursor"]))
    assert_json(last, {"data": [dict], "next_cursor": None, "total_count": 4})
    seen = [item[field] for item in first["data"] + last["data"]]
    assert seen == [f"{text} {n}" for n in (2, 1, 0)]


def test_limit_defaults_to_50_and_runs_from_1_to_100(ds):
    for ids in (range(50), range(50, 100), [100]):
        ok(ds.batch([event(f"e{n}") for n in ids]), 201)
    for limit, size in [(None, 50), (1, 1), (100, 100)]:
        page = ok(ds.get("/retrieval-events", limit=limit))
        assert_json(page, {"data": [dict] * size, "next_cursor": str, "total_count": 101})


@pytest.mark.parametrize("path", LISTS)
@pytest.mark.parametrize("limit", ["0", "101", "-1", "1.5", "many"])
def test_a_bad_limit(ds, path, limit):
    invalid(ds.get(path, limit=limit), "query", "limit")


@pytest.mark.parametrize(
    ("path", "other_filter"),
    [
        (LISTS[0], {"view": "history"}),
        (LISTS[0], {"q": "apple"}),
        (LISTS[0], {"model": MODEL}),
        (LISTS[0], {"received_after": "2001-01-01T00:00:00Z"}),
        (LISTS[0], {"received_before": "2101-01-01T00:00:00Z"}),
        (LISTS[1], {"q": "apple"}),
        (LISTS[1], {"tag": "fruit"}),
        (LISTS[1], {"origin": "manual"}),
    ],
)
def test_a_cursor_is_bound_to_its_filters(ds, path, other_filter):
    fill(ds, 2)
    cursor = ok(ds.get(path, limit=1))["next_cursor"]
    refused(ds.get(path, limit=1, cursor=cursor, **other_filter), 400, "invalid_cursor")


@pytest.mark.parametrize("path", LISTS)
def test_a_damaged_or_foreign_cursor(ds, new_dataset, path):
    fill(ds, 2)
    cursor = ok(ds.get(path, limit=1))["next_cursor"]
    refused(new_dataset().get(path, limit=1, cursor=cursor), 400, "invalid_cursor")
    for damaged in ("nonsense", cursor[: len(cursor) // 2], cursor[::-1]):
        refused(ds.get(path, limit=1, cursor=damaged), 400, "invalid_cursor")


@pytest.mark.parametrize("data", [b"", b"[]", b'"text"', b"null", b"7"])
def test_a_body_that_is_not_a_json_object(ds, data):
    ds.add_event()
    with ds.unchanged():
        for path in [*LISTS, "/retrieval-events/batch", "/retrieval-events/e1/promote"]:
            invalid(ds.post_raw(path, data))


# Well-formed requests to a dataset that holds the event `e1`, with "?" in one text field.
TEXT_ROUTES = [
    ("/retrieval-events", event("e2", "?"), 201),
    ("/retrieval-events/batch", {"events": [event("e3", texts=["?"])]}, 201),
    ("/retrieval-events/e1/promote", {"expected_revision": 1, "positive_text": "?"}, 200),
    ("/training-pairs", {"anchor": "a", "positive": "?"}, 201),
]


@pytest.mark.parametrize(
    "value",
    [
        b'"?',
        b'"?",',
        b"'?'",
        b"NaN",
        b'"a\xff"',  # not UTF-8
        b'"a\xed\xa0\xbd"',  # half of a surrogate pair, as bytes
        rb'"a\ud83d"',
        rb'"\ude00a"',
    ],
)
def test_malformed_json_and_broken_unicode(ds, value):
    ds.add_event()
    with ds.unchanged():
        for path, body, _ in TEXT_ROUTES:
            invalid(ds.post_raw(path, encode(body).replace(b'"?"', value)))


@pytest.mark.parametrize(("path", "body", "status"), TEXT_ROUTES)
def test_a_byte_order_mark_may_stand_before_the_json(ds, path, body, status):
    ds.add_event()
    ok(ds.post_raw(path, b"\xef\xbb\xbf" + encode(body)), status)


def test_errors_do_not_repeat_the_callers_text(ds):
    secret = "private-words"
    ds.add_event(query=secret, texts=[secret + "1", secret + "2"])
    ds.add_pair(secret + "2", anchor=secret)
    for status, response in [
        (422, ds.report(event("e2", query=secret * 1000))),
        (422, ds.report(event(secret + "!"))),
        (404, ds.report(event("e2", model=secret))),
        (409, ds.report(event(query=secret))),
        (409, ds.promote("e1", [1], 2)),
        (400, ds.get("/retrieval-events", cursor=secret)),
    ]:
        ok(response, status)
        assert secret not in response.text + str(response.headers)


def test_no_such_route(owner, ds):
    refused(owner.get("/no-such-route"), 404, "not_found")
    refused(ds.get("/no-such-route"), 404, "not_found")


@pytest.mark.parametrize("authorization", [None, "Bearer", "Bearer fnf_" + "0" * 40])
def test_no_valid_credential_is_401(owner, ds, authorization):
    ds.add_event()
    pair = ds.add_pair()["id"]
    api_routes = [
        ("GET", "/projects", None),
        ("POST", "/projects", {"slug": random_slug()}),
        ("POST", "/accounts", {"slug": random_slug()}),
        ("PATCH", f"/admin/datasets/{ds.id}/limits", {"max_retained_events": 1}),
    ]
    with ds.unchanged(), connect(authorization) as http:
        for url, routes in [
            (owner.url, api_routes),
            (ds.project.url, PROJECT_ROUTES),
            (ds.url, FEEDBACK_ROUTES + DATA_ROUTES),
        ]:
            for method, path, body in routes:
                response = Resource(http, url).request(method, path.format(pair=pair), body)
                refused(response, 401, "unauthenticated")


@pytest.mark.parametrize(("method", "path", "body"), FEEDBACK_ROUTES + DATA_ROUTES)
def test_every_way_of_not_owning_a_dataset_looks_the_same(
    operator, owner, stranger, project, ds, method, path, body
):
    ds.add_event()
    path = path.format(pair=ds.add_pair()["id"])
    ways = [
        (stranger, ds.url),
        (operator, ds.url),
        (owner, f"{owner.url}/projects/{random_slug()}/{ds.project.slug}/datasets/{ds.id}"),
        (owner, f"{owner.url}/projects/{owner.slug}/{random_slug()}/datasets/{ds.id}"),
        (owner, f"{project.url}/datasets/{ds.id}"),
        (owner, f"{ds.project.url}/datasets/2000000000"),
        (owner, f"{ds.project.url}/datasets/seven"),
    ]
    with ds.unchanged():
        responses = [Resource(who.http, url).request(method, path, body) for who, url in ways]
    for response in responses:
        refused(response, 404, "retrieval_dataset_not_found")
    assert len({response.content for response in responses}) == 1


def test_a_project_that_is_not_the_callers(operator, owner, stranger, project):
    def state():
        return [ok(project.get(path)) for path in ("", "/datasets", "/models")]

    before = state()
    for who, url in [
        (stranger, project.url),
        (operator, project.url),
        (owner, f"{owner.url}/projects/{owner.slug}/{random_slug()}"),
        (owner, f"{owner.url}/projects/{random_slug()}/{project.slug}"),
    ]:
        for route in PROJECT_ROUTES:
            refused(Resource(who.http, url).request(*route), 404, "project_not_found")
    assert_json(state(), before)


def test_without_the_capability_feedback_is_unavailable_and_nothing_is_lost(project, stranger):
    ds = project.new_dataset()
    ds.add_event()
    with ds.unchanged():
        ok(project.patch("", {"search_feedback": False}))
        for route in FEEDBACK_ROUTES:
            refused(ds.request(*route), 409, "retrieval_feedback_unavailable")
            not_owner = Resource(stranger.http, ds.url).request(*route)
            refused(not_owner, 404, "retrieval_dataset_not_found")
        ok(project.patch("", {"search_feedback": True}))


def test_without_the_capability_pairs_export_and_erasure_work(project):
    ds = project.new_dataset()
    ds.add_event()
    pair = ds.add_pair()["id"]
    ok(project.patch("", {"search_feedback": False}))
    statuses = [
        ds.request(method, path.format(pair=pair), body).status_code
        for method, path, body in DATA_ROUTES
    ]
    assert statuses == [200, 201, 200, 200, 204, 200, 200, 204, 200]
