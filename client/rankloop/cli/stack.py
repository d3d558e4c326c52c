"""The commands that run and look after a stack."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from rankloop.stack import DEFAULT_PORT

if TYPE_CHECKING:
    from rankloop.stack.data_folder import DataFolder

DataDir = Annotated[
    Path | None,
    typer.Option(
        help="Where the stack keeps its data. Default: RANKLOOP_DATA_DIR, or your user data folder."
    ),
]


def up(
    data_dir: DataDir = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1. 0 takes a free one.")
    ] = DEFAULT_PORT,
    demo: Annotated[bool, typer.Option("--demo", help="Index a sample, and search it.")] = False,
    replicas: Annotated[int, typer.Option(min=1, max=16, help="Processes for each service.")] = 1,
) -> None:
    """Run the whole stack in the foreground, until Ctrl-C."""
    from rankloop.stack import foreground

    foreground.run(_folder(data_dir), port, replicas, demo)


def serve(part: Literal["ingest", "review", "ranking", "gateway"]) -> None:
    """Run one part, configured by RANKLOOP_* variables."""
    from rankloop.stack.parts import command

    program, *arguments = command(part)
    os.execv(program, [program, *arguments])


def backup(file: Path, data_dir: DataDir = None) -> None:
    """Save all that the embedded stack stores, as of one moment. It may be running."""
    from rankloop.stack import upkeep

    upkeep.backup(_folder(data_dir), file)
    print(f"Saved {file} ({file.stat().st_size / 1e6:.1f} MB).")


def restore(file: Path, data_dir: DataDir = None) -> None:
    """Put a backup into a data folder that holds no data yet."""
    from rankloop.stack import upkeep

    folder = _folder(data_dir)
    upkeep.restore(folder, file)
    print(f"Restored into {folder.path}. Start it with `rankloop up`.")


def recover_key(data_dir: DataDir = None) -> None:
    """Make a new operator key, print it, and save it in credentials.json."""
    from rankloop.stack import upkeep

    print(upkeep.recover_key(_folder(data_dir)))


def provision(secrets_dir: Path) -> None:
    """Make each service's database and role on your own PostgreSQL.

    SECRETS_DIR holds their URLs, in files named admin_database_url, ingest_database_url and so on.
    """
    from rankloop.stack import upkeep

    upkeep.provision_from(secrets_dir)
    print("The services' databases and roles are ready.")


def _folder(chosen: Path | None) -> "DataFolder":
    from rankloop.stack.data_folder import DataFolder
    from rankloop.stack.folders import default_data_folder

    return DataFolder(chosen or default_data_folder())
