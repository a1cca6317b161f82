CREATE TABLE api_keys (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    scope TEXT NOT NULL,
    token_hash TEXT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL
);

-- A browser's sign-in. It ends with the key or admin token behind it.
CREATE TABLE sessions (
    token_hash TEXT PRIMARY KEY,
    credential_hash TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE blocks (
    domain TEXT PRIMARY KEY,
    reason TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

-- Open reports by visitors about a listing.
CREATE TABLE complaints (
    id TEXT PRIMARY KEY,
    listing_id TEXT NOT NULL REFERENCES listings (id) ON DELETE CASCADE,
    reason TEXT NOT NULL,
    details TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX complaints_by_listing ON complaints (listing_id);

CREATE TABLE audit (
    number BIGINT PRIMARY KEY,
    done_at BIGINT NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT NOT NULL
);
