//! A certificate for trying things out. Its key never leaves memory.

use rcgen::{CertificateParams, DnType, KeyPair};
use rustls::pki_types::PrivateKeyDer;

use super::ServerTls;
use super::provider::server_builder;
use crate::Error;

/// A self-signed certificate, ready to serve.
pub struct SelfSigned {
    /// For the listener.
    pub tls: ServerTls,
    /// The certificate as PEM, for clients to trust.
    pub pem: String,
}

impl SelfSigned {
    /// Makes a certificate for `localhost`, the loopback addresses and `host`, a name or an address.
    pub fn new(host: &str) -> Result<Self, Error> {
        Self::make(host).map_err(|error| Error::Tls(error.to_string()))
    }

    fn make(host: &str) -> Result<Self, Box<dyn std::error::Error>> {
        let mut names = ["localhost", "::1", "127.0.0.1"].map(String::from).to_vec();
        if !names.iter().any(|name| name == host) {
            names.push(host.to_owned());
        }
        let mut params = CertificateParams::new(names)?;
        params.distinguished_name.push(DnType::CommonName, "postern serve");
        let key = KeyPair::generate()?;
        let certificate = params.self_signed(&key)?;
        let config = server_builder()?.with_no_client_auth().with_single_cert(
            vec![certificate.der().clone()],
            PrivateKeyDer::Pkcs8(key.serialize_der().into()),
        )?;
        Ok(Self { tls: ServerTls::fixed(config), pem: certificate.pem() })
    }
}
