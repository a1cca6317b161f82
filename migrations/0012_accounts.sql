-- What an identity provider last said about each person who signed in, and about each holder of a
-- JWT who subscribed. A person's rows in `sessions` have this id as their `credential_hash`.
CREATE TABLE accounts (
    id TEXT PRIMARY KEY,
    issuer TEXT NOT NULL,
    name TEXT NOT NULL,
    -- JSON: the values of the claims that grants ask for.
    claims TEXT NOT NULL,
    issued_at BIGINT NOT NULL,
    lapses_at BIGINT NOT NULL
);

ALTER TABLE subscriptions ADD COLUMN account_id TEXT;
-- JSON: the account's rights when it subscribed, which its deliveries never exceed.
ALTER TABLE subscriptions ADD COLUMN account_rights TEXT;
