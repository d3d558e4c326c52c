"""Runs the demo from a wheel and from a git URL, each in a new environment outside the checkout.

Both hold what is committed, and take the newest dependencies that pyproject.toml allows.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from environment import install

from support.stacks import Stack, answers

ROOT = Path(__file__).resolve().parents[1]


def run_demo(requirement: str, folder: Path) -> None:
    install(folder / "environment", requirement)
    stack = Stack(folder / "data", command=[folder / "environment" / "bin" / "rankloop"])
    try:
        stack.start("--demo")
        pages = ("/", "/api/v1/openapi.json")
        if missing := [page for page in pages if not answers(stack.url + page)]:
            sys.exit(f"{requirement} lacks {missing}")
    finally:
        stack.stop()
    print(f"The demo ran from {requirement}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        subprocess.run(["git", "clone", "--quiet", ROOT, scratch / "source"], check=True)
        build = [sys.executable, "-m", "uv", "build", "--quiet", "--out-dir", scratch]
        subprocess.run([*build, scratch / "source"], check=True)
        [wheel] = scratch.glob("*.whl")
        run_demo(str(wheel), scratch / "wheel")
        run_demo(f"git+{ROOT.as_uri()}", scratch / "git")
