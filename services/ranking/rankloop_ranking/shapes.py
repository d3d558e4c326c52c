"""The field types that the strict models of several features share."""

from typing import Annotated

from pydantic import AfterValidator, Field

from rankloop_common.shapes import wrong
from rankloop_ranking.index import LANGUAGES

# A constraint makes pydantic read the text, and so refuse a lone surrogate.
AnyText = Annotated[str, Field(min_length=0)]
SomeText = Annotated[str, Field(min_length=1)]


def _known(language: str) -> str:
    if language not in LANGUAGES:
        raise wrong("literal_error", f"Input should be one of: {', '.join(sorted(LANGUAGES))}")
    return language


Language = Annotated[
    str, Field(json_schema_extra={"enum": [*sorted(LANGUAGES)]}), AfterValidator(_known)
]
