"""Makes a virtual environment if need be, and installs into it: `environment.py FOLDER PIP_ARGS`.

It runs before anything is installed, so it uses only the standard library.
"""

import importlib.util
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import debian


def install(folder: Path, *arguments: str) -> None:
    python = folder / "bin" / "python"
    if not python.exists():
        venv.create(folder, symlinks=True)
    if not (folder / "bin" / "pip3").exists():
        _add_pip(python)
    errors_only = ["--quiet", "--quiet"]
    subprocess.run([python, "-m", "pip", "install", *errors_only, *arguments], check=True)


def _add_pip(python: Path) -> None:
    if importlib.util.find_spec("ensurepip"):
        subprocess.run([python, "-m", "ensurepip"], check=True, stdout=subprocess.DEVNULL)
    elif shutil.which("apt-get"):
        # Debian and Ubuntu keep ensurepip out of their Python. pip's wheel can install itself.
        with tempfile.TemporaryDirectory() as unpacked:
            debian.unpack(["python3-pip-whl"], Path(unpacked))
            [wheel] = Path(unpacked).rglob("pip-*.whl")
            subprocess.run([python, wheel / "pip", "install", "--quiet", wheel], check=True)
    else:
        sys.exit(f"{sys.executable} has no ensurepip. Install your system's package for it.")


if __name__ == "__main__":
    print(f"Installing into {sys.argv[1]}. The first time takes a minute or two.", flush=True)
    try:
        install(Path(sys.argv[1]), *sys.argv[2:])
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
