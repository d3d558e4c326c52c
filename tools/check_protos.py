"""Lints the protos with buf, and checks that they break nothing of the last release.

Given a file's name, it only compiles them into that file.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from stubs import PROTOS, ROOT, run_protoc


def write_image(file: Path) -> None:
    """By protoc, as buf itself would fetch Google's protos from its registry."""
    run_protoc(
        sorted(PROTOS.rglob("*.proto")), "--include_imports", "--include_source_info", f"-o{file}"
    )


def run(*command: str | Path) -> None:
    if status := subprocess.run(command, cwd=ROOT).returncode:
        sys.exit(status)


def buf(*arguments: str | Path) -> None:
    run(sys.executable, "tools/conda.py", "buf", *arguments, "--path", "rankloop")


def check(scratch: Path) -> None:
    present, released = scratch / "present.binpb", scratch / "released.binpb"
    write_image(present)
    buf("lint", present)
    newest_first = ["git", "tag", "--merged", "HEAD", "--sort=-version:refname", "--list", "v*"]
    if tags := subprocess.check_output(newest_first, cwd=ROOT, text=True).split():
        run("git", "archive", "-o", scratch / "release.tar", tags[0], "protos", "tools")
        run("tar", "-xf", scratch / "release.tar", "-C", scratch)
        run(sys.executable, scratch / "tools" / "check_protos.py", released)
        buf("breaking", present, "--against", released)


if __name__ == "__main__":
    if sys.argv[1:]:
        write_image(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as folder:
            check(Path(folder))
