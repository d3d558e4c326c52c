"""Infers a JSON Schema from records, and which of their fields hold text worth searching."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from rankloop.hybrid import TITLE_NAMES
from rankloop.indexing.values import KINDS, MAX_EXACT_INTEGER, cell_form

MAX_FIELDS = 1000
"""Objects that are used as maps have endless keys. Those past this are stored, but undeclared."""

TEXT_NAMES = (
    *TITLE_NAMES,
    *("text", "body", "content", "contents", "description", "summary", "abstract", "answer"),
    *("passage", "brand", "category", "tags", "keywords", "texto", "descrição", "descricao"),
)
# `product_name` and the like hold what people search for, in too few words to pass for prose.
_NAMING_ENDS = ("name", "title", "description", "brand", "category", "item", "product")
_CODE_NAME = re.compile(r"(.*[_ -])?(id|sku|ean|gtin|upc|isbn|zip|postcode|phone|code)")
# Three words, or a run in a script that is written without spaces.
_PROSE = re.compile(r"[^\W\d]{2}\S* +\S+ +[^\W\d]{2}|[\u0e00-\u0eff\u3040-\u9fff]{4}")
_WORD = re.compile(r"(?<!\S)[^\W\d_]{2,}(?![^\s,.;:!?])")
_LOOKED_AT = 200
# A schema is about twice as deep as its data, and may be no deeper than data.
_MAX_DEPTH = 12
_NUMBER_FORMS = ("whole", "point", "comma", "dotted", "grouped")


@dataclass
class Field:
    """What has been seen at one path."""

    kinds: set[str] = field(default_factory=set)
    children: dict[str, "Field"] = field(default_factory=dict)
    items: "Field | None" = None
    count: int = 0
    prose: int = 0
    worded: int = 0
    characters: int = 0
    as_text: bool = False
    """Whether its numbers are to be kept as text."""
    forms: Counter[str] = field(default_factory=Counter)
    first_of_form: dict[str, str] = field(default_factory=dict)

    @property
    def decimal_mark(self) -> str | None:
        """What its other cells say that `1.234` and `1,234` mean, or None if they don't agree."""
        if "comma" in self.forms:
            return None if "point" in self.forms else ","
        return "." if "point" in self.forms or "grouped" not in self.forms else None


