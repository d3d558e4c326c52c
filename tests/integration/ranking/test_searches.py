"""Searches: faults that other engines have had, hints, and a brute-force oracle."""

import math
import operator
import random

import pytest

from support.ranking_api import (
    ANSWER,
    OFF_TOPIC,
    QUESTION,
    SPARSE,
    assert_reranked,
    assert_scores,
    by_meaning,
    by_text,
    by_vector,
    dense,
    embedded,
    ids,
    invalid,
    item,
    refused,
    reranker,
    scores,
)

FIELDS = {"text": "string", "price": "number", "tags": ["string"]}
TAGS = ["red", "green", "blue"]


def test_a_filter_that_only_20_distant_objects_pass_still_gives_10(api):
    shop = api.new_collection(FIELDS)
    shop.add_index()
    shop.add_all({f"near{n}": item({"price": 0}, v=[1000 + n, 0]) for n in range(980)})
    shop.add_all({f"far{n:02}": item({"price": 1}, v=[-n, 1]) for n in range(20)})
    found = shop.search(by_vector([1, 0], filter={"price": {"$eq": 1}}))
    assert ids(found) == [f"far{n:02}" for n in range(10)]


def test_finding_nothing_to_fuse_or_rerank_is_no_error(api, built_in_model):
    shop = api.new_collection(FIELDS, objects={"a": item({"text": ANSWER, "price": 1}, v=[1, 0])})
    found = shop.fuse([by_text("zebra", ["text"]), by_vector([1, 0])], rerank=reranker())
    assert_reranked(found)
    assert ids(found) == ["a"]
    found = shop.fuse([by_vector([1, 0], filter={"price": {"$gt": 1}})], rerank=reranker())
    assert_reranked(found)
    assert ids(found) == []


def test_a_document_of_2000_words_is_embedded_and_reranked(api, built_in_model):
    texts = {"eggs": " ".join([ANSWER] * 120), "other": " ".join(OFF_TOPIC * 80)}
    assert min(len(text.split()) for text in texts.values()) >= 2000
    objects = {key: item({"text": text}) for key, text in texts.items()}
    shop = api.new_collection(FIELDS, {"embedding": embedded("{text}")}, objects)
    found = shop.fuse([by_meaning(QUESTION)], rerank=reranker())
    assert_reranked(found)
    assert ids(found) == ids(shop.search(by_meaning(QUESTION))) == ["eggs", "other"]


def test_a_chinese_word_is_found_inside_a_sentence(api):
    objects = {"refund": item({"text": "我想申请退款"}), "other": item({"text": "退出这个款式"})}
    shop = api.new_collection(FIELDS, objects=objects, labels={"language": "zh"})
    assert ids(shop.search(by_text("退款", ["text"]))) == ["refund"]


def test_a_hint_names_an_index_on_the_searched_field(api):
    shop = api.new_collection(FIELDS, {"v": dense(1), "s": SPARSE}, {"a": item(v=[1], s={1: 1})})
    first, second = shop.add_index("a"), shop.add_index("b")
    on_sparse = shop.add_index("c", "s")

    def used(**hint):
        return shop.search(by_vector([1], search_hint=hint)).search_response_metadata

    assert used().used_index.name == first.name
    assert used(index_hint={"name": second.name}).used_index.name == second.name
    assert used(use_knn=True).used_knn
    assert ids(shop.search(by_vector({1: 2}, "s"))) == ["a"]
    with invalid("search_hint"):
        used(index_hint={"name": on_sparse.name})
    with refused("NOT_FOUND"):
        used(index_hint={"name": first.name + "x"})
    with invalid("index_field"):
        shop.add_index("d", "text")


def test_a_rest_search_says_what_each_stage_took(api):
    shop = api.new_collection(FIELDS, objects={"a": item({"text": "egg"}, v=[1, 0])})
    body = {
        "searches": [by_vector([1, 0]), by_text("egg", ["text"])],
        "combine": {"ranker": {"rrf": {}}},
    }
    reply = api.raw.post(f"/v1beta/{shop.name}/dataObjects:batchSearch", body)
    stages = dict(each.split(";dur=") for each in reply.headers["server-timing"].split(", "))
    assert list(stages) == ["sync", "search0", "search1", "fuse", "fetch"]
    assert all(float(took) >= 0 for took in stages.values())


