"""What counts towards the time that a reranking may take."""

import math
from types import SimpleNamespace

import pytest

from rankloop_ranking.models import Caller
from rankloop_ranking.reranking import scoring


@pytest.mark.parametrize("seconds, deadline", [(10, 35), (math.inf, 60)])
def test_the_wait_for_a_model_to_load_is_not_taken_from_the_time_limit(
    monkeypatch, seconds, deadline
):
    clock = SimpleNamespace(now=0)
    for module in ("reranking.scoring", "models.caller"):
        time = SimpleNamespace(monotonic=lambda: clock.now)
        monkeypatch.setattr(f"rankloop_ranking.{module}.time", time)

    def load(model, language, caller):
        clock.now += 25
        caller.check()
        return SimpleNamespace(digest="", score=lambda query, texts, caller: [caller.deadline])

    scorer = scoring.Scorer(SimpleNamespace(reranker=load), max_calls=1)
    records = [scoring.Record("", "text")]
    scored = scorer.score("any", "en", "query", records, Caller("shop", 60), lambda: None, seconds)
    assert scored.logits == [deadline]
