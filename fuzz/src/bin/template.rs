//! Fuzzes [`postern_fuzz::template`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| postern_fuzz::template(input));
