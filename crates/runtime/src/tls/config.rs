//! The two ends of a TLS connection.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arc_swap::ArcSwap;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{ClientConfig, ServerConfig};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::pem;
use super::provider::{client_builder, provider, server_builder};
use super::reload::reloading;
use crate::Error;

/// The PEM files of a certificate chain and its private key.
#[derive(Clone, Debug)]
pub struct KeyPair {
    /// The certificate, then any intermediates.
    pub cert: PathBuf,
    /// The key of the first certificate.
    pub key: PathBuf,
}

impl KeyPair {
    fn files(&self, ca: Option<&Path>) -> Vec<PathBuf> {
        [&*self.cert, &*self.key].into_iter().chain(ca).map(Path::to_owned).collect()
    }

    /// Reads the pair and hands it to rustls, which checks that its halves belong together.
    fn load<T>(
        &self,
        configure: impl FnOnce(
            Vec<CertificateDer<'static>>,
            PrivateKeyDer<'static>,
        ) -> Result<T, rustls::Error>,
    ) -> Result<T, Error> {
        let (chain, key) = (pem::certificates(&self.cert)?, pem::private_key(&self.key)?);
        configure(chain, key).map_err(|error| match error {
            rustls::Error::InconsistentKeys(_) => {
                let cert = self.cert.display();
                pem::problem(
                    &self.key,
                    format!("is not the key of the first certificate in {cert}"),
                )
            }
            rustls::Error::InvalidCertificate(_) => {
                pem::problem(&self.cert, format!("is not a usable X.509 v3 certificate: {error}"))
            }
            _ => pem::problem(
                &self.key,
                format!("{error}; use RSA of 2048 to 4096 bits, P-256, P-384 or Ed25519"),
            ),
        })
    }
}

/// What a listener presents, and whom it lets in. Each new connection gets the newest files.
#[derive(Clone)]
pub struct ServerTls(Arc<ArcSwap<ServerConfig>>);

impl ServerTls {
    /// Presents `pair`. With `client_ca`, a client must present a certificate issued by that bundle.
    pub fn from_files(pair: &KeyPair, client_ca: Option<&Path>) -> Result<Self, Error> {
        let files = pair.files(client_ca);
        let (pair, client_ca) = (pair.clone(), client_ca.map(Path::to_owned));
        let build = move || {
            let verifier = match &client_ca {
                Some(path) => WebPkiClientVerifier::builder_with_provider(
                    pem::roots(path)?.into(),
                    provider(),
                )
                .build()
                .map_err(|error| pem::problem(path, error.to_string()))?,
                None => WebPkiClientVerifier::no_client_auth(),
            };
            let builder = server_builder()?.with_client_cert_verifier(verifier);
            pair.load(|chain, key| builder.with_single_cert(chain, key)).map(offer_http)
        };
        reloading(files, build).map(Self)
    }

    pub(super) fn fixed(config: ServerConfig) -> Self {
        Self(Arc::new(ArcSwap::from_pointee(offer_http(config))))
    }

    pub(crate) fn acceptor(&self) -> TlsAcceptor {
        self.0.load_full().into()
    }
}

fn offer_http(mut config: ServerConfig) -> ServerConfig {
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    config
}

/// What a gRPC client presents, and whom it trusts. Each new connection gets the newest files.
#[derive(Clone)]
pub struct ClientTls(Arc<ArcSwap<ClientConfig>>);

impl ClientTls {
    /// Presents `pair`, and trusts the servers that the bundle `ca` issued.
    pub fn from_files(pair: &KeyPair, ca: &Path) -> Result<Self, Error> {
        let files = pair.files(Some(ca));
        let (pair, ca) = (pair.clone(), ca.to_owned());
        let build = move || {
            let builder = client_builder()?.with_root_certificates(pem::roots(&ca)?);
            let mut config = pair.load(|chain, key| builder.with_client_auth_cert(chain, key))?;
            config.alpn_protocols = vec![b"h2".to_vec()];
            Ok(config)
        };
        reloading(files, build).map(Self)
    }

    pub(crate) fn connector(&self) -> TlsConnector {
        self.0.load_full().into()
    }
}
