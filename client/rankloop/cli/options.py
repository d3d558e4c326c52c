"""The options that client commands share."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from rankloop.client import Client

Project = Annotated[
    str | None, typer.Option(help="The project. Default: the key's own, or `default`.")
]
Dataset = Annotated[
    str | None, typer.Option(help="The dataset's id or name. Default: the project's first.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def connect(project: str | None = None, dataset: str | None = None) -> "Client":
    from rankloop.client import Client

    return Client(project=project, dataset=dataset)
