//! A blocking HTTP and HTTPS client.

use std::sync::{Arc, LazyLock, mpsc};

use bytes::Bytes;
use http::{HeaderMap, Request, Version};
use http_body_util::{BodyExt, Full};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::{self, connect::HttpConnector};
use hyper_util::rt::TokioExecutor;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::{Identity, PATIENCE};

/// The runtime that all tests share. Spawn a test's own servers on it.
pub fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().expect("a runtime"));
    &RUNTIME
}

/// Runs `future` on [`runtime`] and waits for it. Unlike Tokio's, it may be called in an async test.
pub fn block_on<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> T {
    let (sender, receiver) = mpsc::channel();
    runtime().spawn(async move { sender.send(future.await) });
    receiver.recv().expect("the future does not panic")
}

/// The version of HTTP to speak over TLS.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// HTTP/1.1, as the API server speaks to a Service.
    Http1,
    /// HTTP/2, as the API server speaks to a loopback URL.
    Http2,
}

/// A whole response.
#[derive(Clone, Debug)]
pub struct Response {
    /// Such as 200.
    pub status: u16,
    /// The version of HTTP that was spoken.
    pub version: Version,
    /// Its headers.
    pub headers: HeaderMap,
    /// Its body.
    pub text: String,
}

impl Response {
    /// Whether the status is 2xx.
    pub fn is_ok(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// The body as JSON, whatever the status.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).expect(&self.text)
    }

    /// Asserts a 2xx status, and gives the body as JSON.
    #[track_caller]
    pub fn ok(&self) -> Value {
        assert!(self.is_ok(), "HTTP {}: {}", self.status, self.text);
        self.json()
    }

    /// Asserts that the API server refused, and gives its message.
    #[track_caller]
    pub fn refusal(&self) -> String {
        assert!(!self.is_ok(), "not refused: {:.2000}", self.text);
        self.json()["message"].as_str().expect(&self.text).into()
    }

    /// The API server's `Warning` headers, as sent.
    pub fn warnings(&self) -> Vec<String> {
        let warnings = self.headers.get_all("warning").iter();
        warnings.map(|warning| String::from_utf8_lossy(warning.as_bytes()).into()).collect()
    }
}

/// TLS settings that trust the certificates in `ca_pem`, and show `identity` if it is asked for.
pub fn client_tls(ca_pem: &str, identity: Option<&Identity>) -> rustls::ClientConfig {
    let certificates = |pem: &str| -> Vec<_> {
        CertificateDer::pem_slice_iter(pem.as_bytes()).map(Result::unwrap).collect()
    };
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(certificates(ca_pem));
    #[allow(deprecated, reason = "ring is the provider that Postern itself uses")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = rustls::ClientConfig::builder_with_provider(provider);
    let tls = tls.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
    match identity {
        Some(Identity { cert_pem, key_pem, .. }) => {
            let key = PrivateKeyDer::from_pem_slice(key_pem.as_bytes()).unwrap();
            tls.with_client_auth_cert(certificates(cert_pem), key).unwrap()
        }
        None => tls.with_no_client_auth(),
    }
}

/// A client that keeps its connections. Clones share them.
#[derive(Clone)]
pub struct Client(legacy::Client<HttpsConnector<HttpConnector>, Full<Bytes>>);

impl Client {
    /// A client for `http://` URLs.
    pub fn plain() -> Self {
        Self::new("", Protocol::Http1, None)
    }

    /// A client that trusts the certificates in `ca_pem`, and shows `identity` if it is asked.
    pub fn new(ca_pem: &str, protocol: Protocol, identity: Option<&Identity>) -> Self {
        let tls = client_tls(ca_pem, identity);
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
        let connector = match protocol {
            Protocol::Http1 => connector.enable_http1().wrap_connector(tcp),
            Protocol::Http2 => connector.enable_http2().wrap_connector(tcp),
        };
        Self(legacy::Client::builder(TokioExecutor::new()).build(connector))
    }

    /// Sends any request. An error means that no whole response came.
    pub fn send(&self, request: Request<impl Into<Bytes>>) -> anyhow::Result<Response> {
        let (client, request) = (self.0.clone(), request.map(|body| Full::new(body.into())));
        let exchange = async move {
            let (head, body) = client.request(request).await?.into_parts();
            let text = String::from_utf8_lossy(&body.collect().await?.to_bytes()).into();
            let (status, version, headers) = (head.status.as_u16(), head.version, head.headers);
            Ok(Response { status, version, headers, text })
        };
        block_on(async move { tokio::time::timeout(PATIENCE, exchange).await? })
    }

    /// A GET that may fail to connect.
    pub fn try_get(&self, url: &str) -> anyhow::Result<Response> {
        self.send(Request::get(url).body("")?)
    }

    /// A GET.
    #[track_caller]
    pub fn get(&self, url: &str) -> Response {
        self.try_get(url).expect(url)
    }

    /// A POST of JSON, or of what claims to be.
    #[track_caller]
    pub fn post(&self, url: &str, body: impl Into<Bytes>) -> Response {
        let request = Request::post(url).header("content-type", "application/json");
        self.send(request.body(body).unwrap()).expect(url)
    }
}
