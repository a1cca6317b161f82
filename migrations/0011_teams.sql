-- JSON: the key's teams, and the labels that confine it.
ALTER TABLE api_keys ADD COLUMN teams TEXT;
ALTER TABLE api_keys ADD COLUMN labels TEXT;
ALTER TABLE api_keys ADD COLUMN expires_at BIGINT;
ALTER TABLE api_keys ADD COLUMN last_used_at BIGINT;

-- JSON: the listing's team, who may see it, and its labels. Null if it has no team and no label,
-- and everyone may see it.
ALTER TABLE listings ADD COLUMN placement TEXT;
-- The team again, to look listings up by.
ALTER TABLE listings ADD COLUMN team TEXT;
CREATE INDEX listings_by_team ON listings (team, created_at, id) WHERE team IS NOT NULL;
-- The listing's placement at that change. It outlasts the listing.
ALTER TABLE changes ADD COLUMN placement TEXT;

-- A listing's move out of some readers' sight, which the change feed gives to them as a delete.
CREATE TABLE concealments (
    -- From the same numbers as the rows of `changes`.
    sequence BIGINT PRIMARY KEY,
    listing_id TEXT NOT NULL,
    -- The placement that it had until then.
    placement TEXT,
    changed_at BIGINT NOT NULL
);
CREATE INDEX concealments_by_listing ON concealments (listing_id, sequence);