class Survey:
    def __init__(self, cells: bool) -> None:
        self.root = Field()
        self._cells = cells
        self._room = MAX_FIELDS

    def see(self, record: Mapping[str, Any], place: str) -> None:
        self._see(self.root, record, place)

    def find(self, name: str) -> str | None:
        """The path that is spelled like this, or else differs only in letter case."""
        paths = [path for path, _ in self._leaves(self.root)]
        alike = (path for path in paths if path.casefold() == name.casefold())
        return name if name in paths else next(alike, None)

    def keep_as_text(self, path: str) -> None:
        for found, seen in self._leaves(self.root):
            seen.as_text |= found == path

    def text_fields(self, besides: str | None) -> list[str]:
        """The title, then the others from short to long, since an embedder reads only so far."""
        fields = {
            path: seen
            for path, seen in self._leaves(self.root)
            if path != besides and not path.startswith(("metadata.", "_"))
        }
        chosen = [
            path
            for path, seen in fields.items()
            if seen.prose * 2 > seen.count
            or (path.casefold() in TEXT_NAMES and "string" in self._kinds(path, seen))
            or (path.casefold().endswith(_NAMING_ENDS) and seen.worded * 2 > seen.count)
        ] or [path for path, seen in fields.items() if seen.worded * 2 > seen.count]
        return sorted(
            chosen,
            key=lambda path: (path.casefold() not in TITLE_NAMES, fields[path].characters, path),
        )

    def schema(self) -> dict[str, Any]:
        return self._schema("", self.root)

    def decimal_marks(self) -> dict[str, str] | None:
        """By column, or None if the input is no table."""
        columns = self.root.children.items()
        marks = {name: mark for name, column in columns if (mark := column.decimal_mark)}
        return marks if self._cells else None

    def doubts(self) -> Iterator[str]:
        """What the user should know about the columns that look like numbers."""
        for name, column in self.root.children.items():
            numbers = sum(column.forms[form] for form in _NUMBER_FORMS)
            if column.as_text or _CODE_NAME.fullmatch(name) or numbers * 2 < column.count:
                continue
            first = column.first_of_form
            if self._kinds(name, column) == {"string"}:
                odd = next(
                    first[form] for form in ("text", "boolean", "comma", "grouped") if form in first
                )
                yield f"`{name}` is kept as text, since {odd} is not plainly a number like 1234.5."
            elif "comma" in first:
                yield f"`{name}` is read with decimal commas, as in {first['comma']}."
            elif "dotted" in first and "point" not in first:
                yield f"`{name}` is read with decimal points: {first['dotted']} has no thousands."

    def _see(self, seen: Field, value: Any, place: str) -> None:
        seen.kinds.add(KINDS[type(value)])
        seen.count += 1
        if isinstance(value, str):
            seen.characters += len(value)
            is_prose = bool(_PROSE.search(value, 0, _LOOKED_AT))
            seen.prose += is_prose
            seen.worded += is_prose or bool(_WORD.search(value, 0, _LOOKED_AT))
            if self._cells:
                seen.forms[form := cell_form(value)] += 1
                if form not in seen.first_of_form:
                    seen.first_of_form[form] = f"{value[:40]!r} on {place}"
        elif isinstance(value, dict):
            for name, child in value.items():
                if name not in seen.children and self._room:
                    seen.children[name] = Field()
                    self._room -= 1
                if name in seen.children:
                    self._see(seen.children[name], child, place)
        elif isinstance(value, list):
            for item in value:
                seen.items = seen.items or Field()
                self._see(seen.items, item, place)
        elif isinstance(value, int) and abs(value) > MAX_EXACT_INTEGER:
            seen.as_text = True

    def _kinds(self, name: str, seen: Field) -> set[str]:
        if seen.as_text:
            return seen.kinds - {"number", "boolean"} | {"string"}
        forms = seen.forms.keys() - {"missing"}
        if not forms or _CODE_NAME.fullmatch(name):
            return seen.kinds
        if forms <= {*_NUMBER_FORMS} and seen.decimal_mark:
            return {"number"}
        return {"boolean"} if forms == {"boolean"} else {"string"}

    def _schema(self, name: str, seen: Field, depth: int = 0) -> dict[str, Any]:
        if depth > _MAX_DEPTH:
            return {}
        kinds = sorted(self._kinds(name, seen))
        node: dict[str, Any] = {"type": kinds[0] if len(kinds) == 1 else kinds}
        if seen.items:
            node["items"] = self._schema(name, seen.items, depth + 1)
        if "object" in kinds:
            # A type can't be changed later, so a list that was always empty is given none yet.
            node["properties"] = {
                name: self._schema(name, child, depth + 1)
                for name, child in seen.children.items()
                if child.kinds != {"array"} or child.items
            }
        return node

    def _leaves(self, seen: Field, path: str = "") -> Iterator[tuple[str, Field]]:
        if seen.items:
            yield from self._leaves(seen.items, path)
        if seen.kinds & {"string", "number", "boolean"}:
            yield path, seen
        for name, child in seen.children.items():
            if "." not in name:
                yield from self._leaves(child, f"{path}.{name}" if path else name)


def grown(declared: Any, inferred: Mapping[str, Any]) -> Any:
    """A collection's schema with the fields that it lacks. What it declares stays as it is."""
    if not isinstance(declared, dict) or declared.keys() & {"$ref", "allOf", "anyOf", "oneOf"}:
        return declared
    result = dict(declared)
    if "items" in declared and "items" in inferred:
        result["items"] = grown(declared["items"], inferred["items"])
    is_open = declared.get("additionalProperties") is not False
    if "properties" in inferred and is_open and "object" in declared.get("type", "object"):
        own = result["properties"] = dict(declared.get("properties", {}))
        for name, node in inferred["properties"].items():
            own[name] = grown(own[name], node) if name in own else node
    return result
