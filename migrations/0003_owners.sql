-- One row for each proof ever accepted, so that none can be used twice.
CREATE TABLE owners (
    proof TEXT PRIMARY KEY,
    origin TEXT NOT NULL,
    method TEXT NOT NULL,
    internal BIGINT NOT NULL,
    -- Null once the token is void.
    token_hash TEXT UNIQUE,
    checked_at BIGINT NOT NULL
);
CREATE INDEX owners_by_origin ON owners (origin);
