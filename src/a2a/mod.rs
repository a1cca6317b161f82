//! The A2A wire protocol: probes, messages and streams.
