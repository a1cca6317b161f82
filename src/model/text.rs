//! Strangers' text: cutting it short, quoting it, and the characters in it that a reader does not see.

/// Returns at most so many bytes of a text.
pub fn cut(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// Returns at most so many characters of a text, and then an ellipsis if there were more.
pub fn shortened(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", text[..end].trim_end()),
        None => text.to_owned(),
    }
}

/// Returns the bytes without the byte order mark that some editors put before UTF-8.
pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// Returns whether the character makes text read in another order than it is stored.
pub fn changes_direction(character: char) -> bool {
    matches!(character,
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Returns whether the character is a control other than a tab or line break, a change of direction,
/// or of no width.
pub fn is_invisible(character: char) -> bool {
    (character.is_control() && !matches!(character, '\t' | '\n' | '\r'))
        || changes_direction(character)
        || matches!(character,
            '\u{ad}' | '\u{115f}' | '\u{1160}' | '\u{180e}' | '\u{200b}'..='\u{200d}'
            | '\u{2060}'..='\u{2065}' | '\u{206a}'..='\u{206f}' | '\u{3164}' | '\u{feff}'
            | '\u{ffa0}' | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e01ef}')
}

/// Returns whether a terminal obeys the character, or it makes text read otherwise than it is.
pub fn is_unseen(c: char) -> bool {
    c.is_control() || is_invisible(c) || matches!(c, '\u{2028}' | '\u{2029}')
}

/// Puts a stranger's name in quotation marks, without whatever could break out of them or seem to.
pub fn quoted(name: &str) -> String {
    let is_unfit = |c| is_unseen(c) || "`\"“”„‟″‶＂〝〞〟❝❞ʺ˝ˮ".contains(c);
    format!("“{}”", shortened(name, 80).replace(is_unfit, ""))
}

/// Returns a stranger's identifier for a sentence: bare if it is one plain word, and otherwise quoted.
pub fn as_word(text: &str) -> String {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_graphic() && !b"`\"".contains(&byte));
    if is_plain { text.to_owned() } else { quoted(text) }
}

/// Marks a stranger's text as code. Its own backticks would let it out, to read as the registry's.
pub fn as_code(text: &str) -> String {
    format!("`{}`", text.replace(is_unseen, "\u{fffd}").replace('`', "'"))
}
