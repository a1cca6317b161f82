//! No caller or publisher can make a node read or hold more than its limits.

mod admin_token;
mod connections;
mod documents;
mod routes;
mod wire;
