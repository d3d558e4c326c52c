"""Which embedder a name means for a project."""

from dataclasses import dataclass

from rankloop.ingest.v1.access_pb2 import GetModelSourceRequest
from rankloop_common.errors import InvalidArgument, ModelNotFound
from rankloop_common.ingest_peer import IngestPeer
from rankloop_ranking.collections.definition import PinnedModel
from rankloop_ranking.models import Caller, Catalog, Embedder
from rankloop_ranking.names import MEMBER_ID


@dataclass(frozen=True)
class Embedders:
    catalog: Catalog
    ingest: IngestPeer

    def named(self, project: str, name: str, caller: Caller, where: str) -> Embedder:
        """A built-in or configured model, or else the project's own. `project` may be empty."""
        if self.catalog.has_embedder(name):
            return self.catalog.embedder(name, caller)
        if source := self._source(project, name):
            return self.catalog.project_embedder(source, caller)
        raise InvalidArgument(
            f"{where}: there is no embedding model {name[:200]!r}. Use a built-in one such as "
            f"{self.catalog.default_embedder('en')}, one that the operator configured, or a "
            "project's own model that has a source."
        )

    def serving(self, project: str, model_id: str, language: str) -> str:
        """The name of the model that serves a `model_id`, which differs for Google's ids. A model
        of the project's own may have a slug that looks like one of those."""
        name = self.catalog.serving_embedder(model_id, language) or model_id
        return model_id if name == model_id or self._source(project, model_id) else name

    def pin(
        self,
        project: str,
        caller: Caller,
        model_id: str,
        dimensions: int,
        language: str,
        where: str,
    ) -> PinnedModel:
        """The model for a new dense field, which stands at `where` in the request."""
        name = self.serving(project, model_id, language)
        embedder = self.named(project, name, caller, f"{where}.vertex_embedding_config.model_id")
        if name == model_id and dimensions != embedder.dimensions:
            raise InvalidArgument(f"{where}.dimensions: {name} makes {embedder.dimensions}.")
        return PinnedModel(name, embedder.pin, stands_in=name != model_id)

    def _source(self, project: str, slug: str) -> str:
        if not project or not MEMBER_ID.fullmatch(slug):
            return ""
        question = GetModelSourceRequest(project_uid=project, slug=slug)
        try:
            return self.ingest.call(self.ingest.access.GetModelSource, question).source
        except ModelNotFound:
            return ""
