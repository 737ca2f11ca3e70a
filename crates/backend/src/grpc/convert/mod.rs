//! Between the protocol's messages and the core's types.

mod description;
mod filter;
mod operator;
mod outcome;
#[cfg(test)]
mod tests;

pub(super) use description::{decode_description, encode_description};
pub(super) use outcome::{decode_outcome, encode_outcome};
