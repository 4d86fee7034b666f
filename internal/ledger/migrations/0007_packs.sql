-- +goose Up

-- Where machines share the ledger, a run's checkpoints: git packs, each of which needs its base and those before it.
CREATE TABLE packs (
    run  TEXT   NOT NULL REFERENCES runs (id),
    seq  BIGINT NOT NULL,
    base TEXT   NOT NULL,
    data BYTEA  NOT NULL,
    PRIMARY KEY (run, seq)
);
