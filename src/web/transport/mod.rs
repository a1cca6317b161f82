//! Client connections: how many stay open, what is read from each, and how long a write may wait.
//!
//! actix-web's own server has no deadline for writes, no limit for one address, and decodes
//! thousands of pipelined requests ahead. So the node accepts sockets itself, and gives actix a
//! stream that serves one request at a time.

mod connection;
mod listener;
mod open_connections;
mod stream;

pub use connection::{BodyLength, Connection, follow_request};
pub use listener::listen;
