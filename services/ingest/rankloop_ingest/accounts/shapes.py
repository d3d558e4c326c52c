"""What requests about accounts, keys and sessions must look like."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from rankloop_common.shapes import Omittable, Shape, text, wrong
from rankloop_ingest.projects.shapes import Slug

Password = Annotated[str, text(1024)]


class NewAccount(Shape):
    slug: Slug
    password: Omittable[Password] = None


class NewPassword(Shape):
    password: Password


class NewKey(Shape):
    name: Annotated[str, text(256, blank=True)] = ""
    scope: Literal["report", "search", "all"]
    project_slug: Omittable[Slug] = None


class Proof(Shape):
    account: Omittable[Slug] = None
    password: Omittable[Password] = None
    token: Omittable[Annotated[str, text(256)]] = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.model_fields_set not in ({"account", "password"}, {"token"}):
            raise wrong("missing", "Send either account and password, or token")
        return self
