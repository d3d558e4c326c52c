"""What requests about pairs must look like."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from rankloop_common.paging import Page
from rankloop_common.shapes import Omittable, QueryText, ResultText, Revision, Shape, text, wrong
from rankloop_common.text import is_blank
from rankloop_review.listing import SearchText


def _empty_or_filled(value: str) -> str:
    if value and is_blank(value):
        raise wrong("string_blank", "Text should be empty, or else not blank")
    return value


Tag = Annotated[str, text(64)]
Tags = Annotated[list[Tag], Field(fail_fast=True)]
MaybeBlankText = Annotated[str, text(32_768, blank=True)]


class PairFilters(Page):
    q: Omittable[SearchText] = None
    tag: Omittable[Tag] = None
    origin: Omittable[Literal["retrieval_feedback", "playground", "manual"]] = None
    anchor: Omittable[QueryText] = None


class NewPair(Shape):
    anchor: QueryText
    positive: ResultText
    negative: Omittable[ResultText] = None
    tags: Tags = Field(default=[])
    origin: Literal["manual", "playground"] = "manual"


class PairEdit(Shape):
    expected_revision: Revision
    anchor: Omittable[QueryText] = None
    positive: Omittable[ResultText] = None
    negative: Omittable[Annotated[MaybeBlankText, AfterValidator(_empty_or_filled)]] = None
    tags: Omittable[Tags] = None
