"""What requests about projects, datasets and models must look like."""

from typing import Annotated

from pydantic import Field

from rankloop_common.shapes import WHOLE, Omittable, Shape, text
from rankloop_ingest.access.rules import SLUG
from rankloop_ingest.settings import Limit

MODEL_SLUG = r"[a-z0-9][a-z0-9._-]{0,62}"

Slug = Annotated[str, Field(pattern=f"^{SLUG}$")]
NewLimit = Omittable[Annotated[Limit, WHOLE]]


class NewProject(Shape):
    slug: Slug


class ProjectChange(Shape):
    search_feedback: bool


class NewDataset(Shape):
    name: Annotated[str, text(256)]


class LimitsChange(Shape):
    requests_per_utc_minute: NewLimit = None
    events_per_utc_minute: NewLimit = None
    max_retained_events: NewLimit = None
    max_retained_text_bytes: NewLimit = None
    max_training_examples: NewLimit = None
    max_tags_per_pair: NewLimit = None


class NewRevision(Shape):
    source: Omittable[Annotated[str, text(1024)]] = None


class NewModel(NewRevision):
    slug: Annotated[str, Field(pattern=f"^{MODEL_SLUG}$")]
