"""The first tables."""

from alembic import op

revision = "ranking_0001"
down_revision = None

_TABLES = """
CREATE TABLE projects (
    uid uuid PRIMARY KEY,
    enabled boolean NOT NULL,
    language text NOT NULL
);
CREATE TABLE periods (
    project_uid uuid REFERENCES projects ON DELETE CASCADE,
    start timestamptz,
    used_units bigint NOT NULL,
    free_units bigint NOT NULL,
    price double precision NOT NULL,
    PRIMARY KEY (project_uid, start)
);
CREATE TABLE days (
    project_uid uuid REFERENCES projects ON DELETE CASCADE,
    day date,
    used_units bigint NOT NULL,
    PRIMARY KEY (project_uid, day)
);
CREATE TABLE operations (
    project_uid uuid REFERENCES projects ON DELETE CASCADE,
    id text COLLATE "C",
    request_key bytea,
    package text NOT NULL,
    verb text NOT NULL,
    target text NOT NULL,
    result_type text NOT NULL,
    result bytea NOT NULL,
    create_time timestamptz NOT NULL,
    PRIMARY KEY (project_uid, id),
    UNIQUE (project_uid, request_key)
);
CREATE INDEX ON operations (create_time);
CREATE TABLE collections (
    uid uuid PRIMARY KEY,
    project_uid uuid REFERENCES projects ON DELETE SET NULL,
    id text COLLATE "C" NOT NULL,
    message bytea NOT NULL,
    pins bytea NOT NULL,
    blend bytea,
    revision bigint NOT NULL,
    version bigint NOT NULL,
    stamp bigint NOT NULL,
    UNIQUE (project_uid, id)
);
CREATE TABLE indexes (
    collection_uid uuid REFERENCES collections ON DELETE CASCADE,
    id text COLLATE "C",
    field text NOT NULL,
    message bytea NOT NULL,
    PRIMARY KEY (collection_uid, id)
);
CREATE TABLE trainings (
    collection_uid uuid REFERENCES collections ON DELETE CASCADE,
    field text,
    saved bytea NOT NULL,
    PRIMARY KEY (collection_uid, field)
);
CREATE TABLE backfills (
    operation_id text COLLATE "C",
    collection_uid uuid REFERENCES collections ON DELETE CASCADE,
    last_id text COLLATE "C" NOT NULL,
    due timestamptz NOT NULL,
    PRIMARY KEY (operation_id, collection_uid)
);
CREATE TABLE cluster_indexes (
    id uuid PRIMARY KEY,
    collection_uid uuid REFERENCES collections ON DELETE SET NULL,
    role text,
    knn boolean,
    lost boolean NOT NULL,
    version bigint NOT NULL,
    stamp bigint NOT NULL,
    due timestamptz NOT NULL,
    UNIQUE (collection_uid, role)
);
CREATE TABLE moves (
    collection_uid uuid PRIMARY KEY REFERENCES collections ON DELETE CASCADE,
    id uuid NOT NULL,
    engine text NOT NULL,
    stage text NOT NULL,
    last_id text COLLATE "C" NOT NULL,
    objects_done bigint NOT NULL,
    objects_total bigint,
    searches integer,
    recall double precision,
    problem text,
    start_time timestamptz NOT NULL,
    end_time timestamptz,
    lease uuid,
    due timestamptz NOT NULL
);
CREATE TABLE changes (
    collection_uid uuid REFERENCES collections ON DELETE CASCADE,
    version bigint,
    stamp bigint NOT NULL,
    ids text[] NOT NULL,
    PRIMARY KEY (collection_uid, version)
);
CREATE TABLE objects (
    collection_uid uuid,
    id text COLLATE "C",
    etag bigint NOT NULL,
    create_time timestamptz NOT NULL,
    update_time timestamptz NOT NULL,
    data bytea NOT NULL,
    vectors bytea NOT NULL,
    PRIMARY KEY (collection_uid, id)
);
-- An object that fits a page stays whole, and vectors don't compress.
ALTER TABLE objects SET (toast_tuple_target = 8160), ALTER vectors SET STORAGE EXTERNAL;
"""


def upgrade() -> None:
    op.execute(_TABLES)
