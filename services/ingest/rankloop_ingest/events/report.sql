-- Stores reports, all or nothing, in one statement: the dataset's row is locked only while
-- PostgreSQL itself works. It answers a row for each event that was sent, or none if the caller
-- has lost its access. Where `refusal` is set, nothing was written.
WITH locked AS MATERIALIZED (
    SELECT * FROM datasets
    WHERE uid = %(dataset)s
      AND (SELECT search_feedback FROM projects WHERE uid = %(project)s)
      AND (SELECT coalesce(expires_at > now(), true) FROM credentials WHERE hash = %(credential)b)
    FOR NO KEY UPDATE
),
-- The clock is read once the lock is held.
dataset AS MATERIALIZED (
    SELECT locked.*, clock_timestamp() AS now FROM locked
),
sent AS (
    SELECT item.*,
           stored.uid AS stored_uid,
           stored.received_at AS stored_at,
           CASE WHEN is_base_model THEN 1 ELSE models.revision END AS current_revision,
           stored.uid IS NULL AND row_number() OVER same_id = 1 AS created,
           coalesce(stored.digest, decode(first_value(item.digest) OVER same_id, 'hex'))
               AS recorded_digest,
           coalesce(stored.model_revision, first_value(stated_revision) OVER same_id,
                    models.revision, 1) AS recorded_revision
    FROM json_to_recordset(%(items)s::json) AS item (
        n integer, event_id text, model text, is_base_model boolean, stated_revision integer,
        occurred_at timestamptz, result_count smallint, text_bytes integer, digest text,
        query_at integer, body_at integer, end_at integer
    )
    LEFT JOIN LATERAL (
        SELECT uid, received_at, digest, model_revision FROM events
        WHERE dataset_uid = %(dataset)s AND event_id = item.event_id LIMIT 1
    ) AS stored ON true
    LEFT JOIN LATERAL (
        SELECT revision FROM models
        WHERE project_uid = %(project)s AND slug = item.model LIMIT 1
    ) AS models ON true
    WINDOW same_id AS (PARTITION BY item.event_id COLLATE "C" ORDER BY n)
),
fresh AS (
    SELECT sent.*, gen_random_uuid() AS uid, row_number() OVER (ORDER BY n) AS place
    FROM sent WHERE created
),
after AS (
    SELECT dataset.*, added.*,
           date_trunc('minute', now) AS this_minute,
           -- Times of receipt never go down, even if the clock is set back.
           greatest(date_trunc('second', now), changed_at) AS received_at,
           (minute IS NOT DISTINCT FROM date_trunc('minute', now))::integer AS same_minute
    FROM dataset, (
        SELECT count(*) AS new_events, coalesce(sum(text_bytes), 0) AS new_bytes,
               (array_agg(uid ORDER BY place DESC))[1] AS last_uid,
               min(occurred_at) AS earliest, max(occurred_at) AS latest
        FROM fresh
    ) AS added
),
verdict AS (
    SELECT after.*, CASE
        WHEN same_minute * minute_requests + %(requests)s > requests_per_utc_minute
            THEN 'requests_per_utc_minute'
        WHEN unknown_model THEN 'model'
        WHEN differs THEN 'conflict'
        WHEN new_events = 0 THEN NULL
        WHEN earliest < now - interval '365 days' OR latest > now + interval '24 hours'
            THEN 'occurred_at'
        WHEN same_minute * minute_events + new_events > events_per_utc_minute
            THEN 'events_per_utc_minute'
        WHEN retained_events + new_events > max_retained_events THEN 'max_retained_events'
        WHEN retained_text_bytes + new_bytes > max_retained_text_bytes
            THEN 'max_retained_text_bytes'
    END AS refusal
    FROM after, (
        SELECT bool_or(current_revision IS NULL OR stated_revision > current_revision)
                   AS unknown_model,
               bool_or(decode(digest, 'hex') <> recorded_digest
                       OR stated_revision <> recorded_revision) AS differs
        FROM sent
    ) AS faults
),
counted AS (
    UPDATE datasets
    SET minute = this_minute,
        minute_requests = same_minute * verdict.minute_requests + %(requests)s,
        minute_events = same_minute * verdict.minute_events + new_events,
        sequence = verdict.sequence + new_events,
        head_uid = coalesce(last_uid, verdict.head_uid),
        changed_at = received_at,
        retained_events = verdict.retained_events + new_events,
        retained_text_bytes = verdict.retained_text_bytes + new_bytes
    FROM verdict
    WHERE datasets.uid = %(dataset)s AND refusal IS NULL
),
inserted AS (
    INSERT INTO events (dataset_uid, sequence, uid, received_at, model_revision, text_bytes,
                        result_count, event_id, model, digest, query, body)
    SELECT verdict.uid, verdict.sequence + place, fresh.uid, received_at, recorded_revision,
           text_bytes, result_count, event_id, model, recorded_digest,
           substr(%(texts)b, query_at, body_at - query_at),
           substr(%(texts)b, body_at, end_at - body_at)
    FROM fresh, verdict
    WHERE refusal IS NULL
)
SELECT created,
       stored_uid::text,
       date_part('epoch', coalesce(stored_at, received_at))::bigint,
       refusal,
       -- A limit's refusal has the name of its column.
       CASE WHEN refusal IS NOT NULL THEN (to_json(verdict) ->> refusal)::bigint END,
       ceil(60 - date_part('second', now))::integer
FROM sent, verdict
ORDER BY n
