//! A proxy on loopback between a module and the API server. It notes which RBAC rules the calls
//! need, and can refuse those that the chart would not allow. Each account has a token of its own.

mod accounts;
mod call;
mod forward;
mod usage;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use anyhow::Context as _;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kube::config::Kubeconfig;
use postern_module::Module;
use postern_package::Call;
use postern_runtime::tls::{SelfSigned, random_secret};
use postern_source::printable;
use postern_watcher::Backends;
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::net::TcpListener;
use tokio::sync::watch;

use self::accounts::{Account, Described, Judgement};
use crate::Progress;

/// It serves until the process ends.
pub struct Proxy {
    /// With the user's credentials.
    upstream: kube::Client,
    enforces: bool,
    address: SocketAddr,
    certificate: String,
    module: watch::Receiver<Arc<Module>>,
    backends: OnceLock<Backends>,
    /// Each with the digest of its token.
    accounts: Mutex<Vec<([u8; 32], Account)>>,
    progress: Progress,
}

impl Proxy {
    /// If it `enforces`, a call that the chart would not allow gets a 403.
    pub async fn start(
        upstream: kube::Client,
        enforces: bool,
        module: watch::Receiver<Arc<Module>>,
        progress: Progress,
    ) -> anyhow::Result<Arc<Self>> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await;
        let socket = socket.context("cannot listen for the backends' calls to the cluster")?;
        // Clients send no token without TLS.
        let SelfSigned { tls, pem } = SelfSigned::new("localhost")?;
        let proxy = Arc::new(Self {
            upstream,
            enforces,
            address: socket.local_addr()?,
            certificate: BASE64_STANDARD.encode(pem),
            module,
            backends: OnceLock::new(),
            accounts: Mutex::default(),
            progress,
        });
        tokio::spawn(forward::serve(socket, tls, proxy.clone()));
        Ok(proxy)
    }

    /// A kubeconfig for each of the module's backends, by its name.
    pub fn kubeconfigs(&self) -> anyhow::Result<BTreeMap<String, String>> {
        let module = self.module.borrow().clone();
        let names = module.spec.backends.iter().map(|backend| &backend.name);
        names.map(|name| Ok((name.clone(), self.open_account(Some(name.clone()))?))).collect()
    }

    /// A client for the watcher's work on objects. It does not retry.
    pub async fn watcher_client(&self) -> anyhow::Result<kube::Client> {
        if !self.enforces {
            return Ok(self.upstream.clone());
        }
        let kubeconfig = Kubeconfig::from_yaml(&self.open_account(None)?)?;
        let mut config =
            kube::Config::from_custom_kubeconfig(kubeconfig, &Default::default()).await?;
        (config.default_retry, config.proxy_url) = (false, None);
        Ok(config.try_into()?)
    }

    /// From now on, what these declare counts.
    pub fn follow(&self, backends: Backends) {
        self.backends.get_or_init(|| backends);
    }

    /// Tells the user which rules the calls so far have needed.
    pub fn report(&self) {
        let now = self.described();
        let lines: Vec<_> =
            self.accounts().iter_mut().flat_map(|(_, it)| it.report(&now)).collect();
        // They are for pasting, so no log line may come between them.
        let _terminal = std::io::stderr().lock();
        lines.iter().flat_map(|it| it.lines()).for_each(|line| (self.progress)(&printable(line)));
    }

    /// Gives its kubeconfig.
    fn open_account(&self, backend: Option<String>) -> anyhow::Result<String> {
        let token = random_secret()?;
        self.accounts().push((Sha256::digest(&token).into(), Account::new(backend)));
        let (name, namespace) = ("postern-dev", self.upstream.default_namespace());
        let server = format!("https://{}", self.address);
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "contexts": [{"name": name, "context": {"cluster": name, "user": name, "namespace": namespace}}],
            "clusters": [{"name": name, "cluster": {"server": server, "certificate-authority-data": self.certificate}}],
            "users": [{"name": name, "user": {"token": token}}],
        });
        Ok(kubeconfig.to_string())
    }

    /// The position of the account with this token.
    fn authenticate(&self, token: &[u8]) -> Option<usize> {
        let digest: [u8; 32] = Sha256::digest(token).into();
        self.accounts().iter().position(|(own, _)| *own == digest)
    }

    /// Whether a call would be refused. It is not noted.
    fn would_refuse(&self, account: usize, call: &Call) -> bool {
        let now = self.described();
        self.enforces
            && self.accounts().get_mut(account).is_none_or(|(_, it)| !it.allows(call, &now))
    }

    /// Notes a call, and says why it is refused, if it is.
    fn admit(&self, account: usize, call: &Call) -> Result<(), String> {
        let (now, mut accounts) = (self.described(), self.accounts());
        let (_, account) = accounts.get_mut(account).ok_or("there is no such account")?;
        let Judgement::Lacking(news) = account.judge(call, &now) else { return Ok(()) };
        news.iter().for_each(|words| (self.progress)(&printable(words)));
        let Call { group, resource, verb, .. } = call;
        match self.enforces {
            false => Ok(()),
            true => Err(format!(
                "{resource} is forbidden: with the chart's rights, {} cannot {verb} resource \
                 {resource:?} in API group {group:?}",
                account.who()
            )),
        }
    }

    fn described(&self) -> Described {
        Described { module: self.module.borrow().clone(), backends: self.backends.get().cloned() }
    }

    fn accounts(&self) -> MutexGuard<'_, Vec<([u8; 32], Account)>> {
        self.accounts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
