"""The link, the password, and what a session can't do."""

import re
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect

from acceptance.web.tabs import address
from rankloop_api import QUERY, ok

PASSWORD = "correct horse"


@pytest.fixture
def account(operator):
    made = operator.new_account()
    ok(made.request("PUT", "/account/password", {"password": PASSWORD}), 204)
    return made


def test_the_demos_link_leads_to_a_first_promotion_and_works_once(new_tab, new_stack):
    demo = new_stack(start=False).start("--demo")
    [link] = re.findall(r"http\S+/#/sign-in\S+", demo.log())
    tab = new_tab()
    tab.page.goto(link)
    expect(tab.mark(1)).to_be_visible()
    assert "token" not in tab.page.url
    tab.press("1", "Enter")
    expect(tab.text("Saved 1 pair.")).to_be_visible()

    late = new_tab()
    late.page.goto(link)
    expect(late.alert).to_contain_text("has been used")


def test_a_pasted_link_survives_signing_in(new_tab, account):
    ds = account.new_project().new_dataset()
    ds.add_event("a:1")
    ds.add_event("newer", "another query")
    tab = new_tab().open(ds, "feedback/a:1")
    tab.sign_in(account.slug, "wrong")
    expect(tab.alert).to_have_text("Wrong account or password.")
    tab.sign_in(account.slug, PASSWORD)
    expect(tab.query).to_have_text(QUERY)

    with tab.page.expect_event("load"):  # Signing out loads the page anew.
        tab.click("Sign out")
    expect(tab.field("Password")).to_be_visible()
    assert tab.page.context.cookies() == []


def test_an_expired_session_asks_to_sign_in_and_keeps_the_marks(new_tab, account, stack):
    ds = account.new_project().new_dataset()
    ds.add_event()
    tab = new_tab(account).review(ds)
    tab.press("2")
    ds.add_event("newer", "another query")
    with stack.database("ingest") as ingest:
        ingest.execute(
            "UPDATE credentials SET expires_at = now() WHERE kind = 'session'"
            " AND account_uid = (SELECT uid FROM accounts WHERE slug = %s)",
            [account.slug],
        )
    tab.press("Enter")
    expect(tab.alert).to_contain_text("Your session has expired")
    tab.sign_in(account.slug, PASSWORD)
    expect(tab.mark(2)).to_be_checked()
    tab.click("Promote")
    assert len(tab.until(ds.pairs)) == 1


@pytest.fixture
def other_origin(tmp_path):
    """Another port of the same host, to which the browser counts the cookie as same-site."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.05]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_another_origin_can_do_nothing_with_the_session(tab, ds, other_origin):
    page = tab.page
    page.goto(address(ds, "pairs"))
    assert page.evaluate("document.cookie") == ""
    page.goto(other_origin)
    assert page.evaluate("localStorage.length") == 0

    attempt = """([url, options]) => fetch(url, {credentials: "include", ...options})
        .then((response) => response.type, () => "blocked")"""
    url = f"{ds.url}/training-pairs"
    write = {"method": "POST", "mode": "no-cors", "body": '{"anchor": "a", "positive": "b"}'}
    assert page.evaluate(attempt, [url, {}]) == "blocked"
    assert page.evaluate(attempt, [url, {"headers": {"X-Session-Secret": "guess"}}]) == "blocked"
    assert page.evaluate(attempt, [url, write]) in ("opaque", "blocked")
    assert page.goto(url).status == 401
    assert ds.pairs() == []
