-- 1 while the origin answers without the token's proof.
ALTER TABLE owners ADD COLUMN suspended BIGINT NOT NULL DEFAULT 0;

-- The proof behind the token that set the pins, and the origin that they vouch for. Both are null
-- for the operator's pins.
ALTER TABLE listings ADD COLUMN pinned_by TEXT;
ALTER TABLE listings ADD COLUMN pinned_for TEXT;
UPDATE listings SET pinned_for = origin, pinned_by = COALESCE(
    (SELECT MAX(proof) FROM owners WHERE owners.origin = listings.origin AND token_hash IS NOT NULL), '')
WHERE pinned_keys IS NOT NULL AND COALESCE(
    (SELECT actor FROM events WHERE subject = listings.id AND data = '{"action":"pin-keys"}'
     ORDER BY events.id DESC LIMIT 1), 'owner of ') LIKE 'owner of %';
-- A new claimant's request to change the pins, as JSON, and when it takes effect.
ALTER TABLE listings ADD COLUMN pin_request TEXT;
ALTER TABLE listings ADD COLUMN pin_request_due BIGINT;
CREATE INDEX listings_with_pin_requests ON listings (pin_request_due) WHERE pin_request_due IS NOT NULL;

ALTER TABLE listings ADD COLUMN approved_digest TEXT;
UPDATE listings SET approved_digest = digest WHERE approved_terms IS NOT NULL AND state <> 'pending';
-- A served version that waits for approval while the approved one stays listed.
ALTER TABLE listings ADD COLUMN waiting_digest TEXT;
CREATE INDEX listings_with_waiting_versions ON listings (id) WHERE waiting_digest IS NOT NULL;

ALTER TABLE listings ADD COLUMN official BIGINT NOT NULL DEFAULT 0;
ALTER TABLE listings ADD COLUMN flagged BIGINT NOT NULL DEFAULT 0;
UPDATE listings SET flagged = 1 WHERE verdict LIKE '%"code":"prompt-injection"%';
-- A hash of the flagged text that the operator has cleared.
ALTER TABLE listings ADD COLUMN cleared_text TEXT;

ALTER TABLE listings ADD COLUMN copy_of TEXT;
ALTER TABLE listings ADD COLUMN namesake_of TEXT;
CREATE INDEX listings_by_original ON listings (copy_of) WHERE copy_of IS NOT NULL;
CREATE INDEX listings_by_namesake ON listings (namesake_of) WHERE namesake_of IS NOT NULL;
CREATE INDEX listings_to_review ON listings (updated_at)
WHERE flagged = 1 OR copy_of IS NOT NULL OR namesake_of IS NOT NULL;

-- The waiting version's report, as JSON, and its bytes. Large columns come last, where reads of the
-- others need not pass them.
ALTER TABLE listings ADD COLUMN waiting_report TEXT;
ALTER TABLE listings ADD COLUMN waiting_body BYTEA;

-- Since when each listing has had its text and its name, which decides who copied whom.
CREATE TABLE comparisons (
    listing_id TEXT PRIMARY KEY REFERENCES listings (id) ON DELETE CASCADE,
    -- A hash of what was compared; null before the first comparison, and while it is not listed.
    fingerprint BIGINT,
    -- 1 when another listing's change calls for a new comparison.
    due BIGINT NOT NULL DEFAULT 0,
    -- The fingerprint at which the operator said that it is neither a copy nor a namesake.
    distinct_at BIGINT,
    text_since BIGINT,
    name_since BIGINT,
    name_hash BIGINT,
    -- A hash of each word, with since when the listing has had it.
    words BYTEA
);
INSERT INTO comparisons (listing_id, text_since, name_since) SELECT id, created_at, created_at FROM listings;
