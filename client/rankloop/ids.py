"""Maps a user's own ids, which may be any text, to ids of data objects, and back."""

import hashlib
import re
from collections.abc import Mapping
from typing import Any

ORIGINAL_ID = "_original_id"
"""The data field that keeps an id which a data object can't have."""
PARENT_ID = "parent_id"
"""The data field of a passage that names the document which it was cut from."""

_VALID = re.compile(r"(?!\.\.?$)[A-Za-z0-9._~-]{1,128}")
_NOT_PLAIN = re.compile(r"[^A-Za-z0-9._-]+")


def object_id(own: str) -> str:
    """The data object of a record, or of a document's first passage. A valid id is itself."""
    return own if _VALID.fullmatch(own) else _derived(own)


def passage_id(parent: str, text: str) -> str:
    """The data object of a later passage. It goes by the text, so a moved one keeps its vector."""
    return f"{_derived(parent)}~{digest(text)}"


def own_id(data_object_id: str, data: Mapping[str, Any]) -> str:
    """The id under which the user knows a data object: for a passage, its document's.

    A field is believed only if it leads to this object, since users have a `parent_id` too.
    """
    for name in (ORIGINAL_ID, PARENT_ID):
        if isinstance(claimed := data.get(name), str):
            derived = _derived(claimed)
            if data_object_id == derived or data_object_id.startswith(f"{derived}~"):
                return claimed
    return data_object_id


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=12).hexdigest()


def _derived(own: str) -> str:
    return f"{_NOT_PLAIN.sub('-', own[-60:])}~{digest(own)}"
