//! Fuzzes [`postern_fuzz::quantity`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| postern_fuzz::quantity(input));
