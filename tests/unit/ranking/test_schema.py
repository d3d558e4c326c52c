"""A user's JSON Schema checks data, and can't fetch anything or make a check take long."""

import random

import pytest

from rankloop_common.errors import InvalidArgument
from rankloop_ranking.collections import patterns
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
    "look-ahead on keys": {"patternProperties": {"^(?=a)": {}}},
    "a broken pattern": {"properties": {"a": {"pattern": "(a"}}},
    "a pattern that doubles": {"properties": {"a": {"pattern": "(" * 30 + "a" + ")+" * 30}}},
    "a size hidden in a set": {"properties": {"a": {"pattern": "(a{999}[)]){999}"}}},
    "a size hidden by a flag": {"$ref": "#/x", "x": {"pattern": "(?x)(a{999}) {999}"}},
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


@pytest.mark.parametrize(
    "pattern, fits, misfits",
    [
        (r"^(?=.*\d)(?!\s)\w+$", "a1", ["ab", "a1\n", "é1"]),
        (r"^(.)\1$", "éé", ["ab"]),
        (r"^\p{L}{2,500000}$", "São", ["a", "a1"]),
        (r"^[$[](?<n>a)\{\k<n>\}$", "[a{a}", ["$aa"]),
    ],
)
def test_patterns_are_read_as_javascript_reads_them(pattern, fits, misfits):
    schema = DataSchema({"properties": {"code": {"pattern": pattern}}})
    for value in (fits, 7):
        schema.check({"code": value}, 20, "data")
    for value in misfits:
        with pytest.raises(InvalidArgument, match=r"(?s)data\.code: .* does not match"):
            schema.check({"code": value}, 20, "data")


@pytest.mark.parametrize("pattern", ["^(a|b|ab)+$", "a[ab]{20000}!!"])
def test_a_pattern_that_would_take_minutes_is_stopped(pattern, monkeypatch):
    monkeypatch.setattr(patterns, "MAX_SECONDS", 0.01)
    data = {"code": "".join(random.Random(0).choices("ab", k=500_000)) + "!c!!"}
    with pytest.raises(InvalidArgument, match=r"data\.code: .* too long") as caught:
        DataSchema({"properties": {"code": {"pattern": pattern}}}).check(data, 500_020, "data")
    assert len(caught.value.message) < 400
    with pytest.raises(InvalidArgument):
        DataSchema({"properties": {"code": {"not": {"pattern": pattern}}}}).check(data, 1, "data")


def test_long_keys_are_kept_from_a_large_pattern():
    schema = DataSchema({"patternProperties": {"a[ab]{1,5000}c": {}}})
    schema.check({"abc": "a" * 500_000}, 500_020, "data")
    with pytest.raises(InvalidArgument, match="keys are too long"):
        schema.check({"a" * 500_000: 1}, 500_020, "data")


def test_an_undeclared_key_is_named_if_the_schema_forbids_it():
    schema = DataSchema({"properties": {"a": {}}, "additionalProperties": False})
    with pytest.raises(InvalidArgument, match="colour"):
        schema.check({"colour": 1}, 12, "data")
