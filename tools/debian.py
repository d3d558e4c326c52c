"""Unpacks Debian's packages into a folder, which needs no root and leaves the system as it is."""

import subprocess
import tempfile
from pathlib import Path


def unpack(packages: list[str], folder: Path) -> None:
    """`packages`, with whatever they depend on that the system lacks."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        lists, archives = Path(scratch, "lists"), Path(scratch, "archives")
        for each in (lists, archives):
            (each / "partial").mkdir(parents=True)
        Path(scratch).chmod(0o755)  # As root, apt downloads under a user of its own.
        options = [f"Dir::State::Lists={lists}", f"Dir::Cache={scratch}", "Debug::NoLocking=1"]
        apt = ["apt-get", "-qq", *(f"--option={option}" for option in options)]
        subprocess.run([*apt, "update"], check=True)
        install = ["install", "--download-only", "--reinstall", "--no-install-recommends"]
        subprocess.run([*apt, *install, *packages], check=True)
        for archive in archives.glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", archive, folder], check=True)
