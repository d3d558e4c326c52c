"""Which queries count as spellings of one."""

import pytest

from rankloop.evaluation.spellings import group_spellings


@pytest.mark.parametrize(
    "spellings",
    [
        ["head set", "headset", "Head-Set", " HEADSET? ", "headsets", "ｈｅａｄｓｅｔ"],
        ["matrícula", "matricula", "matri\u0301cula"],
        ["Straße", "strasse"],
        ["colour printer", "color printer", "printer, color"],
        ["keyboard", "keybaord"],
        ["无线 耳机", "无线耳机"],
    ],
)
def test_spellings_of_one_query_share_a_group(spellings):
    assert len(set(group_spellings(spellings))) == 1


def test_different_queries_stay_apart():
    queries = ["iphone", "iphone 7", "iphone 8", "ipad", "ipod", "aa", "aaa", "耳机", "手机"]
    queries += ["error 12", "error 21", "laptop bag", "laptop"]
    assert len(set(group_spellings(queries))) == len(queries)


def test_groups_do_not_depend_on_the_order():
    queries = ["headsets", "set head", "mouse", "head set", "Mouse"]
    assert group_spellings(queries[::-1]) == group_spellings(queries)[::-1]
