"""Installs programs from conda-forge, once, into a cache."""

import asyncio
import logging
import os
import re
import shutil
from pathlib import Path

from rankloop.stack.errors import StackError
from rankloop.stack.files import locked
from rankloop.stack.folders import programs_folder

_log = logging.getLogger(__name__)


def installed(package: str, version: str) -> Path:
    """The `bin` folder of the newest `version`.* of `package`. Only the first call downloads."""
    prefix = programs_folder() / re.sub(r"[^\w.-]", "_", f"{package}-{version}")
    finished = prefix / ".installed"
    if finished.exists():
        return prefix / "bin"
    umask = os.umask(0o022)  # Root runs PostgreSQL as another user, who must read all of it.
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with locked(prefix.parent / "lock", f"{prefix.parent} is busy with a download.", 600):
            if not finished.exists():
                _log.info("Installing %s %s from conda-forge into %s", package, version, prefix)
                shutil.rmtree(prefix, ignore_errors=True)
                asyncio.run(_install(f"{package} {version}.*", prefix))
                finished.touch()
    finally:
        os.umask(umask)
    return prefix / "bin"


async def _install(spec: str, prefix: Path) -> None:
    import rattler

    downloads = prefix / ".downloads"
    try:
        records = await rattler.solve(
            [os.environ.get("RANKLOOP_CONDA_CHANNEL") or "conda-forge"],
            [spec],
            gateway=rattler.Gateway(cache_dir=downloads),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads, show_progress=False)
    except Exception as error:  # rattler's errors have no common type.
        cause = " ".join(str(error).split())
        raise StackError(f"{spec} can't be installed from conda-forge: {cause}") from error
    shutil.rmtree(downloads)
