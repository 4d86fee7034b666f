-- +goose Up

-- A slot that came while its loop was running was recognized by its detail, and now has a cause.
ALTER TABLE slots ADD COLUMN cause TEXT NOT NULL DEFAULT '';
UPDATE slots SET cause = 'busy' WHERE run = '' AND detail = 'busy';

-- So was a run that waits on the tasks of its plan. Its question now has a kind.
UPDATE events SET data = '{"question_kind":"tasks",' || substr(data, 2)
WHERE kind IN ('ended', 'concluded')
    AND data LIKE '{"outcome":"waiting","reason":"question","detail":"a task needs a person, and all that do not depend on it are done"%';
UPDATE runs SET summary = '{"question_kind":"tasks",' || substr(summary, 2)
WHERE outcome = 'waiting' AND reason = 'question'
    AND summary LIKE '%"reason":"question","detail":"a task needs a person, and all that do not depend on it are done","level":%';

-- Spend that is dated in the future counts on the day on which it was first noticed. Zero means that it has not been.
ALTER TABLE spend ADD COLUMN noticed BIGINT NOT NULL DEFAULT 0;

-- An audit that is not green may have been judged under older rules. Without it, the next run measures again.
DELETE FROM audits WHERE data LIKE '%"green":false%';

-- Two counters were packed into strings, and are now JSON. A streak was its cause, followed by a plus sign for each
-- run after the first. The use of a login was the day and the count.
UPDATE memos
SET value = '{"cause":"' || replace(value, '+', '') || '","runs":' || (length(value) - length(replace(value, '+', '')) + 1) || '}'
WHERE name = 'streak' AND value <> '';
UPDATE memos SET value = '{"day":"' || substr(value, 1, 10) || '","runs":' || substr(value, 12) || '}'
WHERE name LIKE 'login-%' AND repo = '';
