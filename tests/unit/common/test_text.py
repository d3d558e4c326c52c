"""The rules for users' text."""

import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

from rankloop_common.text import fold, is_blank, nfc

AWKWARD = "e\u0301\u0316\u0323\u0344\u0f73\u0f71\u1100\u1161\u11a8\uac00\u212b\u03b1\u0345\u4e2d"


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.text(AWKWARD, max_size=3), st.text(AWKWARD[1:], min_size=128, max_size=200))
def test_a_long_run_of_marks_gets_the_standard_form(start, run):
    assert nfc(start + run + "x") == unicodedata.normalize("NFC", start + run + "x")


def test_blank_is_unicode_white_space_and_nothing_else():
    assert is_blank("") and is_blank("\u00a0\u3000\x85\n")
    assert not any(map(is_blank, ["\0", "\x1f", "\u200b", " a "]))


def test_folding_drops_case_and_keeps_accents():
    assert fold("STRASSE \u039c\u0395\u03a3") == fold("stra\u00dfe \u03bc\u03b5\u03c2")
    assert fold("\u00c9") == "\u00e9" != fold("E")
