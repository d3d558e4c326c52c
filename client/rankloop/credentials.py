"""Finds the server and the key: in the arguments, the environment, or the local stack's file."""

import os

import msgspec

from rankloop.errors import NotConfigured
from rankloop.stack.folders import CREDENTIALS, default_data_folder


class Credentials(msgspec.Struct, frozen=True):
    url: str
    api_key: str


def find_credentials(url: str | None, api_key: str | None) -> Credentials:
    url = (url or os.environ.get("RANKLOOP_URL", "")).strip().rstrip("/")
    api_key = (api_key or os.environ.get("RANKLOOP_API_KEY", "")).strip()
    if url and api_key:
        return Credentials(url, api_key)
    local = _local_credentials()
    # The local stack's key is never sent to another server.
    if url and (local is None or url != local.url):
        raise NotConfigured(f"There is no key for {url}. Set RANKLOOP_API_KEY.")
    if local is None:
        raise NotConfigured(
            "No server is known. Run `rankloop up`, or set RANKLOOP_URL and RANKLOOP_API_KEY."
        )
    return Credentials(local.url, api_key or local.api_key)


def _local_credentials() -> Credentials | None:
    path = default_data_folder() / CREDENTIALS
    try:
        return msgspec.json.decode(path.read_bytes(), type=Credentials)
    except FileNotFoundError:
        return None
    except (OSError, msgspec.DecodeError) as error:
        raise NotConfigured(f"{path} can't be read: {error}") from error
