"""Signing in by password and by link, and what ends a session."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from rankloop_api import Resource, connect, invalid, ok, random_slug, refused

PASSWORD = "caf\u00e9 au lait, twice"


@pytest.fixture
def account(owner):
    return owner.new_account()


def browser(account):
    return Resource(connect(None), account.url)


def sign_in(account, /, **proof):
    page = browser(account)
    page.http.headers["X-Session-Secret"] = ok(page.post("/sessions", proof), 201)["secret"]
    return page


def link(account):
    return ok(account.post("/sign-in-links", {}), 201)["token"]


def test_a_password_signs_in_however_its_accents_are_typed(stack, owner):
    slug = random_slug()
    ok(owner.operator.post("/accounts", {"slug": slug, "password": PASSWORD}), 201)
    page = sign_in(owner, account=slug, password=PASSWORD.replace("\u00e9", "e\u0301"))
    assert ok(page.get("/account"))["slug"] == slug
    with stack.database("ingest") as db:
        [stored] = db.execute(
            "SELECT password_hash FROM accounts WHERE slug = %s", [slug]
        ).fetchone()
    assert stored.startswith("$argon2id$")


def test_a_session_needs_both_its_cookie_and_its_secret(account):
    page = browser(account)
    response = page.post("/sessions", {"token": link(account)})
    assert {"HttpOnly", "SameSite=Strict"} <= set(response.headers["Set-Cookie"].split("; "))
    secret = {"X-Session-Secret": response.json()["secret"]}
    refused(page.get("/account"), 401, "unauthenticated")
    refused(browser(account).request("GET", "/account", headers=secret), 401, "unauthenticated")
    [(name, value)] = page.http.cookies.items()
    among_others = {"Cookie": f'broken="; {name}={value}; caf\u00e9=1', **secret}
    ok(browser(account).request("GET", "/account", headers=among_others))


def test_a_link_works_once_and_is_no_key(account):
    token = link(account)
    refused(
        Resource(connect(f"Bearer {token}"), account.url).get("/account"), 401, "unauthenticated"
    )
    with ThreadPoolExecutor(6) as pool:
        tries = pool.map(lambda _: browser(account).post("/sessions", {"token": token}), range(6))
    assert sorted(response.status_code for response in tries) == [201] + [401] * 5


def test_signing_in_takes_one_kind_of_proof_as_json(account):
    for body in ({}, {"account": account.slug}, {"token": "t", "password": "p"}):
        invalid(browser(account).post("/sessions", body), "body")
    form = browser(account).post_raw("/sessions", b'{"token":"t"}', {"Content-Type": "text/plain"})
    refused(form, 415, "unsupported_retrieval_media_type")


@pytest.mark.parametrize("exists", [True, False])
def test_wrong_passwords_are_slowed_down_whether_or_not_the_account_exists(stack, account, exists):
    ok(account.request("PUT", "/account/password", {"password": PASSWORD}), 204)
    slug = account.slug if exists else random_slug()
    for _ in range(5):
        wrong = browser(account).post("/sessions", {"account": slug, "password": "guess"})
        refused(wrong, 401, "unauthenticated")
    with stack.database("ingest") as db:
        longer = (
            "UPDATE sign_in_attempts SET retry_at = retry_at + interval '1 min' WHERE slug = %s"
        )
        db.execute(longer, [slug])
    right = browser(account).post("/sessions", {"account": slug, "password": PASSWORD})
    refused(right, 429, "sign_in_rate_limited")


def sign_out(stack, account, page):
    cookies = page.http.cookies.copy()
    ok(page.delete("/sessions/current"), 204)
    page.http.cookies = cookies


def change_the_password(stack, account, page):
    ok(account.request("PUT", "/account/password", {"password": PASSWORD}), 204)


def revoke_the_key_behind_it(stack, account, page):
    ok(account.delete(f"/keys/{account.walk('/keys')[0]['id']}"), 204)


def let_it_expire(stack, account, page):
    with stack.database("ingest") as db:
        db.execute(
            "UPDATE credentials SET expires_at = now() FROM accounts "
            "WHERE kind = 'session' AND accounts.uid = account_uid AND slug = %s",
            [account.slug],
        )


@pytest.mark.parametrize(
    "end", [sign_out, change_the_password, revoke_the_key_behind_it, let_it_expire]
)
def test_what_ends_a_session(stack, account, end):
    page = sign_in(account, token=link(account))
    ok(page.post("/projects", {"slug": "mine"}), 201)
    end(stack, account, page)
    refused(page.get("/projects"), 401, "unauthenticated")
