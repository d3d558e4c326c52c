"""Makes the Python stubs from the protos: `python tools/stubs.py [PART...]`."""

import os
import sys
from importlib import resources
from pathlib import Path

from google.api import annotations_pb2
from grpc_tools import protoc

ROOT = Path(__file__).resolve().parents[1]
PROTOS, CLIENT = ROOT / "protos", ROOT / "client"


def run_protoc(files: list[Path], *options: str) -> None:
    """Compiles `files` against Google's common protos, as their Python package ships them."""
    google = Path(annotations_pb2.__file__).parents[1]
    includes = [
        PROTOS,
        resources.files("grpc_tools") / "_proto",
        # The package renames this one file.
        f"google/longrunning/operations.proto={google}/longrunning/operations_proto.proto",
        f"google={google}",
    ]
    if protoc.main(["protoc", *(f"-I{path}" for path in includes), *options, *map(str, files)]):
        sys.exit(1)


def write_stubs(part: str) -> None:
    package = CLIENT / "rankloop" / part / "v1"
    files = sorted((PROTOS / "rankloop" / part / "v1").glob("*.proto"))
    package.mkdir(parents=True, exist_ok=True)
    run_protoc(files, f"--python_out={CLIENT}", f"--mypy_out=quiet:{CLIENT}")
    if services := [file for file in files if "\nservice " in file.read_text()]:
        run_protoc(services, f"--grpc_python_out={CLIENT}", f"--mypy_grpc_out=quiet:{CLIENT}")
    wanted = {f"{file.stem}_pb2" for file in files} | {f"{file.stem}_pb2_grpc" for file in services}
    for stub in package.glob("*_pb2*"):
        if stub.stem not in wanted:
            stub.unlink()
    for folder in (package, package.parent):
        (folder / "__init__.py").write_text('"""Generated from the protos."""\n')


if __name__ == "__main__":
    # protoc looks for its plugins on the path.
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for name in sys.argv[1:] or sorted(path.name for path in (PROTOS / "rankloop").iterdir()):
        write_stubs(name)
