"""The commands that measure a search and tune it."""

from pathlib import Path
from typing import Annotated

import typer

from rankloop.cli.options import Dataset, Json, Project, connect


def evaluate(
    name: Annotated[
        str | None,
        typer.Argument(help="The collection. Left out, the reviewed searches are replayed."),
    ] = None,
    beir: Annotated[
        Path | None, typer.Option(help="A BEIR folder to judge by, in place of the reviews.")
    ] = None,
    split: Annotated[str, typer.Option(help="The file under the BEIR folder's qrels.")] = "test",
    no_rerank: Annotated[
        bool, typer.Option("--no-rerank", help="Score only text, semantic and fused search.")
    ] = False,
    max_queries: Annotated[
        int | None, typer.Option(min=1, help="Score a fixed sample of this size.")
    ] = None,
    project: Project = None,
    dataset: Dataset = None,
    as_json: Json = False,
) -> None:
    """Score each step of a search against the reviews, or a BEIR folder."""
    if name is None and (beir or no_rerank):
        raise typer.BadParameter("--beir and --no-rerank need a collection's NAME.")

    from rankloop.evaluation import commands

    with connect(project, dataset) as client:
        if name is None:
            commands.evaluate_shown(client, most=max_queries, as_json=as_json)
        else:
            commands.evaluate(
                client,
                name,
                beir=beir,
                split=split,
                rerank=not no_rerank,
                most=max_queries,
                as_json=as_json,
            )


def tune(
    name: Annotated[str, typer.Argument(help="The collection.")],
    serve: Annotated[
        bool, typer.Option("--serve", help="Serve the learnt blend, if its gain is beyond noise.")
    ] = False,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the default blend.")] = False,
    max_queries: Annotated[
        int, typer.Option(min=1, help="Past this many reviewed queries, use a fixed sample.")
    ] = 2000,
    project: Project = None,
    dataset: Dataset = None,
    as_json: Json = False,
) -> None:
    """Learn a collection's blend from the reviews, and test it on held-out queries."""
    if serve and reset:
        raise typer.BadParameter("Give --serve or --reset, not both.")

    from rankloop.evaluation import commands

    with connect(project, dataset) as client:
        if reset:
            commands.reset(client, name, as_json=as_json)
        else:
            commands.tune(client, name, serve=serve, most=max_queries, as_json=as_json)