class Oracle:
    """Random objects and searches, and what they must give. Small integers make many ties."""

    def __init__(self, seed):
        self.random, self.objects = random.Random(seed), {}

    def dense(self):
        return [self.random.randint(-2, 2) for _ in range(3)]

    def sparse(self):
        return {index: self.random.randint(1, 3) for index in self.random.sample(range(6), 2)}

    def parts(self):
        """Some of an object's data, and some of its vectors."""
        data = {"price": self.random.randint(0, 9), "tags": self.random.sample(TAGS, 2)}
        vectors = {"v": self.dense(), "s": self.sparse()}
        return [{k: v for k, v in p.items() if self.random.random() < 0.8} for p in (data, vectors)]

    def filter(self, depth=2):
        """A filter, and the same as a function of an object's data."""
        kind, tag = self.random.randrange(6 if depth else 3), self.random.choice(TAGS)
        if kind == 0:
            name, bound = self.random.choice(["gt", "lt"]), self.random.randint(0, 9)
            holds = getattr(operator, name)
            return {"price": {f"${name}": bound}}, lambda d: holds(d.get("price", bound), bound)
        if kind == 1:
            return {"tags": {"$eq": tag}}, lambda d: tag in d.get("tags", [])
        if kind == 2:
            return {"tags": {"$nin": [tag]}}, lambda d: tag not in d.get("tags", [])
        (left, first), (right, second) = self.filter(depth - 1), self.filter(depth - 1)
        if kind == 3:
            return {"$not": left}, lambda d: not first(d)
        if kind == 4:
            return {"$and": [left, right]}, lambda d: first(d) and second(d)
        return {"$or": [left, right]}, lambda d: first(d) or second(d)

    def search(self):
        """A search, and its scores by id, best first."""
        (condition, passes), top_k = self.filter(), self.random.randint(1, 30)
        field, query = self.random.choice([("v", self.dense()), ("s", self.sparse())])
        found = {}
        for key, (data, vectors) in self.objects.items():
            if field in vectors and passes(data):
                own = vectors[field]
                if shared := range(3) if field == "v" else own.keys() & query.keys():
                    found[key] = sum(own[index] * query[index] for index in shared)
        return by_vector(query, field, filter=condition, top_k=top_k), best_first(found, top_k)


def best_first(found, top_k=None):
    return dict(sorted(found.items(), key=lambda each: (-each[1], each[0]))[:top_k])


@pytest.mark.parametrize("indexed", [False, True], ids=["without an index", "with an index"])
def test_filters_updates_deletes_and_fusion_agree_with_brute_force(api, indexed):
    oracle, shop = Oracle(seed=indexed), api.new_collection(FIELDS, {"v": dense(3), "s": SPARSE})
    pick, objects = oracle.random, oracle.objects
    if indexed:
        shop.add_index("by_v", "v")
        shop.add_index("by_s", "s")
    for _ in range(20):
        free = sorted({f"{pick.choice('aZ_')}{pick.randrange(90)}" for _ in range(20)} - {*objects})
        objects |= {key: oracle.parts() for key in free}
        shop.add_all({key: item(objects[key][0], **objects[key][1]) for key in free})
        changes = {key: oracle.parts() for key in pick.sample(sorted(objects), 5)}
        shop.update_all({key: item(data, **vectors) for key, (data, vectors) in changes.items()})
        for key, change in changes.items():
            objects[key] = [old | new for old, new in zip(objects[key], change, strict=True)]
        shop.delete_all(gone := pick.sample(sorted(objects), 6))
        for key in gone:
            del objects[key]

        condition, passes = oracle.filter()
        expected = sorted(key for key, (data, _) in objects.items() if passes(data))
        assert ids(shop.query(filter=condition, page_size=40)) == expected
        searches, lists = zip(*(oracle.search() for _ in range(3)), strict=True)
        assert [[*scores(found).items()] for found in shop.batch(searches)] == [
            [*each.items()] for each in lists
        ]
        weights, terms = [1, pick.choice([0, 1]), pick.choice([1, 2.5])], {}
        for weight, found in zip(weights, lists, strict=True):
            for rank, key in enumerate(found if weight else [], 1):
                terms.setdefault(key, []).append(weight / (60 + rank))
        fused = {key: math.fsum(each) for key, each in terms.items()}
        assert_scores(shop.fuse(searches, weights, top_k=25), best_first(fused, 25))
