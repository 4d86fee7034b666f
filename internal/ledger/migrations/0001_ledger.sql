-- +goose Up

-- Money is in billionths of a dollar, and times are Unix milliseconds.

CREATE TABLE runs (
    id      TEXT   PRIMARY KEY,
    -- Every write names the epoch it expects. Raising it fences off the process that held the run.
    epoch   BIGINT NOT NULL,
    repo    TEXT   NOT NULL,
    loop    TEXT   NOT NULL,
    -- The work that the scan found, so that it is not paid for again and again.
    item    TEXT   NOT NULL DEFAULT '',
    outcome TEXT   NOT NULL,
    reason  TEXT   NOT NULL DEFAULT '',
    -- Whether a person has asked the run to stop.
    stop    BOOLEAN NOT NULL DEFAULT FALSE,
    -- The time of its last event, and whether its events have been removed.
    touched BIGINT  NOT NULL DEFAULT 0,
    pruned  BOOLEAN NOT NULL DEFAULT FALSE,
    -- In microseconds, so that runs started together still have an order.
    started BIGINT NOT NULL,
    -- The run's events applied in order, as JSON.
    summary TEXT   NOT NULL,

    -- Totals of the run's charges. The cost includes open reservations.
    cost        BIGINT NOT NULL DEFAULT 0,
    -- How many of them have no bill: open, or estimated.
    unbilled    BIGINT NOT NULL DEFAULT 0,
    input       BIGINT NOT NULL DEFAULT 0,
    output      BIGINT NOT NULL DEFAULT 0,
    cache_read  BIGINT NOT NULL DEFAULT 0,
    cache_write BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX runs_by_repo ON runs (repo, started);
CREATE INDEX runs_by_loop ON runs (repo, loop, started);
CREATE INDEX runs_running ON runs (id) WHERE outcome = 'running';

CREATE TABLE events (
    run     TEXT   NOT NULL REFERENCES runs (id),
    seq     BIGINT NOT NULL,
    at      BIGINT NOT NULL,
    task    TEXT   NOT NULL,
    round   BIGINT NOT NULL,
    step    BIGINT NOT NULL,
    attempt BIGINT NOT NULL,
    kind    TEXT   NOT NULL,
    data    TEXT   NOT NULL,
    PRIMARY KEY (run, seq)
);

-- One row for each model call. Until it is settled, its cost is its reservation.
CREATE TABLE charges (
    id       TEXT   PRIMARY KEY,
    run      TEXT   NOT NULL REFERENCES runs (id),
    at       BIGINT NOT NULL,
    deadline BIGINT NOT NULL,
    state    TEXT   NOT NULL CHECK (state IN ('open', 'billed', 'estimated')),
    reserved BIGINT NOT NULL,
    cost     BIGINT NOT NULL
);
CREATE INDEX charges_open ON charges (run) WHERE state = 'open';

-- Charges summed by UTC day, so that checking a cap does not slow down as calls add up.
CREATE TABLE spend (
    day  BIGINT NOT NULL,
    repo TEXT   NOT NULL,
    loop TEXT   NOT NULL,
    cost BIGINT NOT NULL,
    PRIMARY KEY (day, repo, loop)
);

-- Bases whose gates passed, by a digest of the tree and of all else that the gates depend on.
CREATE TABLE green_bases (
    digest TEXT   PRIMARY KEY,
    at     BIGINT NOT NULL
);

-- The kill switch. An empty repo and loop pause every run.
CREATE TABLE pauses (
    repo TEXT NOT NULL,
    loop TEXT NOT NULL,
    why  TEXT NOT NULL,
    -- For a pause that a refused key caused, a digest of that key.
    refused_key TEXT NOT NULL,
    PRIMARY KEY (repo, loop)
);
