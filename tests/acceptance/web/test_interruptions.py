"""Search feedback while the server is slow or away, or the tab is closed."""

from playwright.sync_api import expect

from acceptance.web.tabs import report
from rankloop_api import ok


def cut_off(tab, pattern):
    tab.page.route(pattern, lambda route: route.abort())


def test_decisions_that_were_not_saved_are_counted_guarded_and_sent_again_at_once(tab, ds):
    report(ds, 3)
    expect(tab.review(ds).role("link", "Inbox 3")).to_be_visible()
    held = []
    cut_off(tab, "**/retrieval-settings")
    tab.page.route("**/promote", lambda route: held.append(route))
    tab.press(*["1", "Enter"] * 3)
    tab.until(lambda: len(held) == 3)
    for route in held:
        route.abort()
    expect(tab.alert).to_have_count(3)
    expect(tab.role("link", "Inbox 3")).to_be_visible()

    with tab.page.expect_event("dialog") as asked:
        tab.page.evaluate("setTimeout(() => location.reload())")
    asked.value.dismiss()
    tab.page.unroute_all()
    tab.click("Send all 3 again")
    tab.until(lambda: not ds.event_ids())
    assert len(ds.pairs()) == 3


def test_a_search_that_could_not_be_read_ahead_is_read_when_it_is_reached(tab, ds):
    first, second = report(ds, 2)
    cut_off(tab, f"**/retrieval-events/{second}")
    with tab.page.expect_event("requestfailed"):
        tab.review(ds)
    tab.page.unroute_all()
    tab.press("s", "3", "Enter")
    tab.until(ds.pairs)
    assert ds.detail(first)["state"] == "skipped"
    assert ds.detail(second)["decision"]["positive_ranks"] == [3]


def test_a_late_refusal_does_not_replace_the_search_that_the_inbox_opened_on(tab, ds):
    first, second = report(ds, 2)
    held = []
    tab.review(ds).page.route("**/promote", lambda route: held.append(route), times=1)
    tab.press("1", "Enter")
    tab.click("Inbox 1", "link")
    expect(tab.result(1)).to_contain_text(f"to {second[1:]}")
    tab.press("2")
    tab.until(lambda: held)[0].abort()
    expect(tab.alert).to_contain_text(ds.detail(first)["query"])
    expect(tab.mark(2)).to_be_checked()


def test_a_search_stays_skipped_while_its_earlier_changes_are_saved(tab, ds):
    ds.add_event()
    held = []
    tab.review(ds).page.route("**/retrieval-events/e1", lambda route: held.append(route))
    tab.press("s", "u", "s")
    for _ in range(3):
        change = tab.until(lambda: held).pop()
        expect(tab.search).to_have_count(0)
        change.continue_()
    tab.until(lambda: ds.detail("e1")["revision"] == 4)


def test_a_search_that_was_erased_elsewhere_offers_no_decision(tab, ds):
    ds.add_event()
    tab.review(ds).click("Training pairs", "link")
    ok(ds.delete("/retrieval-events/e1"), 204)
    tab.open(ds, "feedback/e1")
    expect(tab.alert).to_contain_text("may have been erased")
    expect(tab.role("button", "Skip")).to_have_count(0)


def test_on_a_phone_a_refusal_is_in_sight_above_the_next_search(new_tab, owner, ds):
    _, second = report(ds, 2)
    tab, held = new_tab(owner, viewport={"width": 360, "height": 640}), []
    tab.review(ds).page.route("**/promote", lambda route: held.append(route))
    tab.press("3")
    tab.until(lambda: tab.page.evaluate("scrollY"))
    tab.press("Enter", "x")
    expect(tab.query).to_have_text(ds.detail(second)["query"])
    tab.until(lambda: held)[0].abort()
    expect(tab.alert).to_be_in_viewport(ratio=0.9)
    expect(tab.query).to_be_in_viewport()
