//! The one choice of cryptography.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::{CipherSuite, ClientConfig, ConfigBuilder, ServerConfig, WantsVerifier};

use crate::Error;

/// The algorithms for every connection and certificate.
#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds without CMake")]
pub fn provider() -> Arc<CryptoProvider> {
    let mut provider = rustls::crypto::ring::default_provider();
    // The API server's first choice too. It is the quickest, and as strong as the key exchange.
    provider.cipher_suites.sort_by_key(|it| it.suite() != CipherSuite::TLS13_AES_128_GCM_SHA256);
    Arc::new(provider)
}

/// 128 bits that nobody can guess, in hexadecimal.
pub fn random_secret() -> Result<String, Error> {
    let mut bytes = [0; 16];
    let filled = provider().secure_random.fill(&mut bytes);
    filled.map_err(|_| Error::Tls("the system gives no random numbers".to_owned()))?;
    Ok(format!("{:032x}", u128::from_be_bytes(bytes)))
}

pub(super) fn server_builder() -> Result<ConfigBuilder<ServerConfig, WantsVerifier>, Error> {
    let builder = ServerConfig::builder_with_provider(provider());
    builder.with_safe_default_protocol_versions().map_err(|error| Error::Tls(error.to_string()))
}

pub(crate) fn client_builder() -> Result<ConfigBuilder<ClientConfig, WantsVerifier>, Error> {
    let builder = ClientConfig::builder_with_provider(provider());
    builder.with_safe_default_protocol_versions().map_err(|error| Error::Tls(error.to_string()))
}
