//! Keeping the answer to each form, so that any node can give it again and none acts twice.
//!
//! An answer may hold a secret. It is encrypted with a key that the registry does not store.

use std::io::{Read, Write};
use std::time::{Duration, Instant};

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use sha2::{Digest, Sha256};

use super::{Error, Result};
use crate::model::{Clock, Principal};
use crate::store::Store;

/// After this long, a form whose node has died can be sent again.
const LONGEST_HANDLING: Duration = Duration::from_secs(300);
/// How long a second copy of a form waits for the answer to the first.
const LONGEST_WAIT: Duration = Duration::from_secs(90);
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// The largest answer that is kept, before and after compression.
const MAX_ANSWER_BYTES: usize = 1 << 20;
const MAX_STORED_BYTES: usize = 128 << 10;

/// The name of one sending of a form, and the key to its answer.
#[derive(Clone)]
pub struct FormKey {
    /// A hash in hex, which may appear in addresses.
    pub id: String,
    /// Known to the sender alone.
    pub secret: String,
}

/// Lets each form be handled once, and keeps its answer for its sender.
pub struct FormAnswers {
    pub(super) store: Store,
    pub(super) clock: Clock,
}

impl FormAnswers {
    /// Returns whether the caller is the one to handle this form, on whichever node its copies arrive.
    pub async fn begin(&self, principal: &Principal, key: &FormKey) -> Result<bool> {
        let now = self.clock.now();
        Ok(self.store.begin_form(&key.id, &principal.party(), now, now + LONGEST_HANDLING).await?)
    }

    /// Ends a form that was begun, and returns whether an answer was kept, which a large one is not.
    /// A form that did nothing may be begun again.
    pub async fn finish(
        &self,
        key: &FormKey,
        answer: Option<&[u8]>,
        did_nothing: bool,
        lifetime: Duration,
    ) -> Result<bool> {
        let answer = answer.filter(|it| it.len() <= MAX_ANSWER_BYTES);
        let sealed = answer.map(|it| key.seal(it)).transpose()?;
        let sealed = sealed.filter(|it| it.len() <= MAX_STORED_BYTES).unwrap_or_default();
        self.store.finish_form(&key.id, &sealed, did_nothing, self.clock.now() + lifetime).await?;
        Ok(!sealed.is_empty())
    }

    /// Returns a form's answer, and waits for it while the form is being handled. There is none if
    /// it has expired, or the secret is another's.
    pub async fn get(&self, key: &FormKey) -> Result<Option<Vec<u8>>> {
        let started = Instant::now();
        while started.elapsed() < LONGEST_WAIT {
            match self.store.form_answer(&key.id, self.clock.now()).await? {
                Some(None) => tokio::time::sleep(POLL_INTERVAL).await,
                sealed => return Ok(sealed.flatten().and_then(|sealed| key.open(sealed))),
            }
        }
        Err(Error::Unavailable("This form is still being handled. Reload in a minute.".to_owned()))
    }
}

impl FormKey {
    /// The number of hex digits in an id.
    pub const ID_LENGTH: usize = 32;

    /// Returns whether a text has the form of an id.
    pub fn is_id(text: &str) -> bool {
        text.len() == Self::ID_LENGTH && text.bytes().all(|byte| byte.is_ascii_hexdigit())
    }

    fn cipher(&self) -> RandomizedNonceKey {
        let key = Sha256::digest(format!("form answer {} {}", self.id, self.secret));
        RandomizedNonceKey::new(&AES_256_GCM, &key).expect("SHA-256 is as long as an AES-256 key")
    }

    /// Compresses and encrypts an answer. The nonce comes last.
    fn seal(&self, answer: &[u8]) -> anyhow::Result<Vec<u8>> {
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(answer)?;
        let mut sealed = encoder.finish()?;
        let nonce = self.cipher().seal_in_place_append_tag(Aad::empty(), &mut sealed)?;
        sealed.extend(nonce.as_ref());
        Ok(sealed)
    }

    fn open(&self, mut sealed: Vec<u8>) -> Option<Vec<u8>> {
        let (encrypted, nonce) = sealed.split_last_chunk_mut::<NONCE_LEN>()?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        let compressed = self.cipher().open_in_place(nonce, Aad::empty(), encrypted).ok()?;
        let mut answer = Vec::new();
        DeflateDecoder::new(&*compressed).read_to_end(&mut answer).ok()?;
        Some(answer)
    }
}

#[cfg(test)]
mod tests {
    use super::FormKey;

    #[test]
    fn only_its_own_key_opens_an_answer() {
        let key = |id: &str, secret: &str| FormKey { id: id.to_owned(), secret: secret.to_owned() };
        let sealed = key("a", "mine").seal(b"adx_key_1").unwrap();
        assert_eq!(key("a", "mine").open(sealed.clone()).unwrap(), b"adx_key_1");
        assert_eq!(key("a", "yours").open(sealed.clone()), None);
        assert_eq!(key("b", "mine").open(sealed), None);
        assert_eq!(key("a", "mine").open(Vec::new()), None);
    }
}
