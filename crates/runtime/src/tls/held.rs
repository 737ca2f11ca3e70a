//! Mutual TLS from text in memory, for a process that mounts no certificate.

use std::fmt;
use std::sync::Arc;

use arc_swap::ArcSwap;
use rustls::{ClientConfig, ServerConfig};

use super::config::PemPair;
use super::pem::Pem;
use super::{ClientTls, ServerTls};
use crate::Error;

/// A certificate, its key and the CAs to trust, as PEM.
#[derive(Clone, PartialEq, Eq)]
pub struct Credentials {
    /// The certificate, then any intermediates.
    pub cert: Vec<u8>,
    /// The key of the first certificate.
    pub key: Vec<u8>,
    /// The bundle that peers' certificates must come from.
    pub ca: Vec<u8>,
}

impl Credentials {
    fn configs(&self) -> Result<(ServerConfig, ClientConfig), Error> {
        let pem = |name: &str, text: &[u8]| Pem { path: name.into(), text: text.to_vec() };
        let pair = PemPair { cert: pem("tls.crt", &self.cert), key: pem("tls.key", &self.key) };
        let ca = pem("ca.crt", &self.ca);
        Ok((pair.server(Some(&ca))?, pair.client(&ca)?))
    }
}

/// Both ends of mutual TLS. Clones share the credentials.
#[derive(Clone)]
pub struct HeldTls {
    pub(crate) server: ServerTls,
    pub(crate) client: ClientTls,
}

impl HeldTls {
    /// Presents the certificate, as a server and as a client.
    pub fn new(credentials: &Credentials) -> Result<Self, Error> {
        let (server, client) = credentials.configs()?;
        let client = ClientTls(Arc::new(ArcSwap::from_pointee(client)));
        Ok(Self { server: ServerTls::fixed(server), client })
    }

    /// New connections use these. After an error, the last ones stay.
    pub fn replace(&self, credentials: &Credentials) -> Result<(), Error> {
        let (server, client) = credentials.configs()?;
        self.server.0.store(Arc::new(server));
        self.client.0.store(Arc::new(client));
        Ok(())
    }
}

impl fmt::Debug for HeldTls {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("HeldTls(..)")
    }
}
