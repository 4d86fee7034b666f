-- +goose Up
-- The run that started this one, or that last continued it.
ALTER TABLE runs ADD COLUMN parent TEXT NOT NULL DEFAULT '';
-- What child runs have been charged under this run's cap. It is not part of cost, so that a sum counts each call once.
ALTER TABLE runs ADD COLUMN children_cost BIGINT NOT NULL DEFAULT 0;
-- The parent whose cap the call was reserved under.
ALTER TABLE charges ADD COLUMN parent TEXT NOT NULL DEFAULT '';
-- Whether the user has taken the run off the list of what needs them.
ALTER TABLE runs ADD COLUMN dismissed BOOLEAN NOT NULL DEFAULT FALSE;
-- Whether the run only looked after the loop's pull requests.
ALTER TABLE runs ADD COLUMN maintenance BOOLEAN NOT NULL DEFAULT FALSE;
