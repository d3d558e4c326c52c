"""Builds a collection's hybrid search from its schema: text and semantic, fused and reranked."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rankloop.connection import given
from rankloop.errors import BadInput
from rankloop.ids import ORIGINAL_ID, PARENT_ID
from rankloop_common.base_models import BASE_MODELS, ENGLISH_EMBEDDER

BLEND_RANKER = "semantic-ranker-blend@latest"
PLAIN_RANKER = "semantic-ranker-fast@latest"
CANDIDATES = 50
VECTOR_FIELD = "embedding"
TITLE_NAMES = ("title", "name", "headline", "subject", "question", "titulo", "título", "nome")

_CONNECTIVES = ("$and", "$or", "$not")
_PLACEHOLDER = re.compile(r"\{\s*([^{}]+?)\s*\}")
# In a filter or a template, a dot leads into an object, and a brace ends the name.
_UNUSABLE = re.compile(r"[.{}]")
_SLUG = re.compile(r"[a-z0-9][a-z0-9._-]{0,62}")
_NOT_IN_A_SLUG = re.compile(r"[^a-z0-9._]+")


@dataclass(frozen=True)
class Layout:
    """Where a collection keeps what is searched."""

    text_fields: tuple[str, ...]
    vector_field: str | None = None
    """A field with automatic embeddings, if there is one."""
    model: str | None = None
    """The model that fills it."""
    has_passages: bool = False
    fields: tuple[str, ...] = ()
    """The path of every declared field."""

    @classmethod
    def of(cls, collection: Mapping[str, Any]) -> "Layout":
        """Reads a collection as REST gives it. The texts are those that are embedded, else all."""
        schema = collection.get("dataSchema") or collection.get("schema") or {}
        declared = [*_declared(schema)]
        texts = dict.fromkeys(path for path, types in declared if "string" in types)
        strings = [path for path in texts if path != ORIGINAL_ID]
        configs = {
            name: config
            for name, field in sorted(collection.get("vectorSchema", {}).items())
            if (config := field.get("denseVector", {}).get("vertexEmbeddingConfig"))
        }
        vector_field = VECTOR_FIELD if VECTOR_FIELD in configs else next(iter(configs), None)
        config = configs.get(vector_field, {})
        embedded = dict.fromkeys(_PLACEHOLDER.findall(config.get("textTemplate", "")))
        served = collection.get("labels", {}).get(f"served-model.{vector_field}")
        return cls(
            text_fields=tuple([path for path in embedded if path in strings] or strings),
            vector_field=vector_field,
            model=served or config.get("modelId"),
            has_passages=PARENT_ID in strings,
            fields=tuple(dict.fromkeys(path for path, _ in declared)),
        )

    @property
    def reported_model(self) -> str:
        """An event must name a model, even that of a collection which embeds nothing."""
        name = self.model or ENGLISH_EMBEDDER
        if name in BASE_MODELS or _SLUG.fullmatch(name):
            return name
        return _NOT_IN_A_SLUG.sub("-", name.lower())[-63:].lstrip("._-") or "embedder"

    @property
    def title_field(self) -> str | None:
        titles = [path for path in self.text_fields if path.casefold() in TITLE_NAMES]
        return titles[0] if titles and len(self.text_fields) > 1 else None

    @property
    def content_fields(self) -> tuple[str, ...]:
        return tuple(path for path in self.text_fields if path != self.title_field)

    def respelled(self, filter: Any) -> Any:
        """A filter may name a field as the indexed file did: `Price` for `price`."""
        if isinstance(filter, list | tuple):
            return [*map(self.respelled, filter)]
        if not isinstance(filter, Mapping):
            return filter
        clauses = [
            (key, self.respelled(value)) if key in _CONNECTIVES else (self._spell(key), value)
            for key, value in filter.items()
        ]
        if len(dict(clauses)) < len(clauses):
            return {"$and": [{key: value} for key, value in clauses]}
        return dict(clauses)

    def _spell(self, name: str) -> str:
        if name in self.fields:
            return name
        alike = (name.casefold(), usable_name(name).casefold())
        return next((path for path in self.fields if path.casefold() in alike), name)

    def title(self, data: Mapping[str, Any]) -> str:
        return text_at(data, self.title_field) if self.title_field else ""

    def text(self, data: Mapping[str, Any]) -> str:
        """An object's text, as a review shows it and a training pair keeps it."""
        title = self.title(data)
        content = [text for path in self.content_fields if (text := text_at(data, path))]
        repeated = not title or (content and content[0].startswith(title))
        return "\n".join(content if repeated else [title, *content])


def hybrid_request(
    layout: Layout,
    query: str,
    *,
    top_k: int = CANDIDATES,
    filter: Mapping[str, Any] | None = None,
    ranker: str | None = BLEND_RANKER,
    weights: Sequence[float] = (),
    data_fields: Sequence[str] = ("*",),
    signals: bool = False,
) -> dict[str, Any]:
    """The body of `dataObjects:batchSearch`: the text search, then the semantic one.

    Each search gives its top 50, or `top_k` if that is more, and as many are reranked.
    """
    if not layout.text_fields:
        raise BadInput("The collection declares no text field to search.")
    depth = max(top_k, CANDIDATES)
    common = given(searchText=query, topK=depth, filter=layout.respelled(filter) or None)
    searches = [{"textSearch": {**common, "dataFieldNames": layout.text_fields}}]
    if layout.vector_field:
        field = {"searchField": layout.vector_field, "taskType": "RETRIEVAL_QUERY"}
        searches.append({"semanticSearch": {**common, **field}})
    rankers: dict[str, Any] = {"rrf": {"weights": weights}}
    if ranker:
        record = given(
            query=query,
            titleTemplate=layout.title_field and template([layout.title_field]),
            contentTemplate=template(layout.content_fields),
        )
        rankers["vertexRanker"] = {"model": ranker, "topN": depth, "textRecordSpec": record}
    return {
        "searches": searches,
        "combine": {"ranker": rankers, "topK": top_k, "outputFields": {"dataFields": data_fields}},
        "metadataOptions": {"searchSignalsEnabled": signals},
    }


def usable_name(name: str) -> str:
    return _UNUSABLE.sub("_", name.strip())


def template(fields: Sequence[str]) -> str:
    return " ".join(f"{{{path}}}" for path in fields)


def text_at(value: object, path: str) -> str:
    """The text at a dotted path. Lists give their items, joined by spaces."""
    if isinstance(value, list):
        return " ".join(text for item in value if (text := text_at(item, path)))
    if not path:
        return value if isinstance(value, str) else ""
    name, _, rest = path.partition(".")
    return text_at(value.get(name), rest) if isinstance(value, Mapping) else ""


def _declared(node: object, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each path of a schema, with its type or types. A list's items have the list's path."""
    if not isinstance(node, Mapping):
        return
    if path:
        yield path, node.get("type", ())
    yield from _declared(node.get("items"), path)
    for name, child in sorted(node.get("properties", {}).items()):
        yield from _declared(child, f"{path}.{name}" if path else name)
