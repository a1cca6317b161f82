//! The ids of listings.

use crate::model::{random_token, reads_as_instruction};

const SLUG_CHARACTERS: usize = 40;

/// Makes an id that starts with a readable form of the agent's name.
pub(super) fn new_id(name: &str) -> String {
    let readable = if reads_as_instruction(name) { "" } else { name };
    format!("{}-{}", slug(readable), random_token(8))
}

fn slug(name: &str) -> String {
    let start: String = name.chars().take(SLUG_CHARACTERS * 2).collect();
    let ascii = deunicode::deunicode_with_tofu(&start, " ").to_ascii_lowercase();
    let words: Vec<&str> =
        ascii.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut slug = if words.is_empty() { "agent".to_owned() } else { words.join("-") };
    slug.truncate(SLUG_CHARACTERS);
    slug.trim_end_matches('-').to_owned()
}

#[cfg(test)]
mod tests {
    use super::slug;

    #[test]
    fn any_name_gives_a_readable_slug() {
        assert_eq!(slug("Café & Co. <Agent>"), "cafe-co-agent");
        assert_eq!(slug("天气助手"), "tian-qi-zhu-shou");
        assert_eq!(slug("???"), "agent");
        assert_eq!(slug(&"long ".repeat(99)).len(), 39);
    }
}
