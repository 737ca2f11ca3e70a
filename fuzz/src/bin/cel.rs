//! Fuzzes [`postern_fuzz::cel`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| postern_fuzz::cel(input));
