//! Text indexes, vectors and ranking.
