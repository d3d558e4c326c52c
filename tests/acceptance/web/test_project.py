"""Projects, datasets, models, keys, switches, erasure and the API reference."""

import json

from playwright.sync_api import expect

from rankloop_api import Account, ok


def create(tab, button, **fields):
    tab.click(button)
    for label, value in fields.items():
        tab.field(label, tab.dialog).fill(value)
    tab.confirm("Create")


def test_a_new_account_goes_from_no_project_to_a_reported_search(new_tab, operator):
    account = operator.new_account()
    tab = new_tab(account)
    create(tab, "New project", Name="shop")
    tab.click("shop", "link")
    expect(tab.text("Report your first search")).to_be_visible()

    command = tab.page.locator("pre").last.inner_text()
    url, body = command.split("'")[1], json.loads(command.split("'")[-2])
    assert account.http.post(url, json=body).status_code == 201
    expect(tab.query).to_have_text(body["query"])


def test_the_switches_datasets_and_models_of_a_project(tab, project):
    tab.open(project, "settings")
    expect(tab.text("of 80,000 free units used")).to_be_visible()
    expect(tab.role("img", "Ranking units by day")).to_be_visible()
    create(tab, "New dataset", Name="Second")
    create(tab, "New revision", Source="acme/small")
    tab.click("Revisions")
    expect(tab.dialog.get_by_role("definition")).to_have_text(["acme/small", "No source"])
    tab.confirm("Close")

    tab.role("switch", "Reranking").uncheck()
    tab.role("switch", "Search feedback").uncheck()
    tab.until(lambda: not ok(project.get("/ranking-settings"))["enabled"])
    tab.until(lambda: not ok(project.get())["project"]["capabilities"])
    tab.click("Second", "link")
    expect(tab.text("Search feedback is switched off")).to_be_visible()


def test_searches_are_exported_and_erased_and_the_project_is_deleted(tab, project):
    ds = project.new_dataset()
    ds.add_event()
    row = (
        tab.open(project, "settings")
        .page.get_by_role("row")
        .filter(has=tab.role("cell", str(ds.id)))
    )
    with tab.page.expect_download() as download:
        tab.click("Export searches", within=row.first)
    assert json.loads(download.value.path().read_text())["event_id"] == "e1"

    tab.click("Erase searches", within=row.first)
    tab.field("Received before").fill("2999-01-01T00:00")
    tab.confirm("Erase")
    ds.assert_no_events()

    tab.click("Delete project")
    tab.field("Type its name to confirm").fill("another")
    tab.click("Delete", within=tab.dialog)
    expect(tab.alert).to_have_text("That is not its name.")
    tab.field("Type its name to confirm").fill(project.slug)
    tab.confirm("Delete")
    assert project.get().status_code == 404


def test_a_key_is_shown_once_kept_nowhere_and_revoked(tab, owner):
    tab.click("API keys", "link")
    create(tab, "New key", Name="shop server")
    key = tab.page.locator("pre").last.inner_text()
    holder = Account(owner.url, owner.slug, key)
    assert ok(holder.get("/account"))["scope"] == "report"
    assert key not in tab.page.evaluate("JSON.stringify([localStorage, sessionStorage])")

    tab.page.reload()
    tab.click("Revoke", within=tab.page.get_by_role("row").filter(has_text="shop server"))
    assert key not in tab.page.content()
    tab.confirm("Revoke")
    assert holder.get("/account").status_code == 401


def test_a_password_set_on_the_page_signs_in(tab, new_tab, owner, stack):
    tab.click(owner.slug, "link")
    tab.field("New password").fill("a long one")
    tab.field("Type it again").fill("a long one")
    tab.click("Set password")
    expect(tab.text("The password is set.")).to_be_visible()
    other = new_tab()
    other.page.goto(stack.url)
    other.sign_in(owner.slug, "a long one")
    expect(other.role("button", "Sign out")).to_be_visible()


def test_the_reference_describes_a_route_and_gives_the_document(tab):
    tab.click("API reference", "link")
    tab.field("Search routes").fill("/promote")
    expect(tab.page.locator("details")).to_have_count(1)
    tab.text("/promote").click()
    expect(tab.text("kept_ranks")).to_be_visible()
    with tab.page.expect_download() as download:
        tab.click("Download OpenAPI", "link")
    assert "paths" in json.loads(download.value.path().read_text())


def test_the_top_bar_learns_of_what_was_made_elsewhere(tab, owner):
    expect(tab.field("Project")).to_be_visible()
    project = owner.new_project()
    tab.open(project, "settings")
    expect(tab.field("Project").locator(":checked")).to_have_text(project.slug)
    expect(tab.field("Dataset")).to_be_visible()
    made = ok(project.post("/datasets", {"name": "made later"}), 201)
    tab.open(project, f"datasets/{made['id']}/pairs")
    expect(tab.field("Dataset").locator(":checked")).to_have_text("made later")
