//! The two ends of a TLS connection.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arc_swap::ArcSwap;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientCertVerifierBuilder, WebPkiClientVerifier};
use rustls::{ClientConfig, ServerConfig};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::pem::Pem;
use super::provider::{client_builder, provider, server_builder};
use super::reload::reloading;
use crate::Error;

type Adjust = fn(ClientCertVerifierBuilder) -> ClientCertVerifierBuilder;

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

    fn read(&self) -> Result<PemPair, Error> {
        Ok(PemPair { cert: Pem::read(&self.cert)?, key: Pem::read(&self.key)? })
    }
}

/// The text of a certificate chain and its private key.
pub(super) struct PemPair {
    pub(super) cert: Pem,
    pub(super) key: Pem,
}

impl PemPair {
    pub(super) fn server(&self, client_ca: Option<&Pem>) -> Result<ServerConfig, Error> {
        self.server_with(client_ca, |verifier| verifier)
    }

    fn server_with(&self, client_ca: Option<&Pem>, adjust: Adjust) -> Result<ServerConfig, Error> {
        let verifier = match client_ca {
            Some(ca) => {
                adjust(WebPkiClientVerifier::builder_with_provider(ca.roots()?.into(), provider()))
                    .build()
                    .map_err(|error| ca.problem(error.to_string()))?
            }
            None => WebPkiClientVerifier::no_client_auth(),
        };
        let builder = server_builder()?.with_client_cert_verifier(verifier);
        self.load(|chain, key| builder.with_single_cert(chain, key)).map(offer_http)
    }

    pub(super) fn client(&self, ca: &Pem) -> Result<ClientConfig, Error> {
        let builder = client_builder()?.with_root_certificates(ca.roots()?);
        let mut config = self.load(|chain, key| builder.with_client_auth_cert(chain, key))?;
        config.alpn_protocols = vec![b"h2".to_vec()];
        Ok(config)
    }

    /// Hands the pair to rustls, which checks that its halves belong together.
    fn load<T>(
        &self,
        configure: impl FnOnce(
            Vec<CertificateDer<'static>>,
            PrivateKeyDer<'static>,
        ) -> Result<T, rustls::Error>,
    ) -> Result<T, Error> {
        configure(self.cert.certificates()?, self.key.private_key()?).map_err(|error| match error {
            rustls::Error::InconsistentKeys(_) => {
                let cert = self.cert.path.display();
                self.key.problem(format!("is not the key of the first certificate in {cert}"))
            }
            rustls::Error::InvalidCertificate(_) => {
                self.cert.problem(format!("is not a usable X.509 v3 certificate: {error}"))
            }
            _ => self
                .key
                .problem(format!("{error}; use RSA of 2048 to 4096 bits, P-256, P-384 or Ed25519")),
        })
    }
}

/// What a listener presents, and whom it lets in. Each new connection gets the newest files.
#[derive(Clone)]
pub struct ServerTls(pub(super) Arc<ArcSwap<ServerConfig>>);

impl ServerTls {
    /// Presents `pair`. With `client_ca`, a client must present a certificate issued by that bundle.
    pub fn from_files(pair: &KeyPair, client_ca: Option<&Path>) -> Result<Self, Error> {
        Self::following(pair, client_ca, |verifier| verifier)
    }

    /// The same, but a client without a certificate gets in too, as a kubelet's probe must. Its
    /// requests carry no [`crate::Peer`].
    pub fn allowing_anonymous(pair: &KeyPair, client_ca: Option<&Path>) -> Result<Self, Error> {
        Self::following(pair, client_ca, ClientCertVerifierBuilder::allow_unauthenticated)
    }

    fn following(pair: &KeyPair, client_ca: Option<&Path>, adjust: Adjust) -> Result<Self, Error> {
        let files = pair.files(client_ca);
        let (pair, client_ca) = (pair.clone(), client_ca.map(Path::to_owned));
        let build = move || {
            let ca = client_ca.as_deref().map(Pem::read).transpose()?;
            pair.read()?.server_with(ca.as_ref(), adjust)
        };
        reloading("certificates", files, build).map(Self)
    }

    pub(super) fn fixed(config: ServerConfig) -> Self {
        Self(Arc::new(ArcSwap::from_pointee(offer_http(config))))
    }

    /// For a server that accepts its own connections.
    pub fn acceptor(&self) -> TlsAcceptor {
        self.0.load_full().into()
    }
}

fn offer_http(mut config: ServerConfig) -> ServerConfig {
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    config
}

/// What a gRPC client presents, and whom it trusts. Each new connection gets the newest files.
#[derive(Clone)]
pub struct ClientTls(pub(super) Arc<ArcSwap<ClientConfig>>);

impl ClientTls {
    /// Presents `pair`, and trusts the servers that the bundle `ca` issued.
    pub fn from_files(pair: &KeyPair, ca: &Path) -> Result<Self, Error> {
        let files = pair.files(Some(ca));
        let (pair, ca) = (pair.clone(), ca.to_owned());
        let build = move || {
            let ca = Pem::read(&ca)?;
            pair.read()?.client(&ca)
        };
        reloading("certificates", files, build).map(Self)
    }

    pub(crate) fn connector(&self) -> TlsConnector {
        self.0.load_full().into()
    }
}
