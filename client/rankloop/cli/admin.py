"""The commands `limits`, `keys` and `models`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from rankloop.cli.options import Dataset, Json, Project, connect

keys = typer.Typer(rich_markup_mode=None)
models = typer.Typer(rich_markup_mode=None)

Limit = Annotated[int | None, typer.Option(min=1, max=10**14, metavar="N")]
Source = Annotated[
    str | None, typer.Option(help="A hub id or a folder that the operator allows, to serve it.")
]


def limits(
    requests_per_utc_minute: Limit = None,
    events_per_utc_minute: Limit = None,
    max_retained_events: Limit = None,
    max_retained_text_bytes: Limit = None,
    max_training_examples: Limit = None,
    max_tags_per_pair: Limit = None,
    project: Project = None,
    dataset: Dataset = None,
    as_json: Json = False,
) -> None:
    """Show a dataset's limits. The operator can change them."""
    from rankloop import terminal

    asked = {
        "requests_per_utc_minute": requests_per_utc_minute,
        "events_per_utc_minute": events_per_utc_minute,
        "max_retained_events": max_retained_events,
        "max_retained_text_bytes": max_retained_text_bytes,
        "max_training_examples": max_training_examples,
        "max_tags_per_pair": max_tags_per_pair,
    }
    changes = {name: value for name, value in asked.items() if value}
    with connect(project, dataset) as client:
        now = client.datasets.set_limits(**changes) if changes else client.datasets.limits()
    terminal.print_record(now, as_json)


@keys.callback(invoke_without_command=True)
def _keys(context: typer.Context, as_json: Json = False) -> None:
    """List, create and revoke API keys."""
    if not context.invoked_subcommand:
        list_keys(as_json)


@keys.command("list")
def list_keys(as_json: Json = False) -> None:
    """List the account's keys."""
    from rankloop import terminal

    with connect() as client:
        columns = ("id", "name", "scope", "project_slug", "prefix", "created_at")
        terminal.print_records(client.keys.list(), columns, as_json)


@keys.command("create")
def create_key(
    name: Annotated[str, typer.Argument(help="What it is for.")],
    scope: Annotated[Literal["report", "search", "all"], typer.Option(help="What it may do.")],
    project: Annotated[str | None, typer.Option(help="Tie it to this project.")] = None,
    as_json: Json = False,
) -> None:
    """Create a key. It is shown only now."""
    from rankloop import terminal

    with connect() as client:
        terminal.print_record(client.keys.create(name, scope, project), as_json)


@keys.command("revoke")
def revoke_key(key_id: int, as_json: Json = False) -> None:
    """Revoke a key, by its id."""
    from rankloop import terminal

    with connect() as client:
        client.keys.revoke(key_id)
    terminal.print_record({"revoked": key_id}, as_json)


@models.callback(invoke_without_command=True)
def _models(context: typer.Context, project: Project = None, as_json: Json = False) -> None:
    """List, add and revise a project's models, or download the built-in ones."""
    if not context.invoked_subcommand:
        list_models(project, as_json)
    elif project or as_json:
        raise typer.BadParameter(f"Put the options after `{context.invoked_subcommand}`.")


@models.command("list")
def list_models(project: Project = None, as_json: Json = False) -> None:
    """List the project's models, and then the base models, which need no registration."""
    from rankloop import terminal
    from rankloop.answers import Model
    from rankloop_common.base_models import BASE_MODELS

    with connect(project) as client:
        known = [
            *client.models.list(),
            *(Model(name, 1) for name in dict.fromkeys(BASE_MODELS.values())),
        ]
    terminal.print_records(known, ("slug", "revision", "source"), as_json)


@models.command("add")
def add_model(
    slug: str, source: Source = None, project: Project = None, as_json: Json = False
) -> None:
    """Register a model, for events to name and collections to embed with."""
    from rankloop import terminal

    with connect(project) as client:
        terminal.print_record(client.models.create(slug, source), as_json)


@models.command("revise")
def revise_model(
    slug: str, source: Source = None, project: Project = None, as_json: Json = False
) -> None:
    """Give a model its next revision."""
    from rankloop import terminal

    with connect(project) as client:
        terminal.print_record(client.models.revise(slug, source), as_json)


@models.command("pull")
def pull_models(
    to: Annotated[Path, typer.Option(help="The folder, for RANKLOOP_MODEL_DIR to name.")],
    also: Annotated[list[str] | None, typer.Argument(help="More hub ids to download.")] = None,
    as_json: Json = False,
) -> None:
    """Download the built-in and configured models, for a machine with no network."""
    from rankloop import terminal
    from rankloop_ranking.models import pull

    pulled = [{"model": name} for name in pull(to, also=also or ())]
    terminal.print_records(pulled, ("model",), as_json)
    terminal.notice(f"Copy {to} to the other machine, and set RANKLOOP_MODEL_DIR to it there.")
