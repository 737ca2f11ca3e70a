//! What the API server does to an object on its way to a webhook. There is no I/O.
//!
//! [`ApiServer`] has a method for each stop. A write is decoded, passes the default admission
//! plugins, and is decoded again after each patch. Its kind's strategy then prepares it for
//! validators. Nothing is validated, and a field that is not known stays as it is.

mod cluster;
mod convert;
mod custom;
mod decode;
mod defaults;
mod json;
mod plugins;
mod quantity;
mod rebase;
mod server;
mod strategy;
mod table;
#[cfg(test)]
mod tests;

pub use cluster::READS;
pub use convert::Unconverted;
pub use plugins::Forbidden;
pub use rebase::rebase;
pub use server::{ApiServer, Write};
