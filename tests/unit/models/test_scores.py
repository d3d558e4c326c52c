import pytest

from rankloop_ranking.models.scores import ScoreCache


def computed(cache, records, tenant="shop", digest="d1", query="query"):
    """The records that had to be scored."""
    asked = []

    def compute(missing, remember):
        asked.extend(missing)
        for record in missing:
            remember(record, len(record))

    assert cache.scores(tenant, digest, query, records, compute) == list(map(len, records))
    return asked


def test_only_new_and_distinct_records_are_scored():
    cache = ScoreCache(10)
    assert computed(cache, ["a", "bb", "a"]) == ["a", "bb"]
    assert computed(cache, ["ccc", "bb"]) == ["ccc"]


@pytest.mark.parametrize("other", [{"tenant": "rival"}, {"digest": "d2"}, {"query": "quer"}])
def test_a_score_is_for_one_tenant_model_and_query(other):
    cache = ScoreCache(10)
    computed(cache, ["a", "ya"])
    assert computed(cache, ["a", "ya"], **other) == ["a", "ya"]


@pytest.mark.parametrize(("size", "again"), [(0, ["a", "b", "c"]), (2, ["a"])])
def test_the_cache_holds_no_more_than_its_size(size, again):
    cache = ScoreCache(size)
    computed(cache, ["a", "b", "c"])
    assert computed(cache, ["a", "b", "c"]) == again
