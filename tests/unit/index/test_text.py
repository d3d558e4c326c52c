"""Text analysis, the syntax of a query, and structured queries."""

import math

import pytest

from rankloop_common.errors import InvalidArgument
from rankloop_ranking.index import (
    LANGUAGES,
    DataObject,
    Fields,
    MemoryIndex,
    parse_structured,
    parse_text,
)

STRING = {"type": "string"}
FIELDS = Fields({"properties": {"title": STRING, "body": STRING, "year": {"type": "number"}}})


def finds(query, title, language="en", match_all=True):
    index = MemoryIndex(language)
    index.apply([DataObject("a", {"title": title})])
    parsed = parse_text(query, ["title"], FIELDS, language=language, match_all=match_all)
    return index.snapshot().search_text(parsed, top_k=1).ids == ["a"]


@pytest.mark.parametrize(
    "language, query, title",
    [
        ("en", "CAFE", "Cafe\u0301s"),
        ("en", "usb 3", "ＵＳＢ ３"),
        ("en", "lodz smorrebrod", "Łódź Smørrebrød"),
        ("en", "core", "Core™ i7"),
        ("en", "Women’s shoes", "Shoes for women"),
        ("en", "the mug", "A mug"),
        ("en", "to be", "To be or not"),
        ("en", "OR", "this or that"),
        ("en", "the OR mug", "mug"),
        ("en", "wi-fi OR lan cable", "LAN cable"),
        ("en", '“state of the art” "mug', "state-of-the-art mug"),
        ("en", "(mug* -cup\\ \x00 OR", "cup mug"),
        ("de", "STRASSE haus", "Straßen und Häuser"),
        ("pt", "informacao", "Informações"),
        ("pt", "correr", "Eles correram"),
        ("fr", "annee", "les années"),
        ("tr", "istanbul", "İSTANBUL"),
        ("ru", "новый ёж", "новая еж"),
        ("el", "οδος", "ΟΔΌΣ"),
        ("ar", "كتاب", "كِتَاب"),
        ("hi", "किताब", "नई किताब"),
        ("en", "退款", "我想申请退款"),
        ("zh", "猫", "我的猫很好"),
        ("zh", "北京天气", "北京的天气"),
        ("zh", "iphone手机", "新iPhone 15手机"),
        ("ja", "ｶﾒﾗ", "デジタルカメラを買う"),
        ("ko", "서울", "서울에서"),
        ("th", "ข้าว", "ฉันกินข้าวแล้ว"),
    ],
)
def test_a_query_finds(language, query, title):
    assert finds(query, title, language)


@pytest.mark.parametrize(
    "query, title",
    [
        ("mug or cup", "mug"),
        ("wi-fi OR lan", "fi"),
        ('"state of art"', "state of the art"),
        ("?!", "?!"),
        ("京东", "东京"),
        ("北京天气", "北京大学"),
        ("ab", "扡"),
        ("かき", "かぎ"),
        ("किताब", "कातिब"),
    ],
)
def test_a_query_does_not_find(query, title):
    assert not finds(query, title)


def test_with_any_one_pair_of_letters_is_enough():
    assert finds("北京天气", "北京大学", match_all=False)


def test_a_very_long_query_is_searched_not_refused():
    assert finds(" ".join(["mug", *map(str, range(100_000))]), "mug", match_all=False)


def test_a_long_phrase_must_match_to_its_last_word():
    assert finds(f'"{"la " * 4000} end"', f"{'la ' * 50_000} end")
    assert not finds(f'"{"la " * 4000} end"', f"{'la ' * 3999} end {'la ' * 5000}")


def test_blank_texts_and_punctuation_count_for_no_words():
    def scores(*titles):
        index = MemoryIndex("en")
        index.apply([DataObject(str(n), {"title": title}) for n, title in enumerate(titles)])
        query = parse_text('mug "tea cup"', ["title"], FIELDS, language="en", match_all=False)
        return index.snapshot().search_text(query, top_k=9)

    hits = scores("", " # mug\t| ", "#", "tea | # cup\n", "\u00a0", "thé # mug")
    assert hits == scores(None, "mug", None, "tea cup", None, "the mug")
    assert hits.ids == ["3", "1", "5"]


def test_every_language_can_be_searched():
    assert all(finds("Rankloop", "rankloop", language) for language in LANGUAGES)


@pytest.mark.parametrize("names", [[], ["year"], ["absent"]])
def test_text_fields_must_be_declared_strings(names):
    with pytest.raises(InvalidArgument, match="data_field_names"):
        parse_text("mug", names, FIELDS, language="en", match_all=True)


def leaf(text, boost=0, **options):
    return {"text": {"text": text, "fields": ["title", "body"], **options}, "boost": boost}


def combined(op, *parts, boost=0):
    return {"combine": {"op": op, "sub_queries": list(parts)}, "boost": boost}


def without(part):
    return {"unary": {"op": "NOT", "sub_query": part}}


@pytest.mark.parametrize(
    "query, expected",
    [
        (leaf("mugs red"), "a"),
        (leaf("Red mug", match_type="EXACT"), "a"),
        (leaf("red mug", match_type="EXACT"), ""),
        (without(leaf("mug")), "c d"),
        (combined("AND", without(leaf("tin")), leaf("red")), "a"),
        (combined("OR", leaf("oak"), without(leaf("red"))), "c d"),
        (combined("OR", leaf("oak"), leaf("tin", boost=9)), "b c"),
        (combined("OR", leaf("tin", boost=9), combined("AND", leaf("oak", 4), boost=4)), "c b"),
    ],
)
def test_a_structured_query(query, expected):
    index = MemoryIndex("en")
    data = [{"title": "Red mug"}, {"title": "Red tin", "body": "mug"}, {"title": "Oak box"}, {}]
    index.apply(list(map(DataObject, "abcd", data)))
    hits = index.snapshot().search_text(parse_structured(query, FIELDS, language="en"), top_k=9)
    assert hits.ids == expected.split()


@pytest.mark.parametrize(
    "query, naming",
    [
        ({}, "set one of"),
        (leaf(""), "text.text"),
        (leaf("a", boost=-1), "boost"),
        (leaf("a", boost=math.nan), "boost"),
        (leaf("a", match_type=7), "match_type"),
        (leaf("a", fields=["year"]), "fields"),
        ({"unary": {"sub_query": leaf("a")}}, "unary.op"),
        (combined("AND"), "sub_queries"),
        (combined("OR", *[leaf("a")] * 1024), "1,024 nodes"),
        (leaf("word " * 3000), "4,096 words"),
    ],
)
def test_a_wrong_structured_query_is_refused(query, naming):
    with pytest.raises(InvalidArgument, match=naming):
        parse_structured(query, FIELDS, language="en")
