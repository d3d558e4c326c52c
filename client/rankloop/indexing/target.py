"""The collection that is indexed into: reads it, creates it, and lets its schema grow."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from rankloop.admin import Models
from rankloop.collection import Collection
from rankloop.connection import SLOW_CALL_SECONDS
from rankloop.errors import AlreadyExists, BadInput, NotFound
from rankloop.hybrid import VECTOR_FIELD, Layout, template
from rankloop.retrying import patiently
from rankloop.scope import Scope
from rankloop_common.base_models import BASE_MODELS

_DOWNLOAD_SECONDS = 3600


def served_models(scope: Scope, language: str | None = None, model: str | None = None) -> Any:
    """Describes the embedder and the reranker, and waits while they download."""
    path, query = f"{scope.project_path}/served-models", {"language": language, "model": model}
    return patiently(
        lambda: scope.connection.call("GET", path, dict[str, Any], None, query, SLOW_CALL_SECONDS),
        _DOWNLOAD_SECONDS,
    )


class Target:
    def __init__(self, scope: Scope, name: str) -> None:
        self.scope = scope
        self.collection = Collection(scope, name)
        self._project_path = scope.project_path  # A wrong address fails here, and isn't retried.
        try:
            found = patiently(lambda: self.collection.call("GET"))
        except NotFound:
            found = {}
        self.exists = bool(found)
        self.layout = Layout.of(found)
        self.schema: dict[str, Any] = found.get("dataSchema", {})
        self.labels: dict[str, str] = found.get("labels", {})

    def check_settings(self, language: str | None, model: str | None, texts: Sequence[str]) -> None:
        """Refuses options that differ from what an existing collection was made with."""
        model = (
            model and served_models(self.scope, self.labels["language"], model)["embedder"]["name"]
        )
        for option, wanted, fixed in (
            ("--language", language, self.labels["language"]),
            ("--model", model, self.layout.model),
            ("--text-fields", ",".join(sorted(texts)), ",".join(sorted(self.layout.text_fields))),
        ):
            if wanted and wanted.casefold() != (fixed or "").casefold():
                raise BadInput(
                    f"{option} can't change: `{self.collection.id}` was made with {fixed}. "
                    "Leave it out, or index into a new collection."
                )

    def split(self, texts: Sequence[str], beside: Sequence[str]) -> list[list[str]]:
        """Each text's passages, which leave room for what is embedded `beside` them."""
        body = {"texts": texts, "beside": beside, "collection": self.collection.id}
        path, call = f"{self._project_path}/passages", self.scope.connection.call
        reply = patiently(lambda: call("POST", path, dict[str, Any], body, None, SLOW_CALL_SECONDS))
        return [text["passages"] for text in reply["data"]]

    def create(
        self,
        schema: Mapping[str, Any],
        labels: Mapping[str, str],
        text_fields: Sequence[str],
        language: str | None,
        model: str | None,
    ) -> None:
        served = served_models(self.scope, language, model)
        config = {
            "modelId": served["embedder"]["name"],
            "textTemplate": template(text_fields),
            "taskType": "RETRIEVAL_DOCUMENT",
        }
        dense = {"dimensions": served["embedder"]["dimensions"], "vertexEmbeddingConfig": config}
        self.labels = {**labels, "language": served["language"], "text-match": "any"}
        body = {
            "labels": self.labels,
            "dataSchema": schema,
            "vectorSchema": {VECTOR_FIELD: {"denseVector": dense}},
        }
        path, query = (
            f"/v1beta/{self.scope.location}/collections",
            {"collectionId": self.collection.id},
        )
        self.scope.connection.call("POST", path, object, body, query, SLOW_CALL_SECONDS)
        self.layout = self.collection.layout()

    def update(self, schema: Mapping[str, Any], labels: Mapping[str, str]) -> None:
        labels = {**self.labels, **labels}
        if (schema, labels) != (self.schema, self.labels):
            self.collection.call("PATCH", body={"dataSchema": schema, "labels": labels})

    def register_model(self) -> None:
        """An event can name only a base model or the project's, and the operator's is neither."""
        if (slug := self.layout.reported_model) not in BASE_MODELS:
            with suppress(AlreadyExists):
                Models(self.scope).create(slug)

    def ensure_index(self) -> None:
        """On every run, since an earlier one may have stopped right after creating."""
        field = self.layout.vector_field
        indexes = self.collection.call("GET", "/indexes").get("indexes", ())
        if field == VECTOR_FIELD and all(index["indexField"] != field for index in indexes):
            with suppress(AlreadyExists):
                self.collection.call("POST", "/indexes", {"indexField": field}, {"indexId": field})
