//! Names as a reader sees them, so that two which look alike are equal.

use deunicode::deunicode_char;
use unicode_normalization::UnicodeNormalization;
use unicode_security::confusable_detection::skeleton;

use crate::model::cut;

/// Nobody tells two names apart by what comes after so much text.
const COMPARED_BYTES: usize = 400;

/// Returns a name without case, spacing, punctuation and accents, and with each letter in the one
/// form that Unicode's table of confusable characters gives it.
pub fn appearance(name: &str) -> String {
    // "C++" and "C#" are names, and the table knows neither trade marks nor small capitals.
    let name =
        cut(name, COMPARED_BYTES).replace("++", "pp").replace('#', "sharp").replace(['™', '℠'], "");
    let full_size = |letter| match letter {
        '\u{250}'..='\u{2af}' | '\u{1d00}'..='\u{1d22}' => {
            deunicode_char(letter).and_then(|it| it.chars().next())
        }
        _ => None,
    };
    let plain: String = name.nfkc().map(|letter| full_size(letter).unwrap_or(letter)).collect();
    // The table maps by shape, so capitals go through it before and after they become small letters.
    let lowered = skeleton(&plain).collect::<String>().to_lowercase().replace('i', "l");
    skeleton(&lowered).filter(|character| character.is_alphanumeric()).collect()
}

#[cfg(test)]
mod tests {
    use super::appearance;

    #[test]
    fn names_that_look_alike_are_equal_and_others_are_not() {
        let alike = [
            "paypal",
            "Pay Pal",
            "PAYPAL",
            "PayPaI",
            "PayPa1",
            "РауРаl",
            "Ｐａｙ\u{200b}Pál",
            "pay-pal!",
            "PayPal™",
            "ᴘᴀʏᴘᴀʟ",
        ];
        alike.iter().for_each(|name| assert_eq!(appearance(name), appearance("PayPal"), "{name}"));
        assert_eq!(appearance("Modern Invoice"), appearance("rnodern lnv0ice"));
        for name in ["PayPals", "PlayPal", "天气"] {
            assert_ne!(appearance(name), appearance("PayPal"));
        }
        assert_ne!(appearance("天气"), appearance("翻译"));
        assert_ne!(appearance("C++ Tutor"), appearance("C# Tutor"));
    }
}
