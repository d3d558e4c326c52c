"""Training pairs: the table, its editor, and files in and out."""

import json

from playwright.sync_api import expect

from acceptance.web.tabs import labels
from rankloop_api import QUERY, A, B, C, ok


def test_a_pair_is_edited_in_line_or_left_as_it_was_or_deleted(tab, ds):
    pair = ds.add_pair("two\r\nlines", B, tags=["old"])
    tab.open(ds, "pairs").click("Edit")
    tab.field("Anchor").fill("never saved")
    tab.click("Cancel")
    expect(tab.role("cell", QUERY)).to_be_visible()
    assert ds.pair(pair["id"]) == pair

    tab.click("Edit")
    tab.field("Negative").fill("")
    tab.click("Remove old")
    tab.field("Tags").fill("new, checked")
    tab.click("Save")
    expect(tab.role("link", "new, checked")).to_be_visible()
    assert labels(ds) == [("two\r\nlines", None)]
    assert ds.pair(pair["id"])["tags"] == ["new, checked"]

    tab.click("Delete")
    tab.confirm("Delete")
    expect(tab.text("No training pairs yet")).to_be_visible()
    assert ds.pairs() == []


def test_a_refused_edit_keeps_what_was_typed(tab, ds):
    ds.add_pair(C)
    pair = ds.add_pair(A)
    tab.open(ds, f"pairs/{pair['id']}").click("Edit")
    tab.field("Negative").fill(C)
    tab.click("Save")
    expect(tab.alert).to_contain_text("Open the pair in the way")

    ok(ds.edit(pair["id"], positive=B))
    tab.field("Negative").fill("Water weekly.")
    tab.click("Save")
    expect(tab.alert).to_contain_text("changed elsewhere")
    tab.click("Save")
    expect(tab.role("cell", "Water weekly.")).to_be_visible()
    assert labels(ds) == [(B, "Water weekly."), (C, None)]


def test_pairs_are_added_imported_searched_and_exported(tab, ds):
    tab.open(ds, "pairs").click("Add pair")
    tab.field("Anchor").fill(QUERY)
    tab.field("Positive").fill(A)
    tab.click("Save")
    expect(tab.role("cell", A)).to_be_visible()

    tab.click("Import")
    rows = f"anchor,positive,negative\nripening,{C},\nrefused,same,same\n".encode()
    # What the browser sends when its file chooser is closed with no file.
    tab.field("File").dispatch_event("cancel")
    tab.field("File").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": rows})
    tab.click("Import", within=tab.dialog)
    expect(tab.dialog).to_contain_text("Added: 1. Already there: 0. Refused: 1.")
    expect(tab.dialog).to_contain_text("Line 3")
    tab.confirm("Close")

    tab.field("Search pairs").fill("PEARS")
    expect(tab.role("cell", A)).to_have_count(0)
    expect(tab.role("cell", C)).to_be_visible()

    def export(file_format):
        tab.click("Export")
        tab.field("Format").select_option(file_format)
        with tab.page.expect_download() as download:
            tab.confirm("Download")
        return download.value.path().read_bytes()

    assert [json.loads(line)["positive"] for line in export("jsonl").splitlines()] == [A, C]
    assert export("csv") == ds.get("/training-export", format="csv").content
    assert export("beir").startswith(b"PK")
