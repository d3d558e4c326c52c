"""The Playground: its stages, and what a search there can become."""

import json
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from acceptance.web.tabs import MARKUP, add_collection, labels
from rankloop_api import QUERY, TAG, A, B, C, ok

STAGES = ("Text", "Semantic", "Fused", "Reranked")
# No built-in reranker reads Sesotho.
UNREAD_LANGUAGE = "st"


@pytest.fixture(scope="module")
def orchard(owner):
    project = owner.new_project()
    add_collection(project, "orchard")
    add_collection(project, "unread", UNREAD_LANGUAGE, embedded=False)
    ok(project.get("/served-models"))
    return project


def search(tab, ds, query=QUERY, collection="orchard"):
    tab.open(ds, "playground").field("Collection").select_option(collection)
    tab.field("Query").fill(query)
    tab.click("Search")
    expect(tab.role("region", "Reranked").get_by_role("listitem").first).to_be_visible()


def hit(tab, stage, text):
    return tab.role("region", stage).get_by_role("listitem").filter(has_text=text)


def test_a_search_is_saved_as_a_pair_and_sent_to_review(tab, orchard):
    ds = orchard.new_dataset()
    search(tab, ds)
    for stage in STAGES:
        expect(tab.role("region", stage)).to_contain_text(re.compile(r"\d ms"))
    expect(hit(tab, "Reranked", A)).to_contain_text(re.compile(r"Fused \d"))
    expect(hit(tab, "Semantic", MARKUP)).to_be_visible()

    tab.field("Positive", hit(tab, "Reranked", A)).check()
    tab.field("Negative", hit(tab, "Semantic", C)).check()
    tab.click("Save as pair")
    expect(tab.text("Saved 1 pair.")).to_be_visible()
    [pair] = ds.pairs()
    assert (pair["anchor"], pair["origin"], pair["tags"]) == (QUERY, "playground", [TAG])
    assert labels(ds) == [(A, C)]

    tab.click("Send to review")
    expect(tab.text("The search is in the inbox.")).to_be_visible()
    tab.click("Open", "link")
    expect(tab.query).to_have_text(QUERY)
    expect(tab.result(1)).to_contain_text(A)


def test_the_controls_shape_the_request_and_its_copies_run(new_tab, owner, orchard, with_curl):
    tab = new_tab(owner, permissions=["clipboard-read", "clipboard-write"])
    search(tab, orchard.new_dataset(), "it's true: prune $(false)")
    tab.field("Filter").fill("{")
    tab.click("Search")
    expect(tab.alert).to_have_text("The filter is not valid JSON.")
    tab.field("Filter").fill(json.dumps({"text": {"$eq": B}}))
    tab.field("Reranker").select_option("Plain")
    tab.click("Search")
    tab.page.reload()
    expect(tab.field("Reranker")).to_have_value("plain")
    expect(tab.role("region", "Reranked").get_by_role("listitem")).to_have_text([re.compile(B)])

    key = owner.http.headers["Authorization"].removeprefix("Bearer ")
    for button, program, start in (
        ("Copy as curl", "/bin/sh", "curl"),
        ("Copy as Python", sys.executable, "import"),
    ):
        tab.click(button)
        expect(tab.page.locator("pre")).to_contain_text(start)
        code = tab.page.evaluate("navigator.clipboard.readText()")
        assert "semantic-ranker-fast@latest" in code
        printed = subprocess.check_output(
            [program, "-c", code], env={"RANKLOOP_API_KEY": key, **with_curl}
        )
        assert re.findall(rb"\bd\d\b", printed)[0] == b"d1"


def test_a_rerankers_warning_shows_above_the_fused_order(tab, orchard):
    ds = orchard.new_dataset()
    search(tab, ds, "prune", "unread")
    expect(tab.alert).to_contain_text("No built-in reranker reads")
    expect(hit(tab, "Reranked", A)).to_be_visible()
    # With no embedding model of its own, the search is reported under one named for the page.
    tab.click("Send to review")
    [event_id] = tab.until(ds.event_ids)
    assert ds.detail(event_id)["model"] == "playground"


def test_the_reranked_list_is_never_alone_in_its_row(tab, orchard):
    search(tab, orchard.new_dataset())
    for width in (700, 960, 1280):
        tab.page.set_viewport_size({"width": width, "height": 720})
        fused, reranked = (tab.role("region", stage).bounding_box() for stage in STAGES[2:])
        assert fused["y"] == reranked["y"]
