"""What requests about events must look like."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from rankloop_common.base_models import BASE_MODELS
from rankloop_common.paging import Page
from rankloop_common.shapes import (
    MAX_RESULTS_PER_EVENT,
    WHOLE,
    Instant,
    Omittable,
    ResultText,
    Revision,
    Shape,
    wrong,
)
from rankloop_review.listing import SearchText

Rank = Annotated[int, Field(ge=1, le=MAX_RESULTS_PER_EVENT), WHOLE]
ModelName = Annotated[SearchText, AfterValidator(lambda name: BASE_MODELS.get(name, name))]


class EventFilters(Page):
    view: Literal["inbox", "history"] = "inbox"
    q: Omittable[SearchText] = None
    model: Omittable[ModelName] = None
    received_after: Omittable[Instant] = None
    received_before: Omittable[Instant] = None


class StateChange(Shape):
    expected_revision: Revision
    state: Literal["skipped", "unreviewed"]


class Selection(Shape):
    """The labels that a promotion asks for."""

    expected_revision: Revision
    kept_ranks: list[Rank] = Field(default=[], max_length=MAX_RESULTS_PER_EVENT)
    positive_text: Omittable[ResultText] = None
    negative_mode: Literal["auto", "rank", "custom", "none"] = "none"
    negative_rank: Omittable[Rank] = None
    negative_text: Omittable[ResultText] = None

    @field_validator("kept_ranks")
    @classmethod
    def _distinct_and_ascending(cls, ranks: list[int]) -> list[int]:
        if len(set(ranks)) < len(ranks):
            raise wrong("value_error", "Ranks should be distinct")
        return sorted(ranks)

    @model_validator(mode="after")
    def _fields_go_together(self) -> Self:
        if not (self.kept_ranks or self.positive_text):
            raise wrong("missing", "A kept rank or a positive_text is required")
        for name, mode in (("negative_rank", "rank"), ("negative_text", "custom")):
            if (getattr(self, name) is not None) != (self.negative_mode == mode):
                raise wrong("value_error", f"{name} goes with negative_mode {mode}, and only then")
        if self.negative_rank in self.kept_ranks:
            raise wrong("value_error", "negative_rank should not be a kept rank")
        return self


class Cutoff(Shape):
    received_before: Instant
