"""Ranking units, and the settings that show them."""

from datetime import timedelta

import pytest

from rankloop_api import Resource, connect, parse_time, recent_time
from support.ranking_api import (
    ANSWER,
    Api,
    assert_reranked,
    by_text,
    by_vector,
    ids,
    invalid,
    new_texts,
    refused,
    reranker,
)

pytestmark = pytest.mark.usefixtures("built_in_model")

ALL = by_vector([1, 0], top_k=1000)
UNUSED = {"free_units": 80_000, "used_units": 0, "overage_units": 0, "overage_cost": 0}


def test_the_period_starts_with_the_first_use_and_lasts_30_days(fresh):
    settings = fresh.settings()
    assert settings["object"] == "ranking_settings" and settings["enabled"] is True
    assert UNUSED.items() <= settings["usage"].items()
    assert not {"period_start", "period_end"} & settings["usage"].keys()

    fresh.rank([ANSWER])
    usage = fresh.settings()["usage"]
    assert {**UNUSED, "used_units": 1}.items() <= usage.items()
    assert recent_time(usage["period_start"])
    assert parse_time(usage["period_end"]) - parse_time(usage["period_start"]) == timedelta(days=30)

    fresh.rank([ANSWER])
    assert fresh.settings()["usage"] == {**usage, "used_units": 2}


def test_a_call_costs_one_unit_for_each_100_records_sent_rounded_up(fresh):
    texts = new_texts(fresh, [f"Egg {n}" for n in range(120)])
    for top_n, total in [(1, 1), (100, 2), (101, 4), (1000, 6)]:
        assert_reranked(texts.fuse([ALL], rerank=reranker(top_n=top_n), top_k=1))
        assert fresh.used_units() == total, top_n


@pytest.mark.parametrize("size, units", [(2048, 1), (2049, 2)])
def test_a_record_past_2048_bytes_weighs_2(fresh, size, units):
    title = "é" * 512  # 1,024 bytes
    big = {"id": "big", "title": title, "content": "x" * (size - 1024)}
    fresh.rank([f"Egg {n}" for n in range(99)] + [big])
    assert fresh.used_units() == units


def test_what_is_not_reranked_costs_nothing(fresh):
    texts = new_texts(fresh, [ANSWER])
    texts.fuse([ALL])
    assert ids(texts.fuse([by_text("zebra", ["text"])], rerank=reranker())) == []
    with invalid():
        texts.fuse([ALL], rerank=reranker(model="no-such-ranker"))
    fresh.switch(False)
    with refused("FAILED_PRECONDITION"):
        texts.fuse([ALL], rerank=reranker())
    assert fresh.used_units() == 0


def test_units_and_the_switch_belong_to_one_project(account, fresh):
    other = Api(account.new_project())
    fresh.rank([ANSWER])
    fresh.switch(False)
    assert (fresh.settings()["enabled"], fresh.used_units()) == (False, 1)
    assert (other.settings()["enabled"], other.used_units()) == (True, 0)


def test_the_routes_follow_the_feedback_apis_conventions(account, fresh):
    path, off = "/ranking-settings", {"enabled": False}
    response = fresh.project.patch(path, {"enabled": "no"})
    assert response.status_code == 422
    assert ["body", "enabled"] in [problem["loc"] for problem in response.json()["detail"]]

    for http, status, code in [
        (connect(None), 401, "unauthenticated"),
        (account.new_account().http, 404, "project_not_found"),
    ]:
        outsider = Resource(http, fresh.project.url)
        for response in (outsider.get(path), outsider.patch(path, off)):
            assert (response.status_code, response.json()["detail"]["code"]) == (status, code)
    assert fresh.settings()["enabled"] is True
