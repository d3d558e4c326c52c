"""Decides what each field of an input is called, and which are its id and its text."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any

from rankloop.errors import BadInput
from rankloop.hybrid import usable_name
from rankloop.indexing.survey import MAX_FIELDS, Survey

_PLAIN_IDS = ("id", "_id")
ID_NAMES = (*_PLAIN_IDS, "doc_id", "docid", "document_id", "product_id", "uuid", "uid", "sku")


class Names:
    """Spells top-level names so that filters can use them, and as the collection already does."""

    def __init__(self, declared: Collection[str]) -> None:
        self._declared = declared
        self._by_fold = {name.casefold(): name for name in declared}
        self.spell = lru_cache(MAX_FIELDS)(self._spell)

    def respelled(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        result = {self.spell(name): value for name, value in fields.items()}
        if len(result) < len(fields):
            raise BadInput("Two fields' names differ only in letter case or punctuation.")
        return result

    def _spell(self, name: str) -> str:
        if name in self._declared:
            return name
        name = usable_name(name)
        return self._by_fold.get(name.casefold(), name)


def named_field(survey: Survey, option: str, name: str) -> str:
    """The field that an option names."""
    if found := survey.find(name) or survey.find(usable_name(name)):
        return found
    raise BadInput(f"{option}: no record has `{name}`. {_listing(survey)}")


def find_id_field(survey: Survey, earlier: str | None) -> str | None:
    """`earlier` is the field of the collection's last run, or empty if that had none."""
    if earlier and (again := survey.find(earlier)):
        return again
    # Another field would give every record a new id, and leave all the old ones to be pruned.
    names: Sequence[str] = ID_NAMES
    if earlier is not None:
        names = _PLAIN_IDS if earlier.casefold() in ("", *_PLAIN_IDS) else ()
    candidates = [
        name
        for wanted in names
        for name in survey.root.children
        if name.casefold().replace(" ", "_") == wanted
    ]
    if earlier and not candidates:
        raise BadInput(
            f"The collection's ids came from `{earlier}`, which no record has. "
            f"Name the id with --id-field. {_listing(survey)}"
        )
    return max(candidates, key=lambda name: survey.root.children[name].count, default=None)


def find_text_fields(survey: Survey, expected: Sequence[str], id_field: str | None) -> list[str]:
    """Those of the `expected` fields that the input has, or else the ones that hold text."""
    found = [path for name in expected if (path := survey.find(name))]
    if not expected:
        found = survey.text_fields(besides=id_field)
    if not found and expected:
        raise BadInput(f"No record has the text fields {', '.join(expected)}. {_listing(survey)}")
    if not found:
        raise BadInput(f"No field holds text. Name some with --text-fields. {_listing(survey)}")
    return found


def _listing(survey: Survey) -> str:
    return f"The fields are: {', '.join(name[:40] for name in [*survey.root.children][:20])}."
