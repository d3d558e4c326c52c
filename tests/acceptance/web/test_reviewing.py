"""Search feedback: marks, decisions, refusals and the keyboard."""

import re
import subprocess

from playwright.sync_api import expect

from acceptance.web.tabs import Tab, address, labels, report
from rankloop_api import QUERY, A, B, C, now, ok

DETAIL = re.compile(r"/retrieval-events/e\d+$")


def test_nothing_is_preselected_and_the_preview_is_what_promote_makes(tab, ds):
    ds.add_event(texts=(A, B, A, C))
    tab.review(ds)
    expect(tab.field("No negative")).to_be_checked()
    expect(tab.search.get_by_role("checkbox", checked=True)).to_have_count(0)
    expect(tab.role("button", "Promote")).to_be_disabled()
    expect(tab.result(1).locator("mark")).to_have_text(["Prune"])

    tab.mark(3).check()
    tab.mark(1).check()
    expect(tab.result(2)).to_contain_text("Suggested negative")
    tab.field("Write one more positive").fill("In February.")
    tab.mark(4, "Negative").check()
    preview = tab.role("region", "Preview").get_by_role("listitem")
    expect(preview).to_have_text(
        [re.compile(f"{re.escape(QUERY)}.*{text}.*{C}") for text in (A, "In February.")]
    )
    tab.click("Promote")
    expect(tab.text("Saved 2 pairs.")).to_be_visible()
    assert labels(ds) == [("In February.", C), (A, C)]
    expect(tab.text("All caught up")).to_be_visible()


def test_each_negative_mode_by_keyboard(tab, ds):
    ids = report(ds, 5)
    tab.review(ds)
    tab.press("2", "Enter", "1", "a", "Enter", "1", "n", "3", "Enter", "1", "a", "x", "Enter")
    expect(tab.result(1)).to_contain_text(f"answer 1 to {ids[4][1:]}")
    tab.press("1", "e")
    tab.page.keyboard.type("just 2 skis")
    tab.press("Control+Enter")
    tab.until(lambda: not ds.event_ids())

    decisions = [ds.detail(each)["decision"] for each in ids]
    assert [(d["positive_ranks"], d["hard_negative_rank"]) for d in decisions] == [
        ([2], None),
        ([1], 2),
        ([1], 3),
        ([1], None),
        ([1], None),
    ]
    assert [d["has_negative"] for d in decisions] == [False, True, True, False, True]
    assert ds.pair(decisions[4]["example_ids"][0])["negative"] == "just 2 skis"


def test_ranks_past_nine_have_keys_too(tab, ds):
    ds.add_event(texts=[f"text {rank}" for rank in range(1, 21)])
    tab.review(ds).press("0", "Shift+Digit2", "n", "Shift+Digit0", "Enter")
    tab.until(ds.pairs)
    assert labels(ds) == [("text 10", "text 20"), ("text 12", "text 20")]


def test_a_key_that_is_held_down_decides_once(tab, ds):
    first, second, third = report(ds, 3)
    tab.review(ds)
    for _ in range(3):
        tab.page.keyboard.down("s")
    tab.page.keyboard.up("s")
    tab.press("1", "Enter")
    tab.until(lambda: ds.event_ids() == [third])
    assert [ds.detail(each)["state"] for each in (first, second)] == ["skipped", "promoted"]


def test_keys_sent_at_once_each_land_on_the_search_on_screen(tab, ds):
    """Also past what was read ahead, and past the first page of the list."""
    ids = report(ds, 60)
    release = tab.hold(DETAIL)
    tab.open(ds, "feedback")
    expect(tab.query).to_be_visible()
    for turn in range(60):
        tab.press(*(["s"] if turn % 4 == 3 else [str(turn % 4 + 1), "Enter"]))
        if turn == 5:
            release()
    tab.until(lambda: not ds.event_ids())
    events = {each["event_id"]: each for each in ds.lines("/retrieval-export")}
    kept = [events[each]["decision"].get("positive_ranks") for each in ids]
    assert kept == [[1], [2], [3], None] * 15
    expect(tab.role("link", "History 60")).to_be_visible()


