"""How keys, sessions and sign-in links are made, and recognised by their hashes."""

import hashlib
import re
import secrets
from typing import Literal

from rankloop.ingest.v1.access_pb2 import Credential

Kind = Literal["key", "session", "link"]


def new_secret() -> str:
    return secrets.token_hex(24)


def new_key() -> str:
    return f"fnf_{new_secret()}"


def hash_of(kind: Kind, *parts: str) -> bytes:
    """The secrets are random, so a fast hash is enough. The kind keeps one from being another."""
    return hashlib.sha256(ascii([kind, *parts]).encode()).digest()


def presented_hash(credential: Credential, cookie_name: str) -> bytes:
    """The hash of the key that a caller sent or, if it sent none, of its session."""
    scheme, _, key = credential.authorization.partition(" ")
    if scheme.lower() == "bearer":
        return hash_of("key", key.strip())
    # Other programs on this host share the header, and `http.cookies` gives up at a bad one.
    cookie = re.search(rf"(?:^|;)\s*{cookie_name}=(\w+)", credential.cookie)
    return hash_of("session", cookie[1] if cookie else "", credential.session_secret)
