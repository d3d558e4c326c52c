"""What the feedback API answers with. The API's reference describes each field."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

State = Literal["unreviewed", "skipped", "promoted"]


class Account(Struct):
    slug: str
    operator: bool = False
    scope: str = "all"
    project_slug: str | None = None


class NewAccount(Struct):
    slug: str
    api_key: str


class Key(Struct, omit_defaults=True):
    id: int
    name: str
    scope: str
    prefix: str
    created_at: datetime
    project_slug: str | None = None
    api_key: str | None = None


class Project(Struct):
    owner_slug: str
    slug: str
    capabilities: list[str]


class Dataset(Struct):
    id: int
    name: str


class Model(Struct, omit_defaults=True):
    slug: str
    revision: int
    source: str | None = None


class Limits(Struct):
    requests_per_utc_minute: int
    events_per_utc_minute: int
    max_retained_events: int
    max_retained_text_bytes: int
    max_training_examples: int
    max_tags_per_pair: int


class Settings(Struct):
    revision: int
    workflow: dict[str, int]
    storage: dict[str, int]
    ingest_limits: dict[str, int]


class Receipt(Struct):
    event_id: str
    state: State
    revision: int
    received_at: datetime
    created: bool


class EventSummary(Struct):
    event_id: str
    model: str
    query: str
    state: State
    revision: int
    received_at: datetime
    result_count: int


class ResultMetadata(Struct, frozen=True):
    score: float | None = None
    external_id: str | None = None
    title: str | None = None
    source_uri: str | None = None


class Result(Struct):
    rank: int
    text: str
    metadata: ResultMetadata = ResultMetadata()


class EventMetadata(Struct):
    model_revision: int
    occurred_at: datetime | None = None
    search_target: str | None = None


class Decision(Struct):
    state: State
    decided_at: datetime
    positive_ranks: tuple[int, ...] = ()
    hard_negative_rank: int | None = None
    example_ids: tuple[int, ...] = ()
    available_example_ids: tuple[int, ...] = ()
    positive_count: int = 0
    has_negative: bool = False


class Event(Struct):
    event_id: str
    model: str
    query: str
    metadata: EventMetadata
    results: list[Result]
    state: State
    revision: int
    received_at: datetime
    decision: Decision | None = None


class Promotion(Struct):
    event_id: str
    revision: int
    example_ids: list[int]
    positive_ranks: list[int]
    hard_negative_rank: int | None
    positive_count: int
    has_negative: bool


class PairSource(Struct):
    event_id: str
    positive_rank: int | None = None
    negative_rank: int | None = None


class Pair(Struct):
    id: int
    anchor: str
    positive: str
    tags: list[str]
    origin: str
    sources: list[PairSource]
    revision: int
    created_at: datetime
    negative: str | None = None


class RefusedRow(Struct):
    line: int
    code: str
    message: str


class ImportReport(Struct):
    created: int
    reused: int
    refused: int
    refused_rows: list[RefusedRow]
