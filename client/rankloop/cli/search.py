"""The commands `index`, `search` and `move`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from rankloop.cli.options import Dataset, Json, Project, connect

if TYPE_CHECKING:
    from rankloop.client import Client
    from rankloop.collection import Hits

_REPORT_SECONDS = 70
"""Enough to wait out one rate limit."""


def index(
    path: Annotated[
        Path,
        typer.Argument(
            help="JSON Lines, JSON, CSV, TSV, Parquet, a BEIR folder, or a folder of Markdown, "
            "HTML and text files."
        ),
    ],
    collection: Annotated[str, typer.Option(help="The collection to create or update.")],
    id_field: Annotated[
        str | None,
        typer.Option(help="The field with the ids, or '' for none. Default: id or the like."),
    ] = None,
    text_fields: Annotated[
        list[str] | None,
        typer.Option(help="The fields to search, with commas between. Default: those with prose."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="The embedder. Default: the language's built-in one.")
    ] = None,
    language: Annotated[
        str | None, typer.Option(help="en, pt, ... or multi. Default: detected.")
    ] = None,
    chunk: Annotated[
        bool | None,
        typer.Option(help="Strip markup, and split long texts. Default: for documents."),
    ] = None,
    prune: Annotated[
        bool, typer.Option("--prune", help="Also delete what the input no longer has.")
    ] = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Load a file or a folder into a collection, or update it."""
    from rankloop import indexing, terminal

    names = [name.strip() for each in text_fields or () for name in each.split(",") if name.strip()]
    options = indexing.Options(id_field, names, model, language and language.lower(), chunk, prune)
    with connect(project) as client, terminal.progress() as tell:
        outcome = indexing.index(client, path, collection, options, tell)
    for note in outcome.plan.notes:
        terminal.notice(note)
    summary = {
        "collection": collection,
        "language": outcome.language,
        "id_field": outcome.plan.id_field,
        "text_fields": outcome.plan.text_fields,
        "records": outcome.records,
        **vars(outcome.changes),
    }
    terminal.print_record(summary, as_json)


def search(
    name: Annotated[str, typer.Argument(help="The collection.")],
    query: str,
    top_k: Annotated[int, typer.Option(min=1, max=1000, help="How many results.")] = 10,
    filter: Annotated[
        str | None, typer.Option(help='As JSON: {"price": {"$lt": 100}}.', metavar="JSON")
    ] = None,
    ranker: Annotated[
        str | None, typer.Option(help="The reranking model. Default: the blend.")
    ] = None,
    no_rerank: Annotated[bool, typer.Option("--no-rerank", help="Keep the fused order.")] = False,
    report: Annotated[bool, typer.Option("--report", help="Send it to the inbox.")] = False,
    project: Project = None,
    dataset: Dataset = None,
    as_json: Json = False,
) -> None:
    """Search a collection by words and by meaning, and rerank."""
    from rankloop import terminal
    from rankloop.hybrid import BLEND_RANKER

    if ranker and no_rerank:
        raise typer.BadParameter("It can't go with --no-rerank.", param_hint="--ranker")
    model, wanted = None if no_rerank else ranker or BLEND_RANKER, _parse_filter(filter)
    with connect(project, dataset) as client:
        hits = client.search(name, query, top_k=top_k, filter=wanted, ranker=model)
        for warning in hits.warnings:
            terminal.notice(f"Warning: {warning}")
        if as_json:
            terminal.print_json([{"id": h.id, "score": h.score, "data": h.data} for h in hits])
        else:
            terminal.print_hits(hits, client.collection(name).layout())
        if report:
            terminal.notice(_report(client, name, query, hits))


def move(
    name: Annotated[str, typer.Argument(help="The collection.")],
    to: Annotated[Literal["opensearch", "memory"] | None, typer.Option(help="The engine.")] = None,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Build a new index, if it is in OpenSearch already.")
    ] = False,
    cancel: Annotated[bool, typer.Option("--cancel", help="Stop the move under way.")] = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Move a live collection to OpenSearch, or back to memory.

    The server goes on if this is interrupted. Run it again to follow the move.
    """
    from rankloop import terminal

    if cancel == bool(to):
        raise typer.BadParameter("Give either --to or --cancel.")
    if rebuild and to != "opensearch":
        raise typer.BadParameter("It goes with --to opensearch.", param_hint="--rebuild")
    with connect(project) as client, terminal.progress() as tell:
        engine = client.collection(name).engine
        now = engine.move(to, rebuild, tell) if to else engine.cancel()
    summary: dict[str, object] = {"collection": name, "engine": now.engine}
    if now.engine == "opensearch":
        summary["vectors"] = "k-NN plugin" if now.knn else "exact script"
    if to and (last := now.move) and last.stage == "done":
        summary |= {"objects": last.objects_done, "searches": last.searches, "recall": last.recall}
    terminal.print_record(summary, as_json)


def _parse_filter(text: str | None) -> dict[str, Any] | None:
    if text is None:
        return None
    import msgspec

    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except msgspec.DecodeError as error:
        example = json.dumps({"brand": {"$eq": "Acme"}})
        message = f"It must be a JSON object, such as {example}. {error}"
        raise typer.BadParameter(message, param_hint="--filter") from error


def _report(client: "Client", name: str, query: str, hits: "Hits") -> str:
    """Unlike an application, the command waits for the receipt, and fails without one."""
    import uuid

    from rankloop.retrying import patiently
    from rankloop.shown import Search, event_of

    if not hits:
        return "Nothing was found, so nothing is reported."
    layout = client.collection(name).layout()
    shown = hits.as_shown(layout)
    event = event_of(
        Search(uuid.uuid4().hex, layout.reported_model, query, shown, None, None, name)
    )
    receipt = patiently(lambda: client.events.send(event), _REPORT_SECONDS)
    return f"Reported as the event {receipt.event_id}."
