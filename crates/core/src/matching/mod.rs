//! The one matcher: which bindings a request is for.

mod catalog;
mod extent;
mod filter;
mod index;
mod matcher;
mod sieve;
mod target;
#[cfg(test)]
mod tests;

pub use catalog::{Catalog, Entry, InvalidDescription};
pub(crate) use extent::Extent;
pub use filter::{Filter, Mismatch};
pub use matcher::{Match, Matcher};
pub use target::{ANY, Target};
