"""Resource names, such as `projects/P/locations/L/collections/C`, and the rules for their ids."""

import re
from typing import NamedTuple

from rankloop_common.errors import AlreadyExists, InvalidArgument, NotFound

COLLECTION_ID = re.compile(r"[a-z]([a-z0-9-]{0,61}[a-z0-9])?")
MEMBER_ID = re.compile(r"(?!\.\.?$)[A-Za-z0-9._~-]{1,128}")
MAX_NAME_LENGTH = 2048

_NOUNS = {
    "collections": "collection",
    "dataObjects": "data object",
    "indexes": "index",
    "operations": "operation",
}


class Name(NamedTuple):
    """A name's ids. The location picks nothing, and is only kept to be said again."""

    project: str
    location: str
    ids: tuple[str, ...]

    @property
    def root(self) -> str:
        return f"projects/{self.project}/locations/{self.location}"


def parse(name: str, where: str, *kinds: str) -> Name:
    """Reads a name that has these kinds of resource below its location, in this order."""
    segments = name[:MAX_NAME_LENGTH].split("/")
    expected = ["projects", "locations", *kinds]
    fits = len(name) <= MAX_NAME_LENGTH and len(segments) == 2 * len(expected)
    if not fits or segments[::2] != expected or not all(segments):
        form = "/".join(f"{kind}/*" for kind in expected)
        raise InvalidArgument(f"{where}: must have the form {form}.")
    project, location, *ids = segments[1::2]
    for kind, id in zip(kinds, ids, strict=True):
        if not MEMBER_ID.fullmatch(id):
            raise not_found(kind, id)
    return Name(project, location, tuple(ids))


def parse_below(collection: Name, name: str, where: str, *kinds: str) -> Name:
    """Reads a name that must be this collection's, or that of something in it."""
    found = parse(name, where, "collections", *kinds)
    if (found.project, found.ids[0]) != (collection.project, collection.ids[0]):
        raise InvalidArgument(f"{where}: must be in the collection that the request names.")
    return found


def check_collection_id(id: str) -> None:
    if not COLLECTION_ID.fullmatch(id):
        raise InvalidArgument(f"collection_id: must match ^{COLLECTION_ID.pattern}$.")


def check_member_id(id: str, where: str) -> None:
    """The rule for the id of a data object or an index."""
    if not MEMBER_ID.fullmatch(id):
        raise InvalidArgument(
            f"{where}: must be 1 to 128 of letters, digits and `._-~`, but not `.` or `..`."
        )


def not_found(kind: str, id: str) -> NotFound:
    return NotFound(f"The {_NOUNS[kind]} {id[:128]!r} was not found.")


def taken(kind: str, id: str) -> AlreadyExists:
    return AlreadyExists(f"The {_NOUNS[kind]} {id!r} already exists.")
