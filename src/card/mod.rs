//! Bytes to a normalised card and findings. No I/O.
