//! Content codings (RFC 9110, 8.4). The fetcher asks for gzip alone, but some hosts send others.

use std::io::{self, Read};

use brotli_decompressor::BrotliDecoderParameter::BROTLI_DECODER_PARAM_LARGE_WINDOW;
use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use hyper::header::HeaderValue;
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

use super::error::FetchError;

/// Each coding on top of another costs its own pass.
const MAX_CODINGS: usize = 3;
/// The largest window that a zstd body may ask for (RFC 9659).
const MAX_ZSTD_WINDOW: u64 = 8 << 20;

/// One content coding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub(super) enum Coding {
    #[strum(to_string = "gzip", serialize = "x-gzip")]
    Gzip,
    Deflate,
    Br,
    Zstd,
    /// It is obsolete, and is only named in the refusal.
    #[strum(to_string = "compress", serialize = "x-compress")]
    Compress,
}

impl Coding {
    /// Returns the codings in the order in which they were applied. As in browsers, any other word,
    /// such as `identity` or a mistaken `utf-8`, is none.
    pub fn listed_in<'a>(headers: impl IntoIterator<Item = &'a HeaderValue>) -> Vec<Self> {
        let words = headers.into_iter().flat_map(|it| it.to_str().unwrap_or_default().split(','));
        words.filter_map(|word| word.trim().parse().ok()).collect()
    }

    fn reader<'a>(self, encoded: &'a [u8]) -> io::Result<Box<dyn Read + 'a>> {
        Ok(match (self, encoded) {
            (Self::Gzip, _) => Box::new(MultiGzDecoder::new(encoded)),
            (Self::Deflate, &[method, flags, ..])
                if method & 0x0f == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31) =>
            {
                Box::new(ZlibDecoder::new(encoded))
            }
            // Some servers leave the zlib wrapper out.
            (Self::Deflate, _) => Box::new(DeflateDecoder::new(encoded)),
            (Self::Br, _) => {
                let mut reader = brotli_decompressor::Decompressor::new(encoded, 4096);
                // RFC 7932 allows a window of 16 MiB, and the library's extension one of 1 GiB.
                reader.set_parameter(BROTLI_DECODER_PARAM_LARGE_WINDOW, 0);
                Box::new(reader)
            }
            (Self::Zstd, _) => {
                let mut frame = FrameDecoder::new();
                frame.set_max_window_size(MAX_ZSTD_WINDOW);
                Box::new(
                    StreamingDecoder::new_with_decoder(encoded, frame).map_err(io::Error::other)?,
                )
            }
            (Self::Compress, _) => return Err(io::ErrorKind::Unsupported.into()),
        })
    }
}

/// Undoes the codings of a whole body. It stops one byte past `max_bytes`.
pub(super) fn decode(
    mut body: Vec<u8>,
    codings: &[Coding],
    max_bytes: usize,
) -> Result<Vec<u8>, FetchError> {
    if codings.len() > MAX_CODINGS {
        return Err(FetchError::Coding("more than three at once"));
    }
    for (inner, &coding) in codings.iter().enumerate().rev() {
        let mut decoded = Vec::new();
        coding
            .reader(&body)
            .and_then(|reader| reader.take(max_bytes as u64 + 1).read_to_end(&mut decoded))
            .map_err(|_| FetchError::Coding(coding.into()))?;
        if inner > 0 && decoded.len() > max_bytes {
            return Err(FetchError::TooLarge(max_bytes));
        }
        body = decoded;
    }
    Ok(body)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brotli_may_not_ask_for_a_large_window() {
        assert_eq!(decode(vec![0x3b], &[Coding::Br], 10).unwrap(), b"");
        let empty_with_1_gib = vec![0x11, 0xde];
        assert!(decode(empty_with_1_gib, &[Coding::Br], 10).is_err());
    }
}
