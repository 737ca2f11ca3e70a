//! Postern as a webhook server, in one process or two.

use std::net::SocketAddr;
use std::path::Path;

use serde_json::Value;

use crate::{Authority, Client, Postern, Process, Protocol, Webhook};

/// A ready `postern serve` or `postern gateway`, with a certificate and a client that trusts it.
pub struct Admission {
    /// The process that serves HTTPS.
    pub server: Process,
    /// The evaluator, if [`Admission::split`] started one.
    pub evaluator: Option<Process>,
    /// Where it serves.
    pub address: SocketAddr,
    /// Who signed its certificate.
    pub authority: Authority,
    /// An HTTP/1.1 client for it.
    pub client: Client,
}

impl Admission {
    /// The token in its paths.
    pub const TOKEN: &str = "token-for-tests";

    /// `postern serve` on these policies.
    #[track_caller]
    pub fn serve(policies: impl AsRef<Path>) -> Self {
        Self::start(Postern::new(["serve", "-p"]).arg(policies.as_ref()))
    }

    /// `postern evaluator` on these policies, behind a `postern gateway` that has only its address.
    #[track_caller]
    pub fn split(policies: impl AsRef<Path>) -> Self {
        let evaluator = Postern::new(["evaluator", "--listen", "127.0.0.1:0", "-p"]);
        let evaluator = evaluator.arg(policies.as_ref()).start();
        let url = format!("http://{}", evaluator.address("grpc"));
        let gateway = Self::start(Postern::new(["gateway", "--evaluator", &url]));
        Self { evaluator: Some(evaluator), ..gateway }
    }

    /// Adds a listener, a certificate and a token to a `serve` or `gateway` command, and starts it.
    #[track_caller]
    pub fn start(command: Postern) -> Self {
        let authority = Authority::generate();
        let identity = authority.server();
        let server = command
            .args(["--listen", "127.0.0.1:0", "--api-path", Self::TOKEN])
            .args(["--tls-cert", &identity.cert_file, "--tls-key", &identity.key_file])
            .start();
        let address = server.address("admission");
        let client = Client::new(&authority.pem, Protocol::Http1, None);
        server.until("it is ready", || {
            client.try_get(&format!("https://{address}/readyz")).ok().filter(|reply| reply.is_ok())
        });
        Self { server, evaluator: None, address, authority, client }
    }

    /// The URL of the phase `mutate` or `validate`.
    pub fn url(&self, phase: &str) -> String {
        format!("https://{}/{phase}/{}", self.address, Self::TOKEN)
    }

    /// Posts an AdmissionReview to a phase, and gives the `response` of the answer.
    #[track_caller]
    pub fn review(&self, phase: &str, review: &Value) -> Value {
        self.client.post(&self.url(phase), review.to_string()).ok()["response"].take()
    }

    /// Its mutating and validating webhooks for one namespace, to register with a control plane.
    pub fn webhooks(&self, namespace: &str) -> [Webhook; 2] {
        let ca = &self.authority.pem;
        [
            Webhook::mutating(&self.url("mutate"), ca, namespace),
            Webhook::validating(&self.url("validate"), ca, namespace),
        ]
    }
}
