-- The event log. It takes over the rows of `audit`, which keep their numbers, and of `versions`.
CREATE TABLE events (
    -- Rises in commit order.
    id BIGINT PRIMARY KEY,
    type TEXT NOT NULL,
    occurred_at BIGINT NOT NULL,
    actor TEXT NOT NULL,
    -- A listing's id, or whatever else was acted on.
    subject TEXT NOT NULL,
    retention TEXT NOT NULL,
    -- For an event that makes a version of a card: its number and digest.
    version BIGINT,
    digest TEXT,
    -- JSON.
    data TEXT NOT NULL,
    -- That version's bytes, gzipped, once another has replaced it.
    card BYTEA
);
CREATE INDEX events_by_subject ON events (subject);
CREATE INDEX events_to_audit ON events (id) WHERE type = 'audit';

INSERT INTO events (id, type, occurred_at, actor, subject, retention, data)
SELECT number, 'audit', done_at, actor, subject, 'permanent', '{"action":"' || action || '"}'
FROM audit;

INSERT INTO events (id, type, occurred_at, actor, subject, retention, version, digest, data)
SELECT
    (SELECT COALESCE(MAX(number), 0) FROM audit)
        + ROW_NUMBER() OVER (ORDER BY seen_at, listing_id, number),
    CASE WHEN number = 1 THEN 'agent.registered' ELSE 'agent.changed' END,
    seen_at, 'registry', listing_id,
    CASE
        WHEN changes LIKE '%"flagged":true%' THEN 'flagged'
        WHEN changes LIKE '%"breaking":true%' THEN 'breaking'
        ELSE 'routine'
    END,
    number, digest,
    '{"version":' || number || ',"digest":"' || digest || '","previousDigest":'
        || COALESCE('"' || LAG(digest) OVER (PARTITION BY listing_id ORDER BY number) || '"', 'null')
        || ',"changes":' || changes || '}'
FROM versions;

DROP TABLE audit;
DROP TABLE versions;

ALTER TABLE catalog ADD COLUMN last_event BIGINT NOT NULL DEFAULT 0;
UPDATE catalog SET last_event = (SELECT COALESCE(MAX(id), 0) FROM events);

-- Why the card is gone. It outlasts hiding and delisting, so that ending those revives nothing.
ALTER TABLE listings ADD COLUMN retired_reason TEXT;
UPDATE listings SET retired_reason = state_reason WHERE state = 'retired';
UPDATE listings SET retired_reason = 'Its card is no longer served.'
WHERE state IN ('hidden', 'delisted') AND id IN (
    SELECT listing_id FROM watches WHERE status LIKE '%"A retired listing is not probed."%'
);
-- Cards that count against their site's budget of bytes.
CREATE INDEX listings_with_large_cards ON listings (site) WHERE LENGTH(body) > 32768;

-- When `due_at` was set. A time in the future shows that the clock was wrong then.
ALTER TABLE watches ADD COLUMN scheduled_at BIGINT;
-- When a fetch that has been put off was due.
ALTER TABLE watches ADD COLUMN postponed_from BIGINT;
CREATE INDEX watches_postponed ON watches (postponed_from) WHERE postponed_from IS NOT NULL;

ALTER TABLE complaints RENAME TO abuse_reports;
ALTER TABLE leads RENAME TO discovered_urls;
-- The site whose manifest named the URL; null when the operator chose the source.
ALTER TABLE discovered_urls ADD COLUMN found_on TEXT;
CREATE INDEX discovered_urls_by_site ON discovered_urls (found_on) WHERE found_on IS NOT NULL;
