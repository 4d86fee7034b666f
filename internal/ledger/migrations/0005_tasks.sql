-- +goose Up

-- The task that made the call, so that a subagent's cap holds inside its run's.
ALTER TABLE charges ADD COLUMN task TEXT NOT NULL DEFAULT '';
CREATE INDEX charges_by_task ON charges (run, task) WHERE task <> '';
