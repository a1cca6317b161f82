#![no_main]

#[path = "../../../tests/it/fuzz/requests.rs"]
mod requests;

libfuzzer_sys::fuzz_target!(|input: &[u8]| requests::read(input));
