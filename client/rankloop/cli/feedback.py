"""The commands `import events`, `import pairs` and `export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from rankloop.cli.options import Dataset, Json, Project, connect

imports = typer.Typer(help="Import reported searches or training pairs.", rich_markup_mode=None)


@imports.command()
def events(
    file: Annotated[Path, typer.Argument(help="JSON Lines, an event a line.")],
    project: Project = None,
    dataset: Dataset = None,
    as_json: Json = False,
) -> None:
    """Report a file of searches, waiting out rate limits. Safe to run again."""
    from rankloop import importing, terminal

    with connect(project, dataset) as client, terminal.progress() as tell:
        counts = importing.import_events(client, file, _name_refused, tell)
    _conclude(counts, as_json)


@imports.command()
def pairs(
    file: Annotated[
        Path, typer.Argument(help="CSV or JSON Lines, with anchor, positive and maybe negative.")
    ],
    tag: Annotated[str | None, typer.Option(help="A tag for every pair.")] = None,
    project: Project = None,
    dataset: Dataset = None,
    as_json: Json = False,
) -> None:
    """Save a file of training pairs. Safe to run again."""
    from rankloop import importing, terminal

    with connect(project, dataset) as client, terminal.progress() as tell:
        counts = importing.import_pairs(client, file, tag, _name_refused, tell)
    _conclude(counts, as_json)


def export(
    out: Annotated[Path, typer.Option(help="The file to write. It appears only when whole.")],
    format: Annotated[
        Literal["jsonl", "csv", "flagembedding", "swift", "beir"],
        typer.Option(help="The trainer or tool that it is for."),
    ] = "jsonl",
    only: Annotated[
        Literal["pairs", "triplets"] | None,
        typer.Option(help="Only those without a negative, or only those with one."),
    ] = None,
    tag: Annotated[str | None, typer.Option(help="Only pairs with this tag.")] = None,
    project: Project = None,
    dataset: Dataset = None,
    as_json: Json = False,
) -> None:
    """Write the training pairs to a file."""
    from functools import partial

    from rankloop import terminal
    from rankloop.downloads import is_stream

    out = Path("/dev/stdout") if str(out) == "-" else out
    with connect(project, dataset) as client, terminal.progress() as tell:
        progress = partial(tell, "Downloading")
        records = client.pairs.export(out, format, tag=tag, only=only, progress=progress)
    if not is_stream(out):  # Standard output must hold nothing but the pairs.
        terminal.print_record({"out": str(out), "format": format, "records": records}, as_json)


def _name_refused(line: int, reason: str) -> None:
    from rankloop import terminal

    terminal.notice(f"line {line}: {reason}")


def _conclude(counts: dict[str, int], as_json: bool) -> None:
    from rankloop import terminal

    terminal.print_record(counts, as_json)
    if counts["refused"]:
        raise typer.Exit(1)
