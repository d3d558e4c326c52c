"""A project's settings. A project has a row from its first write, and the defaults before."""

from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select
from sqlalchemy.dialects.postgresql import insert

from rankloop_ranking.tables import projects


class Project(NamedTuple):
    enabled: bool = True
    language: str = "en"


_READ = select(projects.c.enabled, projects.c.language).where(projects.c.uid == bindparam("uid"))


def read(connection: Connection, uid: str) -> Project:
    return Project(*connection.execute(_READ, {"uid": uid}).first() or ())


def lock(tx: Connection, uid: str, **changes: object) -> Project:
    """Makes sure of the row, applies any changes, and holds it until the transaction ends."""
    statement = (
        insert(projects)
        .values(uid=uid, **Project()._asdict() | changes)
        .on_conflict_do_update(
            index_elements=[projects.c.uid], set_={"enabled": projects.c.enabled, **changes}
        )
        .returning(projects.c.enabled, projects.c.language)
    )
    return Project(*tx.execute(statement).one())
