//! TLS from PEM files that are replaced while the service runs.

mod config;
mod held;
mod pem;
mod provider;
mod reload;
mod self_signed;
#[cfg(test)]
mod tests;

pub use config::{ClientTls, KeyPair, ServerTls};
pub use held::{Credentials, HeldTls};
pub(crate) use pem::{read, roots};
pub(crate) use provider::client_builder;
pub use provider::{provider, random_secret};
pub use reload::reloading;
pub use self_signed::SelfSigned;
