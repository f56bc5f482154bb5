-- +goose Up
-- The history. A row is never changed, and only pruning deletes one.
-- The keys are hashes, since a stranger's identifier may hold what a text column refuses.
CREATE TABLE changes (
    seq           BIGINT PRIMARY KEY,
    at            BIGINT NOT NULL,
    feed          TEXT NOT NULL,
    kind          TEXT NOT NULL,
    entry_key     BIGINT NOT NULL,
    publisher_key BIGINT NOT NULL,
    owner_key     BIGINT NOT NULL,
    body          BYTEA NOT NULL
);
CREATE INDEX changes_of_entry ON changes (entry_key, seq);
CREATE INDEX changes_of_publisher ON changes (publisher_key, seq);

-- The keys that each signer has been seen to list, by which a rotation is told from a replacement.
CREATE TABLE signer_keys (
    signer TEXT PRIMARY KEY,
    feed   TEXT NOT NULL, -- the first that had an entry of this signer
    body   BYTEA NOT NULL
);
CREATE INDEX signer_keys_of_feed ON signer_keys (feed);

-- One endpoint of one entry, and when it is to be probed. What a probe found is in the listings.
CREATE TABLE probes (
    id           BIGINT PRIMARY KEY, -- a hash of the feed, the identifier and the endpoint
    feed         TEXT NOT NULL,
    host         TEXT NOT NULL,
    domain       TEXT NOT NULL,      -- the host's registrable domain
    transport    TEXT NOT NULL,
    url          TEXT NOT NULL,
    listings     TEXT NOT NULL,      -- the names of the versions that have this endpoint, with spaces between them
    due_at       BIGINT NOT NULL,
    lease        TEXT,
    leased_until BIGINT NOT NULL,
    failures     BIGINT NOT NULL,    -- in a row
    tool_bytes   BIGINT NOT NULL,    -- what its tools take in the index
    checked_at   BIGINT NOT NULL,
    seq          BIGINT NOT NULL     -- of its last check
);
CREATE INDEX probes_due ON probes (due_at);
CREATE INDEX probes_of_host ON probes (host, due_at);
CREATE INDEX probes_of_feed ON probes (feed, tool_bytes);
CREATE INDEX probes_leased ON probes (host) WHERE lease IS NOT NULL;
CREATE INDEX probes_in_order ON probes (seq);

CREATE TABLE webhooks (
    id           TEXT PRIMARY KEY, -- its URL
    sent         BIGINT NOT NULL,  -- every change up to this one has been delivered, or is in webhook_retries
    failures     BIGINT NOT NULL,  -- in a row
    due_at       BIGINT NOT NULL,
    lease        TEXT NOT NULL,
    leased_until BIGINT NOT NULL,
    dropped      BIGINT NOT NULL,  -- how many changes were pruned before they were delivered
    reported     BIGINT NOT NULL,  -- how many of those the receiver has been told of
    seen_at      BIGINT NOT NULL   -- when a server last had it in its placard.yaml
);

CREATE TABLE webhook_retries (
    webhook  TEXT NOT NULL REFERENCES webhooks ON DELETE CASCADE,
    seq      BIGINT NOT NULL,
    attempts BIGINT NOT NULL,
    due_at   BIGINT NOT NULL,
    PRIMARY KEY (webhook, seq)
);
