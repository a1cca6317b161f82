//! Every request to an address that a stranger chose.
