//! TLS from PEM files that are replaced while the service runs.

mod config;
mod pem;
mod provider;
mod reload;
mod self_signed;
#[cfg(test)]
mod tests;

pub use config::{ClientTls, KeyPair, ServerTls};
pub(crate) use pem::{read, roots};
pub use provider::random_secret;
pub(crate) use provider::{client_builder, provider};
pub use self_signed::SelfSigned;
