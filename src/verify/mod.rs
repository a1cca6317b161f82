//! Bytes and keys to a verdict, and signing. No I/O.
