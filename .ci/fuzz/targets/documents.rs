#![no_main]

#[path = "../../../tests/it/fuzz/documents.rs"]
mod documents;

libfuzzer_sys::fuzz_target!(|input: &[u8]| documents::read(input));
