-- The URL on another origin that leads to a listing's card by a temporary redirect, so that submitting
-- it again finds the listing wherever the redirect leads by then.
ALTER TABLE watches ADD COLUMN redirected_from TEXT;
CREATE INDEX watches_by_redirect ON watches (redirected_from) WHERE redirected_from IS NOT NULL;
