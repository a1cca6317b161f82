//! An answer's body, decompressed within limits on its size and on the work of reading it.

use std::io::Write;

use bytes::Bytes;
use flate2::write::MultiGzDecoder;
use http_body_util::BodyExt;
use hyper::HeaderMap;
use hyper::body::{Body, Incoming};

use super::body_share::BodyShare;
use super::coding::{self, Coding};
use super::error::FetchError;
use super::socket::{MIN_PIECE_COST, wire_limit};

/// The compressed bytes that are inflated at a time. They make at most a thousand times as many.
const GZIP_STEP_BYTES: usize = 256;

/// Reads one body.
pub(super) struct BodyReader {
    body: Incoming,
    gzip: Option<MultiGzDecoder<Vec<u8>>>,
    /// Any codings but gzip alone. Such a body is gathered, and decoded at its end.
    codings: Vec<Coding>,
    gathered: Vec<u8>,
    pub trailers: HeaderMap,
    /// Bytes that have come and are not decoded yet.
    pending: Bytes,
    max_bytes: usize,
    /// What the chunks so far have cost, in bytes.
    chunk_cost: usize,
    encoded_bytes: usize,
    decoded_bytes: usize,
    share: BodyShare,
}

impl BodyReader {
    /// Returns a reader that yields at most `max_bytes`.
    pub fn new(
        body: Incoming,
        mut codings: Vec<Coding>,
        max_bytes: usize,
        share: BodyShare,
    ) -> Self {
        let gzip = (codings == [Coding::Gzip]).then(|| MultiGzDecoder::new(Vec::new()));
        codings.retain(|_| gzip.is_none());
        Self {
            body,
            gzip,
            codings,
            gathered: Vec::new(),
            trailers: HeaderMap::new(),
            pending: Bytes::new(),
            max_bytes,
            chunk_cost: 0,
            encoded_bytes: 0,
            decoded_bytes: 0,
            share,
        }
    }

    /// Returns the size that the answer announces, or 0, unless that is past the limit.
    pub fn announced_bytes(&self) -> Result<usize, FetchError> {
        let is_encoded = self.gzip.is_some() || !self.codings.is_empty();
        let announced = if is_encoded { 0 } else { self.body.size_hint().lower() };
        let within = usize::try_from(announced).ok().filter(|&bytes| bytes <= self.max_bytes);
        within.ok_or(FetchError::TooLarge(self.max_bytes))
    }

    /// Returns the next part of the body, or `None` at its end.
    pub async fn next(&mut self) -> Result<Option<Bytes>, FetchError> {
        loop {
            if self.decoded_bytes > self.max_bytes {
                return Err(FetchError::TooLarge(self.max_bytes));
            }
            while self.pending.is_empty() {
                let Some(frame) = self.body.frame().await else { return self.finish() };
                match frame?.into_data() {
                    Ok(data) => self.pending = data,
                    Err(frame) => self.trailers = frame.into_trailers().unwrap_or_default(),
                }
                self.chunk_cost += self.pending.len().max(MIN_PIECE_COST);
                if self.chunk_cost > wire_limit(self.max_bytes) {
                    return Err(FetchError::ExcessFraming);
                }
            }
            let decoded = self.decode()?;
            let decoded = self.count(decoded);
            self.share.cover(self.decoded_bytes + self.gathered.len(), self.max_bytes)?;
            // Empty gzip members and blocks decode to nothing.
            if self.encoded_bytes > wire_limit(self.decoded_bytes) {
                return Err(FetchError::ExcessFraming);
            }
            if !decoded.is_empty() {
                return Ok(Some(decoded));
            }
        }
    }

    /// Counts decoded bytes, and returns those within the limit. The next read fails if some were not.
    fn count(&mut self, decoded: Bytes) -> Bytes {
        let room = self.max_bytes.saturating_sub(self.decoded_bytes);
        self.decoded_bytes += decoded.len();
        decoded.slice(..decoded.len().min(room))
    }

    fn decode(&mut self) -> Result<Bytes, FetchError> {
        if !self.codings.is_empty() {
            self.gathered.extend(std::mem::take(&mut self.pending));
            return match self.gathered.len() > self.max_bytes {
                true => Err(FetchError::TooLarge(self.max_bytes)),
                false => Ok(Bytes::new()),
            };
        }
        let Some(gzip) = &mut self.gzip else { return Ok(std::mem::take(&mut self.pending)) };
        let step = self.pending.split_to(self.pending.len().min(GZIP_STEP_BYTES));
        self.encoded_bytes += step.len();
        gzip.write_all(&step).and_then(|()| gzip.flush()).map_err(|_| FetchError::Garbled)?;
        Ok(std::mem::take(gzip.get_mut()).into())
    }

    /// Decodes what was gathered, or checks that gzip data was whole. Each step of that was flushed,
    /// so no output is left.
    fn finish(&mut self) -> Result<Option<Bytes>, FetchError> {
        if !self.gathered.is_empty() {
            let encoded = std::mem::take(&mut self.gathered);
            let decoded = coding::decode(encoded, &self.codings, self.max_bytes)?;
            return Ok(Some(self.count(decoded.into())));
        }
        match self.gzip.take().filter(|_| self.encoded_bytes > 0).map(MultiGzDecoder::finish) {
            Some(Err(_)) => Err(FetchError::Garbled),
            _ => Ok(None),
        }
    }
}
