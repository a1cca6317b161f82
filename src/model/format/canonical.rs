//! The canonical forms of JSON over which signatures are made.

use super::Json;

/// A canonical form of JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// RFC 8785.
    Jcs,
    /// Python's `json.dumps` with sorted keys and no spaces.
    Python,
    /// The same, of data that went through protobuf, where every number is a float.
    PythonFloats,
}

/// Writes a value in a canonical form.
pub fn canonical_bytes(value: &Json, style: Style) -> Vec<u8> {
    let mut out = String::with_capacity(4096);
    write_value(value, style, &mut out);
    out.into_bytes()
}

fn write_value(value: &Json, style: Style, out: &mut String) {
    match value {
        Json::Null => out.push_str("null"),
        Json::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
        Json::Number(literal) => write_number(literal, style, out),
        Json::String(text) => write_string(text, style, out),
        Json::Array(elements) => {
            out.push('[');
            for (index, element) in elements.iter().enumerate() {
                out.push_str(if index == 0 { "" } else { "," });
                write_value(element, style, out);
            }
            out.push(']');
        }
        Json::Object(members) => {
            let mut sorted: Vec<_> = members.iter().collect();
            sorted.sort_unstable_by(|(left, _), (right, _)| match style {
                Style::Jcs => left.bytes().map(utf16_rank).cmp(right.bytes().map(utf16_rank)),
                Style::Python | Style::PythonFloats => left.cmp(right),
            });
            out.push('{');
            for (index, (name, value)) in sorted.into_iter().enumerate() {
                out.push_str(if index == 0 { "" } else { "," });
                write_string(name, style, out);
                out.push(':');
                write_value(value, style, out);
            }
            out.push('}');
        }
    }
}

/// Returns a number by which a byte of UTF-8 sorts as its text does in UTF-16. There U+E000 to U+FFFF,
/// which these two bytes begin, come last.
fn utf16_rank(byte: u8) -> u8 {
    if matches!(byte, 0xee | 0xef) { byte + 0x10 } else { byte }
}

fn write_string(mut text: &str, style: Style, out: &mut String) {
    let is_escaped =
        |byte| byte < b' ' || byte == b'"' || byte == b'\\' || (byte > b'~' && style != Style::Jcs);
    out.push('"');
    while let Some(at) = text.bytes().position(is_escaped) {
        out.push_str(&text[..at]);
        let mut rest = text[at..].chars();
        match rest.next().unwrap_or_default() {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\u{8}' => out.push_str("\\b"),
            '\u{c}' => out.push_str("\\f"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            other => {
                for unit in other.encode_utf16(&mut [0; 2]) {
                    let digit = |shift: u16| char::from_digit((*unit >> shift & 15).into(), 16);
                    out.push_str("\\u");
                    out.extend([12, 8, 4, 0].into_iter().filter_map(digit));
                }
            }
        }
        text = rest.as_str();
    }
    out.push_str(text);
    out.push('"');
}

fn write_number(literal: &str, style: Style, out: &mut String) {
    /// Any integer of up to this many digits is exact as a double.
    const EXACT_DIGITS: usize = 15;
    let is_integer = !literal.contains(['.', 'e', 'E']);
    let verbatim = match style {
        Style::Jcs => is_integer && literal.len() <= EXACT_DIGITS,
        Style::Python => is_integer,
        Style::PythonFloats => false,
    };
    if verbatim {
        return out.push_str(if literal == "-0" { "0" } else { literal });
    }
    let number: f64 = literal.parse().expect("the parser checked the literal");
    // Rust's own formatting breaks ties between equally short digits unlike both languages.
    let mut buffer = ryu_js::Buffer::new();
    let shortest = buffer.format_finite(number.abs());
    if number.is_sign_negative() && (number != 0.0 || style != Style::Jcs) {
        out.push('-');
    }
    match style {
        Style::Jcs => out.push_str(shortest),
        Style::Python | Style::PythonFloats => out.push_str(&python_float(shortest)),
    }
}

/// Respells JavaScript's form of a non-negative number as Python's `repr` does.
fn python_float(javascript: &str) -> String {
    let (mantissa, exponent) = javascript.split_once('e').unwrap_or((javascript, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let padded = format!("{whole}{fraction}");
    let digits = padded.trim_matches('0');
    let leading_zeros = padded.find(|digit| digit != '0').unwrap_or(0);
    let exponent =
        exponent.parse::<i32>().unwrap_or(0) + whole.len() as i32 - 1 - leading_zeros as i32;
    if (-4..16).contains(&exponent) {
        return format!("{whole}.{}", if fraction.is_empty() { "0" } else { fraction });
    }
    let (first, rest) = digits.split_at(1);
    format!("{first}{}{rest}e{exponent:+03}", if rest.is_empty() { "" } else { "." })
}
