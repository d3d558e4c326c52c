"""Runs a development tool from conda-forge: `python tools/conda.py PROGRAM [ARGUMENT...]`."""

import os
import sys

from rankloop.stack.programs import installed

# Each program's package, and the version that the project is checked with.
PACKAGES = {
    "buf": ("buf", "1.66"),
    "docker-compose": ("docker-compose", "5"),
    "kustomize": ("kustomize", "5"),
    "npm": ("nodejs", "22"),
}

if __name__ == "__main__":
    program = sys.argv[1]
    os.environ["PATH"] = f"{installed(*PACKAGES[program])}{os.pathsep}{os.environ['PATH']}"
    os.execvp(program, sys.argv[1:])
