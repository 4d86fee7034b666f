-- +goose Up

-- The last audit of each subject: a digest of the setup, the gates and the paths that it measured.
CREATE TABLE audits (
    repo    TEXT NOT NULL,
    subject TEXT NOT NULL,
    data    TEXT NOT NULL,
    PRIMARY KEY (repo, subject)
);
