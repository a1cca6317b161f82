//! An answer's body, decompressed within limits on its size and on the work of reading it.

use std::io::Write;

use bytes::Bytes;
use flate2::write::MultiGzDecoder;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};

use super::error::FetchError;
use super::socket::{MIN_PIECE_COST, wire_limit};

/// The compressed bytes that are inflated at a time. They make at most a thousand times as many.
const GZIP_STEP_BYTES: usize = 256;

/// Reads one body.
pub(super) struct BodyReader {
    body: Incoming,
    gzip: Option<MultiGzDecoder<Vec<u8>>>,
    /// Bytes that have come and are not decoded yet.
    pending: Bytes,
    max_bytes: usize,
    /// What the chunks so far have cost, in bytes.
    chunk_cost: usize,
    encoded_bytes: usize,
    decoded_bytes: usize,
}

impl BodyReader {
    /// Returns a reader that yields at most `max_bytes`.
    pub fn new(body: Incoming, is_gzip: bool, max_bytes: usize) -> Self {
        let gzip = is_gzip.then(|| MultiGzDecoder::new(Vec::new()));
        Self {
            body,
            gzip,
            pending: Bytes::new(),
            max_bytes,
            chunk_cost: 0,
            encoded_bytes: 0,
            decoded_bytes: 0,
        }
    }

    /// Returns the size that the answer announces, or 0, unless that is past the limit.
    pub fn announced_bytes(&self) -> Result<usize, FetchError> {
        let announced = if self.gzip.is_some() { 0 } else { self.body.size_hint().lower() };
        let within = usize::try_from(announced).ok().filter(|&bytes| bytes <= self.max_bytes);
        within.ok_or(FetchError::TooLarge(self.max_bytes))
    }

    /// Returns the next part of the body, or `None` at its end.
    pub async fn next(&mut self) -> Result<Option<Bytes>, FetchError> {
        loop {
            while self.pending.is_empty() {
                let Some(frame) = self.body.frame().await else { return self.finish() };
                self.pending = frame?.into_data().unwrap_or_default();
                self.chunk_cost += self.pending.len().max(MIN_PIECE_COST);
                if self.chunk_cost > wire_limit(self.max_bytes) {
                    return Err(FetchError::ExcessFraming);
                }
            }
            let decoded = self.decode()?;
            self.decoded_bytes += decoded.len();
            if self.decoded_bytes > self.max_bytes {
                return Err(FetchError::TooLarge(self.max_bytes));
            }
            // Empty gzip members and blocks decode to nothing.
            if self.encoded_bytes > wire_limit(self.decoded_bytes) {
                return Err(FetchError::ExcessFraming);
            }
            if !decoded.is_empty() {
                return Ok(Some(decoded));
            }
        }
    }

    fn decode(&mut self) -> Result<Bytes, FetchError> {
        let Some(gzip) = &mut self.gzip else { return Ok(std::mem::take(&mut self.pending)) };
        let step = self.pending.split_to(self.pending.len().min(GZIP_STEP_BYTES));
        self.encoded_bytes += step.len();
        gzip.write_all(&step).and_then(|()| gzip.flush()).map_err(|_| FetchError::Garbled)?;
        Ok(std::mem::take(gzip.get_mut()).into())
    }

    /// Checks that compressed data was whole. Every step was flushed, so no output is left.
    fn finish(&mut self) -> Result<Option<Bytes>, FetchError> {
        match self.gzip.take().filter(|_| self.encoded_bytes > 0).map(MultiGzDecoder::finish) {
            Some(Err(_)) => Err(FetchError::Garbled),
            _ => Ok(None),
        }
    }
}
