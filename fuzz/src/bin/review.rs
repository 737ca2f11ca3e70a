//! Fuzzes [`postern_fuzz::review`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| postern_fuzz::review(input));
