-- What a listing's extended card adds for its team, as JSON.
ALTER TABLE listings ADD COLUMN extended_card TEXT;
