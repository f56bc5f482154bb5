-- +goose Up
-- The sources that are MCP registries. How far each has been read is in its row of visits.
CREATE TABLE mirrors (
    source TEXT PRIMARY KEY REFERENCES sources ON DELETE CASCADE
);

-- Which of a mirror's listings are the versions of one server.
CREATE TABLE mirrored_versions (
    source  TEXT NOT NULL REFERENCES mirrors ON DELETE CASCADE,
    server  TEXT NOT NULL,
    listing TEXT NOT NULL,
    PRIMARY KEY (server, source, listing)
);

-- What /v0.1/servers has shown, so that it can tell another mirror what has changed or gone.
CREATE TABLE served_versions (
    server     TEXT NOT NULL,
    version    BYTEA NOT NULL,
    hash       BIGINT NOT NULL, -- of what is shown, or 0 once it is gone
    changed_at BIGINT NOT NULL, -- in microseconds
    seq        BIGINT NOT NULL,
    PRIMARY KEY (server, version)
);
CREATE INDEX served_versions_in_order ON served_versions (seq);
