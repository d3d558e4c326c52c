"""The `rankloop` command: its subcommands, and how a failure ends.

A command's module imports what it needs inside the command, so that `--help` answers at once.
"""

import io
import sys
from collections.abc import Sequence

import typer

from rankloop.cli import admin, evaluate, feedback, search, stack
from rankloop.printable import one_line

app = typer.Typer(
    name="rankloop",
    help="Self-hosted search that learns from its own results.",
    add_completion=False,
    rich_markup_mode=None,
)
app.command()(stack.up)
app.command()(search.index)
app.command()(search.search)
app.command()(search.move)
app.add_typer(feedback.imports, name="import")
app.command()(feedback.export)
app.command()(admin.limits)
app.add_typer(admin.keys, name="keys")
app.add_typer(admin.models, name="models")
app.command()(stack.serve)
app.command()(evaluate.evaluate)
app.command()(evaluate.tune)
app.command()(stack.backup)
app.command()(stack.restore)
app.command()(stack.recover_key)
app.command()(stack.provision)


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs one command, and gives its exit status. A failure is one line on standard error."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Results are in any script, and a pipe's default encoding may hold few of them.
        sys.stdout.reconfigure(encoding="utf-8")
    command = typer.main.get_command(app)
    try:
        status = command.main(arguments or ["--help"], "rankloop", standalone_mode=False)
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        hint = f" See `{context.command_path} --help`." if context else ""
        return _fail(error.format_message() + hint, error.exit_code)
    except OSError as error:
        named = error.filename is not None
        return _fail(f"{error.filename}: {error.strerror}." if named else str(error), 1)
    except Exception as error:
        return _fail(str(error) or type(error).__name__, 1)
    return status if isinstance(status, int) else 0


def _fail(cause: str, status: int) -> int:
    print(f"rankloop: {one_line(cause)}", file=sys.stderr)
    return status
