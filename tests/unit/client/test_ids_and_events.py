import json
import re
import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

from rankloop import Shown
from rankloop.ids import ORIGINAL_ID, PARENT_ID, object_id, own_id, passage_id
from rankloop.printable import json_text, one_line
from rankloop.shown import Search, event_of

quick = settings(max_examples=60, derandomize=True, deadline=None)


def event(results, query="q"):
    return event_of(Search("e", "m", query, results, 0))


def test_a_valid_id_stays_itself():
    assert all(object_id(own) == own for own in ("007", "a.b_c-d~e", "...", "x" * 128))


@quick
@given(st.text(min_size=1, max_size=200) | st.sampled_from([".", "..", "a\n", "x" * 129]))
def test_any_id_becomes_a_valid_one_and_comes_back(own):
    for made in (object_id(own), passage_id(own, "text")):
        assert re.fullmatch(r"[\w.~-]{1,128}", made, re.ASCII) and made not in (".", "..")
        assert own_id(made, {PARENT_ID: own}) == own_id(made, {ORIGINAL_ID: own}) == own


def test_a_users_own_parent_id_is_just_data():
    assert own_id("child", {PARENT_ID: "category"}) == "child"


def test_long_texts_are_shortened_to_fit_and_short_ones_are_not():
    made = event(["short", *["語" * 40_000] * 25], query="é" * 9000)
    sizes = [len(result["text"].encode()) for result in made["results"]]
    assert (len(sizes), made["results"][0]["text"]) == (20, "short")
    assert 131_000 < len(made["query"].encode()) + sum(sizes) <= 131_072


def test_a_text_is_measured_in_the_form_that_is_stored():
    [result] = event(["\u0958" * 10_000])["results"]  # Each becomes two characters in NFC.
    assert len(unicodedata.normalize("NFC", result["text"]).encode()) <= 32_768


def test_a_result_with_no_text_keeps_its_rank():
    texts = [each["text"] for each in event([Shown(" ", 471), Shown("", 2, title="T")])["results"]]
    assert texts == ["471", "T"]


def test_a_score_that_is_not_finite_is_left_out():
    assert event([Shown("text", score=float("nan"))])["results"][0]["metadata"] == {}


def test_an_id_too_long_for_an_event_goes_as_its_objects():
    [result] = event([Shown("text", "path/" * 40)])["results"]
    assert result["metadata"]["external_id"] == object_id("path/" * 40)


def test_a_terminal_is_given_nothing_to_obey():
    text = "é\x1b[2J\x9b\u202e\x00\nend"
    assert one_line(text) == r"é\x1b[2J\x9b\u202e\x00 end"
    assert json.loads(json_text([text])) == [text]
    assert json_text(text).isprintable()
