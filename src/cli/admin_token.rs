//! What makes an admin token unfit for use.

const MIN_LENGTH: usize = 16;
const MIN_DISTINCT_CHARACTERS: usize = 5;
/// Fewer digits than this are likely dates or phone numbers, and hold under 80 bits at best.
const MIN_DIGITS: usize = 24;

/// Refuses a token that could be guessed. The message never repeats the token.
pub fn check_admin_token(token: &str) -> Result<(), String> {
    let bytes = token.to_ascii_lowercase().into_bytes();
    let length = bytes.len();
    let distinct = (0..=u8::MAX).filter(|byte| bytes.contains(byte)).count();
    let repeats = (1..=length / 2).any(|period| bytes[period..] == bytes[..length - period]);
    let steps = bytes.windows(2).filter(|pair| pair[0].abs_diff(pair[1]) <= 1).count();
    let fault = if length < MIN_LENGTH {
        format!("it is shorter than {MIN_LENGTH} characters")
    } else if distinct < MIN_DISTINCT_CHARACTERS || repeats {
        "it repeats a few characters".to_owned()
    } else if 4 * steps >= 3 * length {
        "most of it is a run, such as 1234 or abcd".to_owned()
    } else if length < MIN_DIGITS && bytes.iter().all(u8::is_ascii_digit) {
        format!("it is a number of fewer than {MIN_DIGITS} digits")
    } else {
        return Ok(());
    };
    Err(format!("the admin token is too easy to guess: {fault}"))
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn guessable_tokens_are_refused() {
        for token in [
            "abc",
            "x9Kq2mVz7Lp4Tw8",
            "aaaaaaaaaaaaaaaaaaaaaaab",
            "passwordPassword",
            "adminadminadminadmin",
            "1234567890123456",
            "0123456789abcdef",
            "zyxwvutsrqponmlk",
            "2026010219840311",
        ] {
            assert!(check_admin_token(token).is_err(), "{token}");
        }
    }

    #[test]
    fn random_tokens_are_accepted() {
        let mut random = StdRng::seed_from_u64(12);
        for _ in 0..2000 {
            assert_eq!(check_admin_token(&hex::encode(random.random::<[u8; 16]>())), Ok(()));
        }
    }
}
