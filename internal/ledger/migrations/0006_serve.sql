-- +goose Up

-- The times at which a loop was due, and what became of each. Missed slots in a row share one row.
CREATE TABLE slots (
    repo   TEXT   NOT NULL,
    loop   TEXT   NOT NULL,
    at     BIGINT NOT NULL,
    -- The first of the slots that the row stands for, and their number.
    since  BIGINT NOT NULL,
    count  BIGINT NOT NULL,
    state  TEXT   NOT NULL CHECK (state IN ('ran', 'skipped', 'missed')),
    run    TEXT   NOT NULL,
    detail TEXT   NOT NULL,
    PRIMARY KEY (repo, loop, at)
);

-- What people are told, once for each key and webhook. A row is due until it is sent or given up, and then due is zero.
CREATE TABLE notices (
    key     TEXT   NOT NULL,
    webhook TEXT   NOT NULL,
    made    BIGINT NOT NULL,
    due     BIGINT NOT NULL,
    tries   BIGINT NOT NULL,
    data    TEXT   NOT NULL,
    PRIMARY KEY (key, webhook)
);
CREATE INDEX notices_due ON notices (due) WHERE due > 0;

CREATE INDEX runs_by_start ON runs (started);
CREATE INDEX runs_by_outcome ON runs (outcome, started);
CREATE INDEX spend_by_loop ON spend (repo, loop, day);
