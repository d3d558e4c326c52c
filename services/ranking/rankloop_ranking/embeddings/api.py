"""The handlers that embed, describe and split for callers that bring their own texts."""

import base64
from contextlib import suppress
from itertools import zip_longest
from typing import Annotated, Any, Literal

import msgspec
from google.api.httpbody_pb2 import HttpBody
from pydantic import BeforeValidator, Field

from rankloop.ranking.v1 import served_model_pb2 as pb
from rankloop.ranking.v1.openai_pb2 import CreateEmbeddingsRequest
from rankloop_common.calls import Call
from rankloop_common.errors import FailedPrecondition, InvalidArgument
from rankloop_common.shapes import Omittable, Shape
from rankloop_ranking.backend import Service, waiting_caller
from rankloop_ranking.index import LANGUAGES
from rankloop_ranking.models import DEFAULT_RANKER, Embedder, Purpose
from rankloop_ranking.objects.vectors import fitted
from rankloop_ranking.pages import MAX_REPLY_BYTES
from rankloop_ranking.projects import store as projects
from rankloop_ranking.shapes import AnyText, Language, SomeText

_BASE64_BYTES, _FLOAT_BYTES = 6, 23  # The most that one dimension takes in a reply.

_Inputs = Annotated[list[SomeText], Field(min_length=1, max_length=2048)]


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


class Inputs(Shape):
    model: SomeText
    input: Annotated[_Inputs, BeforeValidator(_as_list, json_schema_input_type=SomeText | _Inputs)]
    input_type: Purpose | None = None
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: Annotated[int, Field(ge=1)] | None = None


class ModelChoice(Shape):
    language: Omittable[Language] = None
    model: AnyText = ""


class LongTexts(ModelChoice):
    texts: Annotated[list[AnyText], Field(min_length=1, max_length=1000)]
    collection: AnyText = ""
    beside: list[AnyText] = Field(default=[], max_length=1000)


class OpenAiService(Service):
    def CreateEmbeddings(
        self, request: CreateEmbeddingsRequest, call: Call, inputs: Inputs
    ) -> HttpBody:
        caller, project = waiting_caller(call), call.access.project_uid
        embedder = self.backend.embedders.named(project, inputs.model, caller, "model")
        size = inputs.dimensions or embedder.dimensions
        if size > embedder.dimensions:
            raise InvalidArgument(f"dimensions: this model makes {embedder.dimensions}.")
        packed = inputs.encoding_format == "base64"
        if len(inputs.input) * size * (_BASE64_BYTES if packed else _FLOAT_BYTES) > MAX_REPLY_BYTES:
            raise InvalidArgument("input: the reply would pass 32 MiB. Send fewer, or use base64.")
        vectors, tokens = embedder.embed(inputs.input, inputs.input_type or "document", caller)
        data = [
            {
                "object": "embedding",
                "index": place,
                "embedding": base64.b64encode(row.tobytes()).decode() if packed else row.tolist(),
            }
            for place, row in enumerate(fitted(vector, size) for vector in vectors)
        ]
        usage = {"prompt_tokens": tokens, "total_tokens": tokens}
        body = {"object": "list", "data": data, "model": inputs.model, "usage": usage}
        return HttpBody(content_type="application/json", data=msgspec.json.encode(body))


class ServedModelService(Service):
    def GetServedModels(
        self, request: pb.GetServedModelsRequest, call: Call, choice: ModelChoice
    ) -> pb.ServedModels:
        language, name, embedder = self._choose(call, choice)
        reply = pb.ServedModels(
            object="served_models",
            language=language,
            languages=sorted(LANGUAGES),
            embedder=pb.ServedModel(
                name=name,
                digest=embedder.digest,
                dimensions=embedder.dimensions,
                max_tokens=embedder.token_limit,
            ),
        )
        with suppress(FailedPrecondition):
            reranker = self.backend.catalog.reranker(DEFAULT_RANKER, language, waiting_caller(call))
            reply.reranker.name, reply.reranker.digest = reranker.name, reranker.digest
        return reply

    def SplitTexts(
        self, request: pb.SplitTextsRequest, call: Call, long: LongTexts
    ) -> pb.SplitTextsResponse:
        caller = waiting_caller(call)
        if long.collection:
            models = self.backend.directory.find(call.access.project_uid, long.collection).models
            if not models:
                raise InvalidArgument("collection: has no field that is embedded.")
            embedder = self.backend.catalog.pinned_embedder(models[min(models)].pin, caller)
        else:
            _, _, embedder = self._choose(call, long)
        reply = pb.SplitTextsResponse()
        for text, beside in zip_longest(long.texts, long.beside[: len(long.texts)], fillvalue=""):
            reply.data.add(passages=embedder.split(text, caller, beside=beside))
        return reply

    def _choose(self, call: Call, choice: ModelChoice) -> tuple[str, str, Embedder]:
        """The language, and the name of the embedder that serves it, and that embedder."""
        project, embedders = call.access.project_uid, self.backend.embedders
        with self.backend.db.autocommit() as connection:
            language = choice.language or projects.read(connection, project).language
        model_id = choice.model or self.backend.catalog.default_embedder(language)
        name = embedders.serving(project, model_id, language)
        return language, name, embedders.named(project, name, waiting_caller(call), "model")
