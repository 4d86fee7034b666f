-- +goose Up

-- What statistics need of a run, as JSON. Runs from before this column are graded when they are first counted.
ALTER TABLE runs ADD COLUMN grade TEXT NOT NULL DEFAULT '';

-- It holds all that is counted, in the order of the count, so that no summary is read and nothing is sorted.
CREATE INDEX runs_graded ON runs (repo, grade, outcome, reason, loop, started, branch, cost, input, output, cache_read, cache_write) WHERE outcome <> 'running';
