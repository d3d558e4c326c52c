"""What holds on every page: text stays text, nothing overflows, and axe finds nothing serious."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from acceptance.web.tabs import MARKUP, add_collection, address
from rankloop_api import event, ok

ARABIC, JAPANESE, LONG = "يمكنك إعادة المنتج", "返品の方法について", "W" * 32_768
SHORT_MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def awkward(owner):
    """A dataset with markup in every text that a user can set, and text of awkward shapes."""
    project = owner.new_project()
    ok(project.post("/models", {"slug": "marked", "source": MARKUP}), 201)
    ok(project.post("/datasets", {"name": MARKUP}), 201)
    ok(owner.post("/keys", {"name": MARKUP, "scope": "report"}), 201)
    add_collection(project, "orchard")
    ok(project.get("/served-models"))
    ds = project.new_dataset()
    for event_id in ("decided", "waiting"):
        body = event(event_id, f"{MARKUP} 返品", (MARKUP, ARABIC, JAPANESE, LONG))
        body["results"][0]["metadata"] = {
            "title": MARKUP,
            "external_id": MARKUP,
            "source_uri": "https://example.com/" + "a" * 1000,
            "score": 0,
        }
        ok(ds.report(body), 201)
    ok(ds.promote("decided", [1], 4))
    ds.add_pair(ARABIC, MARKUP, JAPANESE, tags=[SHORT_MARKUP])
    return ds


def test_markup_is_shown_as_typed(tab, awkward, stack):
    tab.review(awkward).press("1")
    expect(tab.query).to_have_text(f"{MARKUP} 返品")
    expect(tab.result(1).get_by_text(MARKUP, exact=True)).to_have_count(3)
    expect(tab.result(1)).to_contain_text("score 0")
    expect(tab.role("region", "Preview").get_by_text(MARKUP, exact=True)).to_be_visible()
    for url, texts in (
        (address(awkward, "pairs"), [MARKUP, SHORT_MARKUP]),
        (address(awkward.project, "settings"), [MARKUP]),
        (f"{stack.url}/#/keys", [MARKUP]),
    ):
        tab.page.goto(url)
        for text in texts:
            shown = tab.page.get_by_role("table").get_by_text(text, exact=True)
            expect(shown.first).to_be_visible()
        expect(tab.page.locator("main img, main script")).to_have_count(0)


def test_other_scripts_and_long_texts_look_right(tab, awkward):
    tab.review(awkward)
    expect(tab.result(2).get_by_text(ARABIC)).to_have_css("direction", "rtl")
    expect(tab.result(3).locator("mark")).to_have_text(["返品"])
    assert tab.result(4).bounding_box()["height"] < 250
    tab.click("Show more", within=tab.result(4))
    expect(tab.result(4)).to_contain_text(LONG)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_every_page_fits_and_passes_axe(new_tab, owner, awkward, stack, scheme, width):
    options = {"color_scheme": scheme, "viewport": {"width": width, "height": 720}}
    tab = new_tab(owner, **options)

    def check(page):
        assert page.evaluate("document.documentElement.scrollWidth") <= width, page.url
        found = Axe().run(page).response["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == [], page.url

    tab.review(awkward).press("1", "n", "4")
    check(tab.page)
    for url, last_to_load in (
        (address(awkward, "feedback?view=history"), "Results kept"),
        (address(awkward, "pairs"), "Source search"),
        (address(awkward, "playground?q=prune"), "Fused 1"),
        (address(awkward.project, "settings"), "Units by day"),
        (f"{stack.url}/#/projects", "Settings"),
        (f"{stack.url}/#/account", "Set password"),
        (f"{stack.url}/#/keys", "first key"),
        (f"{stack.url}/#/reference?q=promote", "/promote"),
    ):
        tab.page.goto(url)
        expect(tab.text(last_to_load)).to_be_visible()
        check(tab.page)
    with tab.page.expect_event("load"):  # Signing out loads the page anew.
        tab.click("Sign out")
    expect(tab.field("Password")).to_be_visible()
    check(tab.page)


def test_the_browsers_language_picks_portuguese(new_tab, owner, awkward):
    tab = new_tab(owner, locale="pt-BR").open(awkward, "feedback")
    expect(tab.role("button", "Promover")).to_be_visible()
    expect(tab.field("Sem negativo")).to_be_checked()
    expect(tab.page.locator("html")).to_have_attribute("lang", "pt-BR")


def test_a_failed_page_says_so_and_tries_again(tab, awkward):
    tab.page.route("**/training-pairs*", lambda route: route.abort(), times=1)
    tab.open(awkward, "pairs")
    expect(tab.alert).to_contain_text("The server can't be reached")
    tab.click("Try again")
    expect(tab.text("2 pairs")).to_be_visible()
