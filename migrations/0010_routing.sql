-- The reranker's vectors, and a hash of the models and texts that they were made from.
ALTER TABLE vectors ADD COLUMN reranker_stamp BIGINT;
ALTER TABLE vectors ADD COLUMN reranker_vectors BYTEA;

-- The sample requests that a manifest gives for a card on its own origin, as a JSON list.
ALTER TABLE listings ADD COLUMN representative_queries TEXT;
ALTER TABLE discovered_urls ADD COLUMN representative_queries TEXT;
