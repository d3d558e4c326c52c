"""The Python client and the command line.

The services import their stubs from this package, so its public names load on first use.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rankloop import errors
    from rankloop.client import Client
    from rankloop.collection import Hit, Hits
    from rankloop.reporter import Reporter
    from rankloop.shown import Shown

__all__ = ["Client", "Hit", "Hits", "Reporter", "Shown", "errors"]

_MODULES = {
    "Client": "client",
    "Hit": "collection",
    "Hits": "collection",
    "Reporter": "reporter",
    "Shown": "shown",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name == "errors":
            return importlib.import_module("rankloop.errors")
        if name in _MODULES:
            return getattr(importlib.import_module(f"rankloop.{_MODULES[name]}"), name)
        raise AttributeError(f"module 'rankloop' has no attribute {name!r}")
