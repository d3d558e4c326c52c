"""Which filters are refused, and the corners that the oracle doesn't reach."""

import math
import re

import pytest

from rankloop_common.errors import InvalidArgument
from rankloop_ranking.index import DataObject, Fields, MemoryIndex, parse_filter

FIELDS = Fields(
    {"properties": {"title": {"type": "string"}, "year": {"type": "integer"}, "free": {}}}
)


def nested(depth):
    return {"$not": nested(depth - 1)} if depth else {"year": {"$gt": 0}}


@pytest.mark.parametrize(
    "condition, naming",
    [
        ({"year": {"$near": 5}}, "year.$near"),
        ({"$nor": []}, "$nor"),
        ({"colour": {"$eq": "red"}}, "colour"),
        ({"title": "bare"}, "title"),
        ({"title": {}}, "title"),
        ({"title": {"$gt": "a"}}, "title.$gt"),
        ({"title": {"$in": "a"}}, "title.$in"),
        ({"title": {"$eq": None}}, "title.$eq"),
        ({"title": {"$exists": 1}}, "title.$exists"),
        ({"year": {"$eq": True}}, "year.$eq"),
        ({"year": {"$lt": math.nan}}, "year.$lt"),
        ({"year": {"$contains": 1}}, "year.$contains"),
        ({"$or": [{"year": {"$in": [1, "2"]}}]}, "$or[0].year.$in"),
        ({"$not": [{}]}, "$not"),
        (nested(9), "8 deep"),
        ({"$or": [{}] * 1025}, "1,024 conditions"),
        ({"year": {"$all": list(range(1025))}}, "1,024 conditions"),
    ],
)
def test_a_wrong_filter_is_refused_and_the_message_says_where(condition, naming):
    with pytest.raises(InvalidArgument, match=re.escape(naming)):
        parse_filter(condition, FIELDS)


@pytest.mark.parametrize(
    "condition, expected",
    [
        ({"free": {"$eq": 1}}, "number"),
        ({"free": {"$eq": True}}, "boolean"),
        ({"free": {"$eq": "ab"}}, "list"),
        ({"free": {"$eq": "扡"}}, ""),
        ({"free": {"$contains": "ab"}}, "list string"),
        ({"free": {"$contains": "a"}}, "string"),
        ({"free": {"$contains": ".*"}}, ""),
        ({"free": {"$in": [*range(1, 5000), "cabin"]}}, "number string"),
        ({"$or": [{"free": {"$eq": n}} for n in range(1024)]}, "number"),
        (nested(8), ""),
    ],
)
def test_a_field_of_no_stated_type_keeps_its_kinds_apart(condition, expected):
    values = {"number": 1.0, "boolean": True, "string": "cabin", "list": ["ab"], "object": {}}
    index = MemoryIndex("en")
    index.apply([DataObject(key, {"free": value}) for key, value in values.items()])
    assert index.snapshot().ids(parse_filter(condition, FIELDS), limit=9) == expected.split()
