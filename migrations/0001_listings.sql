-- One set of migrations serves SQLite and PostgreSQL, so only BIGINT, TEXT and BYTEA appear.
-- Times are milliseconds since 1970; flags are 0 or 1.

-- One row. Every writer locks it first, which puts changes in commit order.
CREATE TABLE catalog (
    last_sequence BIGINT NOT NULL
);
INSERT INTO catalog (last_sequence) VALUES (0);

-- Values that all nodes share, such as the registry's own signing key.
CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE listings (
    id TEXT PRIMARY KEY,
    card_url TEXT NOT NULL UNIQUE,
    -- The same for all spellings of one address.
    place TEXT NOT NULL,
    origin TEXT NOT NULL,
    host TEXT NOT NULL,
    site TEXT NOT NULL,
    endpoint TEXT NOT NULL,
    state TEXT NOT NULL,
    state_reason TEXT,
    internal BIGINT NOT NULL,
    endpoint_elsewhere BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    digest TEXT NOT NULL,
    version BIGINT NOT NULL,
    pinned_keys TEXT,
    approved_terms TEXT,
    -- JSON, derived from the body.
    verdict TEXT NOT NULL,
    card TEXT NOT NULL,
    body BYTEA NOT NULL
);
CREATE INDEX listings_by_place ON listings (place);
CREATE INDEX listings_by_site ON listings (site);
CREATE INDEX listings_by_endpoint ON listings (endpoint);
CREATE INDEX listings_withheld ON listings (state, updated_at) WHERE state <> 'listed';

-- Apart from the listing, so that a visit that finds no change rewrites only a small row.
CREATE TABLE watches (
    listing_id TEXT PRIMARY KEY REFERENCES listings (id) ON DELETE CASCADE,
    revision BIGINT NOT NULL,
    -- While leased, this is when the lease runs out.
    due_at BIGINT,
    leased_by TEXT,
    status TEXT NOT NULL,
    memory TEXT NOT NULL,
    uptime BYTEA NOT NULL
);
CREATE INDEX watches_by_due_time ON watches (due_at);
CREATE INDEX watches_by_node ON watches (leased_by) WHERE leased_by IS NOT NULL;

CREATE TABLE versions (
    listing_id TEXT NOT NULL REFERENCES listings (id) ON DELETE CASCADE,
    number BIGINT NOT NULL,
    digest TEXT NOT NULL,
    seen_at BIGINT NOT NULL,
    changes TEXT NOT NULL,
    PRIMARY KEY (listing_id, number)
);

-- Each listing's latest change only, so the feed is never longer than the catalog.
CREATE TABLE changes (
    listing_id TEXT PRIMARY KEY,
    sequence BIGINT NOT NULL UNIQUE,
    -- Null when the listing left the catalog.
    card_url TEXT,
    changed_at BIGINT NOT NULL
);
