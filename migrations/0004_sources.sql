CREATE TABLE sources (
    id TEXT PRIMARY KEY,
    url TEXT NOT NULL UNIQUE,
    due_at BIGINT NOT NULL,
    -- Where a change feed was left.
    cursor TEXT,
    crawled_at BIGINT,
    outcome TEXT
);

-- Discovered URLs. A tried one stays for a while, so that finding it again costs its host nothing.
CREATE TABLE leads (
    url TEXT NOT NULL,
    kind TEXT NOT NULL,
    internal BIGINT NOT NULL,
    scope TEXT,
    due_at BIGINT,
    found_at BIGINT NOT NULL,
    PRIMARY KEY (url, kind)
);
CREATE INDEX leads_by_due_time ON leads (due_at);
