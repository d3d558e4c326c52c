"""What a JSON Schema declares, and the values at a path."""

import pytest

from rankloop_common.errors import InvalidArgument
from rankloop_ranking.index import Field, Fields, values_at

STRING = {"type": "string"}


def of(**properties):
    return {"type": "object", "properties": properties}


def listing(items):
    return {"type": "array", "items": items}


def field(kinds, listed=False, single=True):
    return Field(frozenset(kinds.split()), listed, single)


TREE = of(name=STRING, children=listing({"$ref": "#"}))


@pytest.mark.parametrize(
    "schema, expected",
    [
        ({"type": ["string", "null"]}, field("string")),
        (listing(listing({"type": "integer"})), field("integer", True, False)),
        (listing([STRING, {"type": "boolean"}]), field("string boolean", True, False)),
        ({"anyOf": [STRING, listing(STRING), {"type": "null"}]}, field("string", True)),
        ({"allOf": [{"$ref": "#/definitions/a~1b"}, {"minLength": 1}]}, field("string")),
        ({"$ref": "#named"}, field("boolean")),
        ({"enum": ["a", 1, None]}, field("string number")),
        ({"const": True}, field("boolean")),
        (True, field("string number integer boolean object", True)),
        ({"$ref": "#/properties/x"}, field("string number integer boolean object", True)),
    ],
)
def test_the_kind_of_a_field(schema, expected):
    definitions = {"a/b": STRING, "c": {"$id": "#named", "type": "boolean"}}
    assert Fields({**of(x=schema), "definitions": definitions}).find("x") == expected


def test_a_schema_may_refer_to_itself():
    fields = Fields(TREE)
    assert fields.find("children.children.name") == field("string", True, False)
    assert fields.find("children." * 40 + "name") is None
    fields.check_grows_to(Fields(TREE))


def test_references_that_double_at_each_level_are_not_expanded():
    below = [{"$ref": f"#/definitions/{level + 1}"} for level in range(60)]
    levels = {str(n): {"anyOf": [of(a=ref, b=ref), of(a=ref)]} for n, ref in enumerate(below)}
    schema = {"$ref": "#/definitions/0", "definitions": {**levels, "60": STRING}}
    assert Fields(schema).find(".".join("ab" * 15)) == field("object")
    Fields(schema).check_grows_to(Fields(schema))


def test_an_undeclared_path_is_refused_by_name():
    with pytest.raises(InvalidArgument, match=r"text_template.*name\.first"):
        Fields(TREE).require("name.first", "text_template")


def test_schemas_only_grow():
    old = Fields(of(maker=of(name=STRING)))
    old.check_grows_to(Fields(of(maker=of(name=STRING, town=STRING), year=STRING)))
    for maker in [of(), of(name={"type": "number"}), of(name=listing(STRING))]:
        with pytest.raises(InvalidArgument, match=r"maker\.name"):
            old.check_grows_to(Fields(of(maker=maker)))


def test_a_path_goes_through_lists_and_skips_null():
    data = {"parts": [{"text": ["a", None, ["b"]]}, {"text": None}, 7, {}, [{"text": 0}]]}
    assert values_at(data, "parts.text") == ["a", "b", 0]
    assert values_at(data, "parts.text.more") == values_at(data, "absent") == []
