"""How a call's texts are shared out in packs."""

import random

import pytest

from rankloop_ranking.models.packs import PACK_SIZE, pack, size_of


def test_a_few_short_texts_make_one_pack_for_each_thread():
    assert pack([100] * 10, threads=2) == [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]]
    assert pack([100] * 3, threads=8) == [[0], [1], [2]]
    assert pack([], threads=2) == []


def test_long_texts_run_alone():
    assert pack([PACK_SIZE, 2 * PACK_SIZE, PACK_SIZE, PACK_SIZE], threads=2) == [[1], [0], [2], [3]]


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
        assert max(sum(sizes[index] for index in it) for it in packs) <= PACK_SIZE + largest


def test_a_size_counts_only_what_the_model_reads():
    assert size_of("a" * 10**6, token_limit=128) == size_of("退" * 1000, token_limit=128)
    assert 0 < size_of("", token_limit=128) < size_of("ab", 128) < size_of("退款", 128)
