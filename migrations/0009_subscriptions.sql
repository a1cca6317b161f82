-- JSON: what its manager says about its end, and the present id of each renamed skill by its old one.
ALTER TABLE listings ADD COLUMN deprecation TEXT;
ALTER TABLE listings ADD COLUMN renamed_skills TEXT;

CREATE TABLE subscriptions (
    id TEXT PRIMARY KEY,
    -- Whose it is: the operator's, a key's, or that of the owner with a proof.
    holder TEXT NOT NULL,
    -- Whose quota it counts against. The owners of one site share one.
    party TEXT NOT NULL,
    -- The credentials that made it, which decide what it may see.
    by_operator BIGINT NOT NULL,
    key_id TEXT REFERENCES api_keys (id) ON DELETE CASCADE,
    owner_proof TEXT,
    owner_origin TEXT,
    url TEXT NOT NULL,
    -- Its deliveries may go to an allowed internal network.
    internal BIGINT NOT NULL,
    format TEXT NOT NULL,
    -- JSON: the agents and types that it follows.
    filter TEXT NOT NULL,
    secret TEXT NOT NULL,
    previous_secret TEXT,
    previous_secret_ends_at BIGINT,
    created_at BIGINT NOT NULL,
    -- The last event that it is done with. It has no meaning while the subscription is idle.
    done_event BIGINT NOT NULL,
    -- When a node should next deliver; null while it is idle or paused. A lease pushes it ahead.
    due_at BIGINT,
    paused_reason TEXT,
    -- The last event that it gets, once a new claim has ended its owner token.
    final_event BIGINT,
    failures BIGINT NOT NULL,
    -- JSON: its latest attempts.
    attempts TEXT NOT NULL
);
CREATE INDEX subscriptions_due ON subscriptions (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX subscriptions_by_holder ON subscriptions (holder);
CREATE INDEX subscriptions_by_party ON subscriptions (party);

-- Each subscription's filter, as the pairs that a new event is looked up by.
CREATE TABLE subscription_topics (
    -- A listing's id, an origin, or `*`.
    topic TEXT NOT NULL,
    type TEXT NOT NULL,
    subscription_id TEXT NOT NULL REFERENCES subscriptions (id) ON DELETE CASCADE,
    -- 0 for a `*` whose subscription is not idle, so that a write need not look at it.
    wakes BIGINT NOT NULL DEFAULT 1,
    PRIMARY KEY (subscription_id, topic, type)
);
CREATE INDEX subscription_topics_by_topic ON subscription_topics (topic, type, wakes, subscription_id);
