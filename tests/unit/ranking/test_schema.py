"""A user's JSON Schema checks data, and can't fetch anything or make a check take long."""

import pytest

from rankloop_common.errors import InvalidArgument
from rankloop_ranking.collections.schema import DataSchema

ROOT = {"$ref": "#"}


def doubling(steps):
    named = {f"d{n}": {"allOf": [{"$ref": f"#/definitions/d{n + 1}"}] * 2} for n in range(steps)}
    return {"definitions": named | {f"d{steps}": {"type": "object"}}, "$ref": "#/definitions/d0"}


def chain(steps):
    named = {
        f"d{n}": {"properties": {"a": {"$ref": f"#/definitions/d{n + 1}"}}} for n in range(steps)
    }
    return {"definitions": named | {f"d{steps}": {}}, "$ref": "#/definitions/d0"}


REFUSED = {
    "another file": {"properties": {"a": {"$ref": "other.json"}}},
    "a local file": {"properties": {"a": {"$ref": "file:///schema.json"}}},
    "a pointer to nothing": {"properties": {"a": {"$ref": "#/definitions/none"}}},
    "a loop": {"allOf": [ROOT]},
    "doubling in place": doubling(60),
    "doubling down the data": {"anyOf": [{"properties": {"a": ROOT}, "required": ["z"]}] * 2},
    "doubling down lists": {"allOf": [{"items": ROOT}, {"contains": ROOT}]},
    "doubling by pattern": {"patternProperties": {"a": ROOT, "b": ROOT}},
    "a long chain": chain(5000),
    "a moved base": {"properties": {"a": {"$id": "inner.json", "not": ROOT}}},
    "look-ahead": {"properties": {"a": {"pattern": "^(?=a)"}}},
    "a huge pattern": {"properties": {"a": {"pattern": "((a{100}){100}){100}"}}},
    "an unknown type": {"properties": {"a": {"type": "text"}}},
    "properties of the wrong shape": {"properties": ["a"], "items": 3, "allOf": "b"},
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_schema_that_is_wrong_or_could_hang_is_refused(name):
    with pytest.raises(InvalidArgument, match="data_schema"):
        DataSchema(REFUSED[name])


def test_the_longest_chain_of_refs_is_fine():
    with pytest.raises(InvalidArgument, match=r"data\.a:"):
        DataSchema(chain(500) | {"definitions": chain(500)["definitions"] | {"d1": False}}).check(
            {"a": 1}, 7, "data"
        )
    assert DataSchema(chain(500)).fields.find("a.a.a")


def test_a_recursive_schema_is_followed_down_the_data():
    value = {"$ref": "#/definitions/value"}
    kinds = [
        {"type": "string"},
        {"type": "array", "items": value},
        {"type": "object", "additionalProperties": value},
    ]
    schema = DataSchema(
        {
            "definitions": {"value": {"anyOf": kinds}},
            "properties": {"left": ROOT, "right": ROOT, "value": value},
        }
    )
    schema.check({"left": {"right": {"value": [{"a": ["x"]}]}}}, 50, "data")
    with pytest.raises(InvalidArgument, match=r"data\.left\.right\.value"):
        schema.check({"left": {"right": {"value": [{"a": [1]}]}}}, 50, "data")


def test_a_pattern_that_would_backtrack_for_ever_gets_its_answer():
    schema = DataSchema({"properties": {"code": {"pattern": "^(a+)+$"}}})
    with pytest.raises(InvalidArgument, match=r"data\.code") as caught:
        schema.check({"code": "a" * 500_000 + "!"}, 500_012, "data")
    assert len(caught.value.message) < 400


def test_an_undeclared_key_is_named_if_the_schema_forbids_it():
    schema = DataSchema({"properties": {"a": {}}, "additionalProperties": False})
    with pytest.raises(InvalidArgument, match="colour"):
        schema.check({"colour": 1}, 12, "data")
