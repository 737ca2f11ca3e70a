//! Each role's certificate, and their rotation to a new CA.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use postern_tests::{Authority, Client, Protocol};
use tempfile::TempDir;

const ROLES: [&str; 5] = ["admin", "evaluator", "gateway", "python", "watcher"];
/// Three times as long as a process may take to read its files again.
const RELOAD: Duration = Duration::from_millis(1500);

pub struct Certificates {
    folder: TempDir,
    trust: Mutex<Trust>,
}

struct Trust {
    bundle: Arc<str>,
    client: Client,
}

impl Certificates {
    pub fn issue() -> Result<Self> {
        let trust = Mutex::new(Trust { bundle: "".into(), client: Client::plain() });
        let (certificates, authority) =
            (Self { folder: tempfile::tempdir()?, trust }, Authority::generate());
        certificates.publish(&authority.pem)?;
        certificates.issue_from(&authority)?;
        Ok(certificates)
    }

    /// Publishes both CAs, replaces every certificate, and withdraws the old CA.
    pub fn rotate(&self) -> Result<()> {
        let authority = Authority::generate();
        self.publish(&format!("{}{}", self.bundle(), authority.pem))?;
        std::thread::sleep(RELOAD);
        self.issue_from(&authority)?;
        std::thread::sleep(RELOAD);
        self.publish(&authority.pem)
    }

    /// The certificate, the key and the CA bundle.
    pub fn files(&self, role: &str) -> [PathBuf; 3] {
        [format!("{role}.crt"), format!("{role}.key"), "ca.crt".into()]
            .map(|name| self.folder.path().join(name))
    }

    pub fn bundle(&self) -> Arc<str> {
        self.trust().bundle.clone()
    }

    /// A client for the gateways. Like the API server's, it connects anew when the bundle changes.
    pub fn client(&self) -> Client {
        self.trust().client.clone()
    }

    /// Closes the client's idle connections.
    pub fn disconnect(&self) {
        let client = Client::new(&self.bundle(), Protocol::Http1, None);
        self.trust().client = client;
    }

    fn publish(&self, bundle: &str) -> Result<()> {
        self.trust().bundle = bundle.into();
        self.disconnect();
        self.replace("ca.crt", bundle)
    }

    fn issue_from(&self, authority: &Authority) -> Result<()> {
        for role in ROLES {
            let identity = authority.server_for(&[role, "127.0.0.1"]);
            self.replace(&format!("{role}.key"), &identity.key_pem)?;
            self.replace(&format!("{role}.crt"), &identity.cert_pem)?;
        }
        Ok(())
    }

    fn replace(&self, name: &str, content: &str) -> Result<()> {
        let draft = self.folder.path().join("draft");
        std::fs::write(&draft, content)?;
        Ok(std::fs::rename(draft, self.folder.path().join(name))?)
    }

    fn trust(&self) -> MutexGuard<'_, Trust> {
        self.trust.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
