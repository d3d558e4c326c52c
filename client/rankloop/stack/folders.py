"""Where the stack keeps things. Client commands import this, so it loads nothing heavy."""

import os
from pathlib import Path

import platformdirs

CREDENTIALS = "credentials.json"
"""The file in a data folder that holds the operator's `url`, `account` and `api_key`."""


def default_data_folder() -> Path:
    return Path(os.environ.get("RANKLOOP_DATA_DIR") or platformdirs.user_data_path("rankloop"))


def programs_folder() -> Path:
    """Where downloaded programs are kept. Root's is outside its home, which others can't enter."""
    if chosen := os.environ.get("RANKLOOP_PROGRAMS_DIR"):
        return Path(chosen).absolute()
    cache = platformdirs.site_cache_path if os.geteuid() == 0 else platformdirs.user_cache_path
    return cache("rankloop") / "programs"
