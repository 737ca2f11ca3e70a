//! A certificate for trying things out. Its key never leaves memory.

use std::net::IpAddr;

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
    /// Makes a certificate for `localhost`, the loopback addresses and `address`.
    pub fn new(address: IpAddr) -> Result<Self, Error> {
        Self::make(address).map_err(|error| Error::Tls(error.to_string()))
    }

    fn make(address: IpAddr) -> Result<Self, Box<dyn std::error::Error>> {
        let mut names = ["localhost", "::1", "127.0.0.1"].map(String::from).to_vec();
        if !address.is_unspecified() && !names.contains(&address.to_string()) {
            names.push(address.to_string());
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
