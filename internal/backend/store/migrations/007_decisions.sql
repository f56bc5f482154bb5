-- +goose Up
-- An operator's approvals and blocks. An approval has an identifier and an owner, and a block has just one of them.
-- The row of a decision that was undone stays, with an empty body, so that every replica learns of that.
CREATE TABLE decisions (
    identifier BYTEA NOT NULL,
    owner      BYTEA NOT NULL,
    body       BYTEA NOT NULL,
    seq        BIGINT NOT NULL,
    PRIMARY KEY (identifier, owner)
);
CREATE INDEX decisions_in_order ON decisions (seq);
