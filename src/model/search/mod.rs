//! Queries, filters and results.