def test_the_next_search_shows_before_the_decision_is_answered(tab, ds):
    first, second = report(ds, 2)
    release = tab.review(ds).hold("**/promote")
    tab.press("1", "Enter")
    expect(tab.query).to_have_text(ds.detail(second)["query"])
    assert ds.detail(first)["state"] == "unreviewed"
    release()
    tab.until(lambda: ds.detail(first)["state"] == "promoted")


def test_a_skip_makes_no_pair_and_can_be_undone(tab, ds):
    first, second = report(ds, 2)
    tab.review(ds).click("Skip")
    expect(tab.query).to_have_text(ds.detail(second)["query"])
    tab.until(lambda: ds.detail(first)["state"] == "skipped")
    tab.click("Undo")
    expect(tab.query).to_have_text(ds.detail(first)["query"])
    tab.press("s", "u", "2", "Enter")
    tab.until(lambda: ds.detail(first)["state"] == "promoted")
    assert len(ds.pairs()) == 1


def test_a_negative_that_is_a_known_positive_keeps_the_marks_and_links_to_the_pair(tab, ds):
    ds.add_pair(B)
    ds.add_event()
    tab.review(ds).press("1", "n", "2", "Enter")
    expect(tab.result(2)).to_contain_text("can't be the negative")
    expect(tab.mark(1)).to_be_checked()
    expect(tab.mark(2, "Negative")).to_be_checked()

    tab.click("Open the pair in the way", "link")
    expect(tab.page.get_by_role("table")).to_contain_text(B)
    tab.click("Delete")
    tab.confirm("Delete")
    tab.page.go_back()
    expect(tab.mark(1)).to_be_checked()
    tab.click("Promote")
    tab.until(ds.pairs)
    assert labels(ds) == [(A, B)]


def test_a_positive_that_is_a_known_negative_keeps_the_marks_and_links_to_the_pair(tab, ds):
    pair = ds.add_pair(A, C)
    ds.add_event()
    tab.review(ds).press("2", "3", "Enter")
    expect(tab.result(3)).to_contain_text("can't be a positive")
    expect(tab.mark(2)).to_be_checked()
    expect(tab.mark(3)).to_be_checked()
    link = tab.role("link", "Open the pair in the way")
    expect(link).to_have_attribute("href", re.compile(f"/pairs/{pair['id']}$"))


def test_a_refused_search_comes_back_on_screen_if_nothing_was_touched(tab, ds):
    ds.add_pair(B, A)
    ds.add_event("older", "another query")
    ds.add_event("newer")
    tab.page.clock.install()
    tab.review(ds).page.clock.pause_at(now(hours=1))
    tab.press("1", "Enter")
    expect(tab.alert).to_contain_text(QUERY)
    tab.page.clock.run_for(1000)
    expect(tab.query).to_have_text(QUERY)
    expect(tab.mark(1)).to_be_checked()


def test_a_refusal_does_not_take_away_a_search_that_is_being_marked(tab, ds):
    ds.add_pair(B, A)
    ds.add_event("older", "another query")
    ds.add_event("newer")
    release = tab.review(ds).hold("**/promote")
    tab.press("1", "Enter", "3")
    release()
    expect(tab.alert).to_contain_text("Result 1")
    tab.press("Enter")
    tab.until(lambda: ds.detail("older")["state"] == "promoted")
    assert ds.detail("older")["decision"]["positive_ranks"] == [3]
    expect(tab.query).to_have_text(QUERY)
    expect(tab.mark(1)).to_be_checked()


