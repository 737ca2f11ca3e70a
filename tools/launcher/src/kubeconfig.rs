//! Decides which cluster a backend's Kubernetes client finds.
//!
//! Clients try `KUBECONFIG`, then `~/.kube/config`, a Pod's credentials and `localhost:8080`. An empty
//! or missing file sends some of them on down that list, so the first must be whole.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Write;

use postern_source::Problem;
use tempfile::{NamedTempFile, TempDir};

/// No name under `.invalid` resolves. With a token of its own, no client sends a Pod's.
const NOWHERE: &str = r#"{
  "apiVersion": "v1", "kind": "Config", "current-context": "none",
  "clusters": [{"name": "none", "cluster": {"server": "http://HOST", "insecure-skip-tls-verify": true}}],
  "users": [{"name": "none", "user": {"token": "none"}}],
  "contexts": [{"name": "none", "context": {"cluster": "none", "user": "none"}}]
}"#;
const HOST: &str = "no-cluster.invalid";

/// The cluster that backends' own code reaches.
#[derive(Clone, Default)]
pub enum ClusterAccess {
    /// Whichever Postern's variables lead to.
    #[default]
    Inherited,
    /// None.
    Withheld,
    /// The one of this kubeconfig, which holds credentials.
    Given(String),
    /// The same, with one for each backend, by its name.
    Each(BTreeMap<String, String>),
}

/// A file that only its owner can read, and that lasts as long as this does.
pub(crate) struct Kubeconfig {
    file: NamedTempFile,
    /// The Pepr host puts its sockets beside the file.
    _folder: TempDir,
    leads_nowhere: bool,
}

impl Kubeconfig {
    pub fn create(access: &ClusterAccess, backend: &str) -> Result<Option<Self>, Problem> {
        let nowhere = &NOWHERE.replace("HOST", HOST);
        let text = match access {
            ClusterAccess::Inherited => return Ok(None),
            ClusterAccess::Withheld => nowhere,
            ClusterAccess::Given(text) => text,
            ClusterAccess::Each(all) => all.get(backend).unwrap_or(nowhere),
        };
        let write = || {
            let folder = TempDir::with_prefix("postern")?;
            let mut file = NamedTempFile::with_prefix_in("kubeconfig", &folder)?;
            file.write_all(text.as_bytes())?;
            Ok(Some(Self {
                file,
                _folder: folder,
                leads_nowhere: matches!(access, ClusterAccess::Withheld),
            }))
        };
        write().map_err(|error: std::io::Error| {
            Problem::general(format!("cannot write a kubeconfig for the backends: {error}"))
                .with_help("set TMPDIR to a folder that can be written")
        })
    }

    /// What to set over all other variables.
    pub fn variables(&self) -> Vec<(OsString, OsString)> {
        let file = self.file.path().as_os_str();
        let mut variables = vec![
            ("KUBECONFIG", file.into()),
            ("POSTERN_KUBECONFIG", file.into()),
            ("KUBERNETES_SERVICE_HOST", OsString::new()),
            ("KUBERNETES_SERVICE_PORT", OsString::new()),
        ];
        if self.leads_nowhere {
            variables.extend([
                ("POSTERN_KUBE_CONTEXT", "none".into()),
                ("POSTERN_NO_CLUSTER", HOST.into()),
            ]);
        }
        variables.into_iter().map(|(name, value)| (name.into(), value)).collect()
    }
}
