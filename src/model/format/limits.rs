//! Limits on the number of values in JSON and on their nesting.
//!
//! A parser spends up to some hundred bytes on a value that takes two bytes of text, so a limit on
//! bytes alone does not bound its memory.

use serde::Deserialize;

use crate::model::text::without_bom;

/// The most that one JSON document may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JsonLimits {
    /// Every array, object, string, number, boolean and `null` counts. Member names do not.
    pub values: usize,
    /// The deepest nesting of arrays and objects.
    pub depth: usize,
}

/// The limit that a document is past.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JsonExcess {
    #[error("it holds more JSON values than the limit of {0}")]
    Values(usize),
    #[error("arrays and objects are nested deeper than the limit of {0}")]
    Depth(usize),
}

/// Why [`from_slice_within`] read nothing.
#[derive(Debug, thiserror::Error)]
pub enum JsonError {
    #[error(transparent)]
    Excess(#[from] JsonExcess),
    #[error(transparent)]
    Malformed(#[from] serde_json::Error),
}

impl JsonLimits {
    /// The limits of a card. The largest seen in the wild has 6,200 values, and the deepest 12 levels.
    pub const CARD: Self = Self { values: 100_000, depth: 64 };
    /// The limits of a request's body, a key set, a DID document and one answer of an agent.
    pub const MESSAGE: Self = Self { values: 20_000, ..Self::CARD };
    /// The limits of a manifest or a page of a source, which may list thousands of agents.
    pub const DIRECTORY: Self = Self { values: 400_000, ..Self::CARD };

    /// Counts the values of a document without allocating, and stops at the first limit passed.
    /// Whether the text is JSON at all is for the parser to say.
    pub fn check(self, json: &[u8]) -> Result<usize, JsonExcess> {
        let (mut values, mut depth, mut has_just_opened) = (1, 0_usize, false);
        let mut bytes = json.iter();
        while let Some(&byte) = bytes.next() {
            if byte.is_ascii_whitespace() {
                continue;
            }
            let is_closing = matches!(byte, b']' | b'}');
            values += usize::from(byte == b',' || has_just_opened && !is_closing);
            has_just_opened = matches!(byte, b'[' | b'{');
            depth = (depth + usize::from(has_just_opened)).saturating_sub(is_closing.into());
            if values > self.values {
                return Err(JsonExcess::Values(self.values));
            }
            if depth > self.depth {
                return Err(JsonExcess::Depth(self.depth));
            }
            if byte == b'"' {
                while bytes.find(|&&byte| byte == b'"' || byte == b'\\') == Some(&b'\\') {
                    bytes.next();
                }
            }
        }
        Ok(values)
    }
}

/// Parses a stranger's JSON with `serde_json`, after an optional byte order mark, if it is within
/// the limits.
pub fn from_slice_within<'a, T: Deserialize<'a>>(
    bytes: &'a [u8],
    limits: JsonLimits,
) -> Result<T, JsonError> {
    limits.check(bytes)?;
    Ok(serde_json::from_slice(without_bom(bytes))?)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::Value;

    use super::*;

    fn any_json() -> impl Strategy<Value = Value> {
        let text = r#"[\[\]{}",:\\ a]{0,6}"#;
        let leaf =
            prop_oneof![Just(Value::Null), any::<i8>().prop_map_into(), text.prop_map_into()];
        leaf.prop_recursive(5, 40, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map_into(),
                prop::collection::vec((text, inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    fn measure(value: &Value) -> JsonLimits {
        let inner: Vec<_> = match value {
            Value::Array(elements) => elements.iter().map(measure).collect(),
            Value::Object(members) => members.values().map(measure).collect(),
            _ => return JsonLimits { values: 1, depth: 0 },
        };
        JsonLimits {
            values: 1 + inner.iter().map(|one| one.values).sum::<usize>(),
            depth: 1 + inner.iter().map(|one| one.depth).max().unwrap_or(0),
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(13), ..ProptestConfig::default() })]

        #[test]
        fn a_document_fits_its_own_measure_and_nothing_less(value in any_json()) {
            let (exact, text) = (measure(&value), format!("{value:#}"));
            prop_assert_eq!(exact.check(text.as_bytes()), Ok(exact.values));
            let fewer = JsonLimits { values: exact.values - 1, ..exact };
            prop_assert_eq!(fewer.check(text.as_bytes()), Err(JsonExcess::Values(fewer.values)));
            if let Some(depth) = exact.depth.checked_sub(1) {
                let shallower = JsonLimits { depth, ..exact };
                prop_assert_eq!(shallower.check(text.as_bytes()), Err(JsonExcess::Depth(depth)));
            }
        }
    }
}
