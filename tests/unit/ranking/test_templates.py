"""What a template makes of an object."""

import pytest

from rankloop_common.errors import InvalidArgument
from rankloop_ranking.index import Fields
from rankloop_ranking.templates import MAX_OUTPUT_BYTES, Template

FIELDS = Fields({"properties": {"a": {}, "Product Name": {}, "b": {"properties": {"c": {}}}}})


def fill(source, **data):
    return Template(source, FIELDS, "template").fill(data)


@pytest.mark.parametrize(
    "value, text",
    [
        (3, "3"),
        (2.5, "2.5"),
        (1e21, "1000000000000000000000"),
        (1e-7, "0.0000001"),
        (True, "true"),
        (None, ""),
        (["x", None, [1, "y"]], "x 1 y"),
        ({"z": "last", "k": "first"}, "first last"),
        ("{a}", "{a}"),
    ],
)
def test_values_print_plainly(value, text):
    assert fill("{a}", a=value) == fill("{{ a }}", a=value) == fill("{{a}}", a=value) == text


@pytest.mark.parametrize("source", ["{}", "{", "}{", "{ a }", '{"a": 1}', "{a!r} {a:>9} %s $a"])
def test_other_text_is_literal(source):
    assert fill(source, a="x") == source


def test_a_declared_name_may_hold_spaces():
    assert fill("<{Product Name}>", **{"Product Name": "Mug"}) == "<Mug>"


@pytest.mark.parametrize("source", ["{d}", "{{ b.d }}", "{a.__class__}"])
def test_an_undeclared_path_is_refused(source):
    with pytest.raises(InvalidArgument, match="template"):
        fill(source)


def test_the_output_stops_at_64_kib_between_two_characters():
    assert fill("x{a}" * 10_000, a="é" * 500_000) == "x" + "é" * (MAX_OUTPUT_BYTES // 2 - 1)
