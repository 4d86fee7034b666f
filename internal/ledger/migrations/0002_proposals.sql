-- +goose Up

-- Delivered changes, and what people made of them.
CREATE TABLE proposals (
    repo   TEXT   NOT NULL,
    branch TEXT   NOT NULL,
    loop   TEXT   NOT NULL,
    fate   TEXT   NOT NULL,
    made   BIGINT NOT NULL,
    -- The whole proposal, as JSON.
    data   TEXT   NOT NULL,
    PRIMARY KEY (repo, branch)
);

-- The branch that a run delivered to.
ALTER TABLE runs ADD COLUMN branch TEXT NOT NULL DEFAULT '';

-- What a loop has learnt from its forge, and can learn again if this is lost.
CREATE TABLE memos (
    repo  TEXT NOT NULL,
    loop  TEXT NOT NULL,
    name  TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (repo, loop, name)
);
