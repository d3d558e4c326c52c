"""The ranking service's handler classes."""

from rankloop_ranking.blends.api import BlendService
from rankloop_ranking.collections.api import VectorSearchService
from rankloop_ranking.embeddings.api import OpenAiService, ServedModelService
from rankloop_ranking.engines.api import EngineService
from rankloop_ranking.objects.api import DataObjectService
from rankloop_ranking.operations.api import Operations
from rankloop_ranking.projects.api import RankingSettingsService
from rankloop_ranking.reranking.api import CohereService, RankService
from rankloop_ranking.search.api import DataObjectSearchService

SERVICES = (
    BlendService,
    CohereService,
    DataObjectSearchService,
    DataObjectService,
    EngineService,
    OpenAiService,
    Operations,
    RankingSettingsService,
    RankService,
    ServedModelService,
    VectorSearchService,
)
