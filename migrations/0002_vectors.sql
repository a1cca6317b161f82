-- A cache: each listing's embeddings, every one beside the hash of the text that it was made from.
CREATE TABLE vectors (
    listing_id TEXT PRIMARY KEY,
    vectors BYTEA NOT NULL
);
