"""Fuzzes one of our own parsers with atheris. Any exception but a refusal is a fault.

python tests/soak/fuzz_parsers.py templates|filters|text|cursors -max_total_time=600
"""

import sys
from contextlib import suppress

import atheris

from rankloop.ranking.v1.search_service_pb2 import QueryDataObjectsRequest

with atheris.instrument_imports(include=["rankloop_common", "rankloop_ranking"]):
    from rankloop_common.errors import InvalidArgument
    from rankloop_common.paging import Page, seal
    from rankloop_ranking import index
    from rankloop_ranking.pages import Pager
    from rankloop_ranking.templates import MAX_OUTPUT_BYTES, Template

TEXT = {"type": "string"}
PROPERTIES = {
    "a": TEXT,
    "n": {"type": "number"},
    "b": {"type": "boolean"},
    "l": {"type": "array", "items": TEXT},
    "o": {"type": "array", "items": {"type": "object", "properties": {"a": TEXT}}},
    "any": {},
}
FIELDS = index.Fields({"type": "object", "properties": PROPERTIES})
DATA = [
    {"a": "Green tea, 退款", "n": 1.5, "b": True, "l": ["x", "y"], "o": [{"a": "z"}], "any": [[1]]},
    {"a": "the café\0", "n": -1e300, "l": [], "any": None},
    {},
]
WORDS = [*PROPERTIES, "o.a", "x", "tea", "OR", "AND", "NOT", "EXACT"]
OPERATORS = "$eq $ne $gt $gte $lt $lte $in $nin $all $contains $exists $and $or $not".split()  # noqa: SIM905
ENGINE = index.MemoryIndex("en")
ENGINE.apply([index.DataObject(str(number), data) for number, data in enumerate(DATA)])


def text(source, length=200):
    return source.ConsumeUnicodeNoSurrogates(source.ConsumeIntInRange(0, length))


def phrase(source):
    """Text with much syntax in it: the fuzzer can't see into a regular expression to find some."""
    count = source.ConsumeIntInRange(0, 30)
    pieces = [*WORDS, *'{}."\\ -', "{{", "}}", "退", None]
    return "".join(source.PickValueInList(pieces) or text(source, 20) for _ in range(count))


def value(source, depth=0):
    """Any JSON, leaning to the words that a filter is made of."""
    kind = source.ConsumeIntInRange(0, 8 if depth < 12 else 4)
    if kind > 4:
        items = [value(source, depth + 1) for _ in range(source.ConsumeIntInRange(0, 3))]
        return items if kind == 5 else {key(source): item for item in items}
    simple = [lambda: None, source.ConsumeBool, source.ConsumeFloat, lambda: text(source, 8)]
    return [*simple, lambda: source.PickValueInList(WORDS)][kind]()


def key(source):
    return source.PickValueInList([*WORDS, *OPERATORS, None]) or text(source, 6)


def templates(source):
    template = Template(phrase(source), FIELDS, "template")
    assert all(len(template.fill(data).encode()) <= MAX_OUTPUT_BYTES for data in DATA)


def filters(source):
    tree = {key(source): value(source)}
    found = ENGINE.snapshot().count(index.parse_filter(tree, FIELDS))
    assert found + ENGINE.snapshot().count(index.parse_filter({"$not": tree}, FIELDS)) == len(DATA)


def text_queries(source):
    match_all, query = source.ConsumeBool(), phrase(source) + "x"
    try:
        parsed = index.parse_text(
            query, ["a", "l", "o.a"], FIELDS, language="en", match_all=match_all
        )
    except InvalidArgument as refusal:
        raise AssertionError("text is never refused") from refusal
    assert len(ENGINE.snapshot().search_text(parsed, top_k=2).ids) <= 2


def cursors(source):
    page, pager = Page(), Pager(QueryDataObjectsRequest(), "owner")
    # A cursor is no secret, so a caller can seal any key.
    forged, raw = source.ConsumeBool(), source.ConsumeBytes(source.ConsumeIntInRange(0, 200))
    with suppress(InvalidArgument):
        cursor = seal(raw, page._listing("scope")) if forged else text(source)
        assert 0 <= Page(cursor=cursor).below("scope") < 2**63
    token = seal(raw, pager._listing()) if forged else text(source)
    assert "\0" not in Pager(QueryDataObjectsRequest(page_token=token), "owner").after


def main():
    parsers = {"templates": templates, "filters": filters, "text": text_queries, "cursors": cursors}
    parser = parsers[sys.argv.pop(1)]

    def one_input(data):
        with suppress(InvalidArgument):
            parser(atheris.FuzzedDataProvider(data))

    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
