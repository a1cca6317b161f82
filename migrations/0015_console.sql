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