def test_a_decision_that_did_not_reach_the_server_can_be_sent_again(tab, ds):
    ds.add_event()
    tab.review(ds).page.route("**/promote", lambda route: route.abort(), times=1)
    tab.press("1", "a", "Enter")
    tab.click("Try again")
    tab.until(ds.pairs)
    assert labels(ds) == [(A, B)]


def test_two_tabs_deciding_one_search(tab, ds):
    ds.add_event()
    other = Tab(tab.page.context.new_page()).review(ds)
    tab.review(ds).press("1", "Enter")
    tab.until(ds.pairs)

    other.press("2", "Enter")
    expect(other.alert).to_contain_text("already promoted elsewhere")
    other.open(ds, "feedback/e1")
    expect(other.mark(2)).to_be_checked()
    expect(other.role("link", f"Pair {ds.pairs()[0]['id']}")).to_be_visible()
    assert labels(ds) == [(A, None)]


def test_history_links_to_the_pairs_that_still_exist(tab, ds):
    ds.add_event()
    kept, gone = ok(ds.promote("e1", [1, 2], 3))["example_ids"]
    ok(ds.delete(f"/training-pairs/{gone}"), 204)
    tab.open(ds, "feedback").click("History 1", "link")
    expect(tab.text(f"Pair {gone}, deleted since")).to_be_visible()
    expect(tab.result(3)).to_contain_text("Negative")
    tab.click(f"Pair {kept}", "link")
    tab.click("Source search e1", "link")
    expect(tab.query).to_have_text(QUERY)


def test_filters_paging_and_moving_have_addresses(tab, ds):
    ids = report(ds, 70)
    rows = tab.review(ds).role("navigation", "Searches").get_by_role("link")
    expect(rows).to_have_count(50)
    rows.last.scroll_into_view_if_needed()
    expect(rows).to_have_count(70)

    tab.press("j", "j", "k")
    expect(tab.page).to_have_url(address(ds, f"feedback/{ids[1]}"))
    tab.page.reload()
    expect(tab.query).to_have_text(ds.detail(ids[1])["query"])

    tab.field("Search queries").fill("NUMBER 6")
    expect(rows).to_have_count(11)
    tab.click("Filters")
    tab.field("Received before").fill("2020-01-01T00:00")
    expect(tab.text("No search matches these filters.")).to_be_visible()
    tab.click("Clear the filters", "link")
    expect(rows).to_have_count(50)
    tab.press("?")
    expect(tab.dialog).to_contain_text("Keyboard shortcuts")


def test_the_preview_warns_of_a_pair_that_would_be_refused(tab, ds):
    ds.add_event(texts=("caf\u00e9", "caf\u00e9", QUERY))
    preview = tab.review(ds).role("region", "Preview")
    tab.press("1", "a")
    expect(preview).to_contain_text("same text as a positive")
    expect(preview.get_by_role("listitem")).to_have_count(0)
    tab.press("n", "3")
    expect(preview).to_contain_text("the query itself")
    tab.press("e")
    tab.field("Write the negative").fill("cafe\u0301")
    expect(preview).to_contain_text("same text as a positive")


def test_enter_applies_a_typed_filter_before_the_next_key(tab, ds):
    report(ds, 3)
    tab.page.clock.install()
    tab.review(ds).page.clock.pause_at(now(hours=1))
    tab.field("Search queries").fill("number 1")
    tab.press("Enter")
    expect(tab.result(2)).to_contain_text("answer 2 to 1")
    tab.press("2", "Enter")
    tab.until(ds.pairs)
    assert labels(ds) == [("answer 2 to 1", None)]


def test_the_header_has_a_curl_call_that_reports_a_search(tab, ds, owner, with_curl):
    ds.add_event()
    call = tab.review(ds).text("Authorization: Bearer").text_content()
    key = owner.http.headers["Authorization"].removeprefix("Bearer ")
    subprocess.run(["/bin/sh", "-c", call], env={"RANKLOOP_API_KEY": key, **with_curl}, check=True)
    assert len(ds.event_ids()) == 2
