-- The answer to each form that was lately sent, so that sending it again does nothing more.
CREATE TABLE form_answers (
    -- A hash of the form.
    id TEXT PRIMARY KEY,
    -- Whose share of the rows it counts against.
    party TEXT NOT NULL,
    sent_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    -- 1 if the form changed nothing, so that it may be tried again.
    refused BIGINT NOT NULL,
    -- Encrypted with a key that only its sender has. Null while the form is being handled.
    answer BYTEA
);
CREATE INDEX form_answers_by_party ON form_answers (party, sent_at);
CREATE INDEX form_answers_by_expiry ON form_answers (expires_at);

-- What the operator's queues are searched by, in lower case. Where it is null, the id stands in.
ALTER TABLE listings ADD COLUMN search_text TEXT;
UPDATE listings SET search_text = id || ' ' || lower(substr(card_url, 1, 200) || ' ' || substr(COALESCE(state_reason, ''), 1, 100))
WHERE state <> 'listed' OR waiting_digest IS NOT NULL OR flagged = 1 OR copy_of IS NOT NULL OR namesake_of IS NOT NULL;

-- Each queue is counted, searched and paged in an index alone. `src/store/queues.rs` repeats the conditions.
DROP INDEX listings_withheld;
DROP INDEX listings_with_waiting_versions;
DROP INDEX listings_to_review;
CREATE INDEX listings_withheld ON listings (state, updated_at DESC, id, search_text) WHERE state <> 'listed';
CREATE INDEX listings_to_approve ON listings (updated_at DESC, id, search_text)
WHERE state = 'pending' OR state = 'listed' AND waiting_digest IS NOT NULL;
CREATE INDEX listings_to_review ON listings (updated_at DESC, id, search_text)
WHERE state = 'listed' AND (flagged = 1 OR copy_of IS NOT NULL OR namesake_of IS NOT NULL);
CREATE INDEX listings_by_host ON listings (host, state);

-- For a listed agent whose endpoint or card fails: since when, and its search text with the reasons.
ALTER TABLE watches ADD COLUMN failing_since BIGINT;
ALTER TABLE watches ADD COLUMN failure_text TEXT;
UPDATE watches SET failing_since = COALESCE(scheduled_at, 0), failure_text = listing_id
WHERE (status LIKE '%"fetch_problem":"%' OR status LIKE '%"health":{"status":"down"%' OR status LIKE '%"health":{"status":"broken"%')
AND listing_id IN (SELECT id FROM listings WHERE state = 'listed');
CREATE INDEX watches_failing ON watches (failing_since DESC, listing_id, failure_text) WHERE failure_text IS NOT NULL;

CREATE INDEX abuse_reports_by_age ON abuse_reports (created_at, id);
CREATE INDEX events_of_operators ON events (id) WHERE retention = 'permanent';

-- 1 if the source itself could not be read, wholly or in part.
ALTER TABLE sources ADD COLUMN failed BIGINT NOT NULL DEFAULT 0;
UPDATE sources SET failed = 1 WHERE outcome NOT LIKE 'It gave %';

-- What became of each URL that a source names.
CREATE TABLE source_urls (
    url TEXT NOT NULL,
    source_id TEXT NOT NULL REFERENCES sources (id) ON DELETE CASCADE,
    internal BIGINT NOT NULL,
    named_at BIGINT NOT NULL,
    outcome TEXT NOT NULL,
    listing_id TEXT,
    problem TEXT,
    tried_at BIGINT,
    PRIMARY KEY (url, source_id)
);
CREATE INDEX source_urls_by_outcome ON source_urls (source_id, outcome, url);

-- 1 while a block keeps the URL out. It is kept, so that lifting the block can have it tried again.
ALTER TABLE discovered_urls ADD COLUMN blocked BIGINT NOT NULL DEFAULT 0;
