"""How a call's texts are shared out in packs."""

import random

import pytest

from rankloop_ranking.models.packs import LARGE_PACK, pack, size_of


def test_a_few_short_texts_make_one_pack_for_each_thread():
    assert pack([100] * 10, threads=2) == [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]]
    assert pack([100] * 3, threads=8) == [[0], [1], [2]]
    assert pack([], threads=2) == []


def test_packs_shrink_towards_the_end_of_a_large_call():
    counts = [len(it) for it in pack([100] * 1000, threads=2)]
    assert counts[0] == LARGE_PACK / 100
    assert max(counts[-2:]) <= counts[0] / 3


@pytest.mark.parametrize("threads", [1, 2, 16])
def test_every_text_is_in_one_bounded_pack_and_the_longest_go_first(threads):
    draw = random.Random(threads)
    for _ in range(100):
        largest = draw.choice([50, 500, 5000])
        sizes = [draw.randint(20, largest) for _ in range(draw.randint(1, 200))]
        packs = pack(sizes, threads)
        order = [index for it in packs for index in it]
        assert sorted(order) == list(range(len(sizes)))
        assert [sizes[it] for it in order] == sorted(sizes, reverse=True)
        assert max(sum(sizes[index] for index in it) for it in packs) <= LARGE_PACK + largest


def test_a_size_counts_only_what_the_model_reads():
    assert size_of("a" * 10**6, token_limit=128) == size_of("退" * 1000, token_limit=128)
    assert 0 < size_of("", token_limit=128) < size_of("ab", 128) < size_of("退款", 128)
