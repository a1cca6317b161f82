use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use super::*;

fn canonical(text: &str, style: Style) -> String {
    let document = Document::parse(text.as_bytes()).unwrap();
    String::from_utf8(canonical_bytes(&document.root, style)).unwrap()
}

fn flaw(text: &str) -> (FlawKind, String) {
    let flaw = Document::parse(text.as_bytes()).unwrap().flaw.unwrap();
    (flaw.kind, flaw.pointer)
}

#[test]
fn the_way_a_card_is_saved_does_not_change_its_digest() {
    let clean = digest(br#"{"a":1,"b":["x"]}"#);
    assert_eq!(digest("\u{feff}{\r\n \"b\": [\"\\u0078\"],\r\n \"a\": 1.0}\r\n".as_bytes()), clean);
    assert_ne!(digest(br#"{"a":2,"b":["x"]}"#), clean);
    assert_ne!(digest(br#"{"a":2,"a":1,"b":["x"]}"#), clean);
}

#[test]
fn what_parsers_read_differently_is_a_flaw() {
    assert_eq!(flaw(r#"{"a":[{"u":1,"\u0075":2}]}"#), (FlawKind::DuplicateName, "/a/0/u".into()));
    assert_eq!(flaw(r#"{"a/b":"\ud83d\u0041"}"#), (FlawKind::LoneSurrogate, "/a~1b".into()));
    assert_eq!(flaw("[1e999]"), (FlawKind::InfiniteNumber, "/0".into()));
    let many: String = (0..100).map(|n| format!(r#""m{n}":0,"#)).collect();
    assert_eq!(flaw(&format!(r#"{{{many}"m7":1}}"#)), (FlawKind::DuplicateName, "/m7".into()));
}

#[test]
fn a_syntax_error_names_its_place_and_cause() {
    let error = |text: &str| Document::parse(text.as_bytes()).unwrap_err().to_string();
    assert_eq!(
        error("{\n\"a\": 1,\n}"),
        "JSON allows no comma before the bracket at line 3, column 1"
    );
    assert!(error("{ // note\n}").contains("no comments"));
    assert!(error(r#"{"a": "#).contains("ends too early"));
    assert!(error(&"[".repeat(100_000)).contains("limit of 64"));
    assert!(Document::parse(("[".repeat(64) + &"]".repeat(64)).as_bytes()).is_ok());
}

#[test]
fn python_and_jcs_differ_in_order_escapes_and_numbers() {
    let text =
        r#"{"Ａ":"Café\u007f","😀":[3,3.0,-0.0,1e-5,0.0001,1e16,1.5e300,18446744073709551617]}"#;
    assert_eq!(
        canonical(text, Style::Jcs),
        "{\"😀\":[3,3,0,0.00001,0.0001,10000000000000000,1.5e+300,18446744073709552000],\"Ａ\":\"Café\u{7f}\"}"
    );
    assert_eq!(
        canonical(text, Style::Python),
        r#"{"\uff21":"Caf\u00e9\u007f","\ud83d\ude00":[3,3.0,-0.0,1e-05,0.0001,1e+16,1.5e+300,18446744073709551617]}"#
    );
    assert_eq!(
        canonical("[86,0,1125899906842624.25]", Style::PythonFloats),
        "[86.0,0.0,1125899906842624.2]"
    );
}

#[test]
fn names_are_ordered_as_in_utf_16() {
    let names = ["z", "\u{d7ff}", "\u{1f600}", "\u{10ffff}", "\u{e000}", "\u{fb33}"];
    let object = |names: &[&str]| Value::from_iter(names.iter().map(|&name| (name, 1))).to_string();
    let mut by_code_point = names;
    by_code_point.sort_unstable();
    assert_eq!(canonical(&object(&by_code_point), Style::Jcs), object(&names));
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        "(?s).{0,8}".prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 32, 5, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            prop::collection::vec(("\\PC{0,3}", inner), 0..5).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(8785),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_style_agrees_with_an_independent_implementation(value in any_json()) {
        let expected = serde_jcs::to_string(&value).unwrap();
        prop_assert_eq!(&canonical(&format!("{value:#}"), Style::Jcs), &expected);
        for style in [Style::Python, Style::PythonFloats] {
            prop_assert_eq!(&canonical(&canonical(&expected, style), Style::Jcs), &expected);
        }
    }

    #[test]
    fn the_grammar_is_that_of_serde_json(text in r#"([\[\]{},: ]|"a"|"\\[nux]"|-|[01]|\.|e|null){0,7}"#) {
        let theirs = serde_json::from_str::<serde::de::IgnoredAny>(&text);
        prop_assert_eq!(Document::parse(text.as_bytes()).is_ok(), theirs.is_ok());
    }
}

#[test]
fn the_numbers_that_only_python_writes_are_named() {
    for text in ["[NaN]", "[Infinity]", "[-Infinity]"] {
        let error = Document::parse(text.as_bytes()).unwrap_err().to_string();
        assert!(error.contains("no NaN or Infinity"), "{error}");
    }
}
