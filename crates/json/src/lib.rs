//! JSON read in place: one parse, no copies.
//!
//! A [`Document`] keeps the bytes that it was given and adds a flat index of their values. The
//! gateway and the evaluator both read reviews through it, so they cannot disagree on what one says.
//! Where readers differ it follows Go, as the API server does: the last of two equal keys wins, and
//! half a surrogate pair becomes U+FFFD.

mod document;
mod error;
mod node;
mod parser;
#[cfg(test)]
mod tests;

pub use document::{DEFAULT_MAX_DEPTH, Deferral, Document};
pub use error::{Error, Fault};
pub use node::{Array, Node, Object, View};
