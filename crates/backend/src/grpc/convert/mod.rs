//! Between the protocol's messages and the core's types.

mod delivery;
mod description;
mod filter;
mod operator;
mod outcome;
mod strict;
#[cfg(test)]
mod tests;

pub(super) use delivery::{
    DecodedTask, decode_finalize, decode_handle, decode_handled, decode_run, decode_selection,
    encode_handled, encode_selection,
};
pub use description::decode_description;
pub(super) use description::encode_description;
pub(super) use filter::encode_operation;
pub use operator::{decode_kind, encode_kind};
pub use outcome::decode_outcome;
pub(super) use outcome::encode_outcome;
