"""The signals that a blend mixes."""

import math

from rankloop_common.blend import DEFAULT_BLEND, Candidate, Finding, logistic, search_key, signals

TEXT, MEANING = search_key("text", ["title", "body"]), search_key("semantic", ["e"])


def test_the_default_is_the_logit_less_the_logarithm_of_the_fused_rank():
    [row] = signals([Candidate(2.5, 4, [Finding(TEXT, 1, 9.0)])])
    assert DEFAULT_BLEND.mix(row) == 2.5 - math.log(4)


def test_text_scores_are_relative_and_a_search_that_missed_adds_nothing():
    first, second = signals(
        [
            Candidate(0, 1, [Finding(TEXT, 1, 8.0)]),
            Candidate(0, 2, [Finding(TEXT, 2, 2.0), Finding(MEANING, 1, 0.5), Finding(TEXT, 7, 1)]),
        ]
    )
    assert (first["text:body,title:score"], second["text:body,title:score"]) == (1, 0.25)
    assert (second["semantic:e:score"], second["semantic:e:found"]) == (0.5, 1)
    assert not any(value for name, value in first.items() if name.startswith("semantic"))


def test_the_logistic_function_takes_any_number():
    assert [logistic(value) for value in (-1e308, 0, 1e308)] == [0, 0.5, 1]
