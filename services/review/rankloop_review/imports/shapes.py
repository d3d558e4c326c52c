"""What requests to import pairs, and their rows, must look like."""

from typing import Annotated

from pydantic import Field, SkipValidation

from rankloop_common.shapes import WHOLE, Omittable, QueryText, ResultText, Shape
from rankloop_common.tabular import Format
from rankloop_review.pairs.shapes import MaybeBlankText, Tag

MAX_ROWS = 10_000


class FileOptions(Shape):
    from_query = True
    format: Omittable[Format] = None
    tag: Omittable[Tag] = None


class SentRow(Shape):
    """Its texts are checked later, so that a bad one costs only its own row."""

    line: Omittable[Annotated[int, Field(ge=1, lt=2**32), WHOLE]] = None
    anchor: SkipValidation[str] = ""
    positive: SkipValidation[str] = ""
    negative: SkipValidation[str] = ""


class SentRows(Shape):
    rows: list[SentRow] = Field(default=[], max_length=MAX_ROWS)
    format: Format = "jsonl"
    tag: Omittable[Tag] = None


class RowTexts(Shape):
    """Tables have no way to leave a cell out, so a blank or null negative is none."""

    anchor: QueryText
    positive: ResultText
    negative: MaybeBlankText | None = None
