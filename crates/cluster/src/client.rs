//! Finds the cluster as kubectl finds it.

use std::{
    fmt,
    path::{Path, PathBuf},
    time::Duration,
};

use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};

use crate::proxy::{self, Proxy};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Stands for a missing `proxy-url`, in whose place kube would put the variables, by other rules.
const NO_PROXY_URL: &str = "/";

/// The flags that choose a cluster.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterArgs {
    /// The kubeconfig file [default: $KUBECONFIG, then ~/.kube/config, then the Pod's ServiceAccount]
    #[arg(long, env = "POSTERN_KUBECONFIG", value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,

    /// The kubeconfig context [default: its current one]
    #[arg(long, env = "POSTERN_KUBE_CONTEXT", value_name = "NAME")]
    pub kube_context: Option<String>,

    /// The API server, in place of the configured one. Credentials are never sent to http://
    #[arg(long, env = "POSTERN_APISERVER", value_name = "URL", value_parser = server_url)]
    pub apiserver: Option<http::Uri>,
}

/// A cluster, as its user knows it.
#[derive(Debug, Clone)]
pub struct ClusterName {
    /// The kubeconfig's context, unless there is no kubeconfig.
    pub context: Option<String>,
    /// The API server.
    pub server: http::Uri,
}

impl fmt::Display for ClusterName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let server = self.server.to_string();
        match (&self.context, server.trim_end_matches('/')) {
            (Some(context), server) => write!(formatter, "{context} ({server})"),
            (None, server) => formatter.write_str(server),
        }
    }
}

/// Why no client could be made.
#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    /// There is no kubeconfig, and this is no Pod.
    #[error(
        "found no cluster: pass --kubeconfig, set KUBECONFIG, or run in a Pod with a ServiceAccount"
    )]
    NoCluster,
    /// A kubeconfig file is unreadable.
    #[error("cannot read the kubeconfig {}: {cause}", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The configuration was read, but gives no working client.
    #[error("cannot use the cluster's configuration: {0}; check it with `kubectl config view`")]
    Unusable(String),
}

impl ClusterArgs {
    /// Makes a client. No request is sent yet.
    pub async fn connect(&self) -> Result<Client, ConnectError> {
        client(self.config().await?)
    }

    /// Makes a client whose writes the API server records under this field manager.
    pub async fn connect_as(&self, field_manager: &str) -> Result<Client, ConnectError> {
        let mut config = self.config().await?;
        config.headers.push((http::header::USER_AGENT, field_manager.parse().map_err(unusable)?));
        client(config)
    }

    /// Makes a client that gives up a connection after 70 s of silence, by when the API server has
    /// ended any request but a watch. Its watches must be shorter.
    pub async fn connect_for_short_watches(&self) -> Result<Client, ConnectError> {
        let mut config = self.config().await?;
        config.read_timeout = Some(Duration::from_secs(70));
        client(config)
    }

    /// Makes a client, and says which cluster it is for.
    pub async fn connect_named(&self) -> Result<(Client, ClusterName), ConnectError> {
        let context = match &self.kube_context {
            Some(context) => Some(context.clone()),
            None => self.merged()?.and_then(|merged| merged.current_context),
        };
        let config = Self { kube_context: context.clone(), ..self.clone() }.config().await?;
        let name = ClusterName { context, server: config.cluster_url.clone() };
        Ok((client(config)?, name))
    }

    /// Makes a client that hands back 429, 503 and 504 at once, for a caller that must report them.
    pub async fn connect_without_retries(&self) -> Result<Client, ConnectError> {
        let mut config = self.config().await?;
        config.default_retry = false;
        client(config)
    }

    async fn config(&self) -> Result<Config, ConnectError> {
        let mut config = match &self.apiserver {
            None => self.find().await?.ok_or(ConnectError::NoCluster)?,
            Some(url) if url.scheme_str() == Some("http") => Config::new(url.clone()),
            Some(url) => {
                let mut config = self.find().await?.unwrap_or_else(|| Config::new(url.clone()));
                config.cluster_url = url.clone();
                config
            }
        };
        // A Pod has a route to its own API server, whatever proxy it needs for the world outside.
        let is_in_cluster = self.apiserver.is_none() && config.proxy_url.is_none();
        config.proxy_url.take_if(|url| *url == NO_PROXY_URL);
        if config.proxy_url.is_none() && !is_in_cluster {
            let variable = |name: &str| std::env::var(name).ok();
            config.proxy_url = proxy::from_environment(&config.cluster_url, variable);
        }
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        Ok(config)
    }

    /// A broken kubeconfig is an error, never a reason to use another cluster.
    async fn find(&self) -> Result<Option<Config>, ConnectError> {
        let Some(mut merged) = self.merged()? else { return Ok(Config::incluster().ok()) };
        for cluster in merged.clusters.iter_mut().filter_map(|named| named.cluster.as_mut()) {
            let given = cluster.proxy_url.take().filter(|url| !url.is_empty());
            cluster.proxy_url = given.or_else(|| Some(NO_PROXY_URL.to_owned()));
        }
        let options =
            KubeConfigOptions { context: self.kube_context.clone(), ..Default::default() };
        Config::from_custom_kubeconfig(merged, &options).await.map(Some).map_err(unusable)
    }

    pub(crate) fn merged(&self) -> Result<Option<Kubeconfig>, ConnectError> {
        let files = self.kubeconfig.clone().map_or_else(default_files, |file| vec![file]);
        if files.is_empty() && self.kube_context.is_none() {
            return Ok(None);
        }
        let mut merged = Kubeconfig::default();
        for file in &files {
            merged = merged.merge(read(file)?).map_err(unusable)?;
        }
        Ok(Some(merged))
    }
}

fn client(mut config: Config) -> Result<Client, ConnectError> {
    let Some(url) = config.proxy_url.take() else {
        return Client::try_from(config).map_err(unusable);
    };
    proxy::client(&config, Proxy::new(&url).map_err(unusable)?).map_err(unusable)
}

/// Like kubectl, skips the files in `KUBECONFIG` that do not exist.
fn default_files() -> Vec<PathBuf> {
    let files: Vec<_> = match std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
        Some(list) => std::env::split_paths(&list).collect(),
        None => std::env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
    };
    files.into_iter().filter(|file| file.exists()).collect()
}

fn read(path: &Path) -> Result<Kubeconfig, ConnectError> {
    Kubeconfig::read_from(path).map_err(|error| {
        // A YAML error goes on to quote the file, which holds credentials.
        let cause = error.to_string().lines().next().unwrap_or_default().to_owned();
        ConnectError::Unreadable { path: path.to_owned(), cause }
    })
}

fn unusable(error: impl fmt::Display) -> ConnectError {
    ConnectError::Unusable(error.to_string())
}

fn server_url(text: &str) -> Result<http::Uri, String> {
    let url = text.parse::<http::Uri>().ok();
    url.filter(|url| matches!(url.scheme_str(), Some("http" | "https")))
        .ok_or_else(|| "expected a URL such as https://127.0.0.1:6443".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    const KUBECONFIG: &str = "
current-context: one
clusters: [{name: c, cluster: {server: 'http://127.0.0.1:1'}}]
users: [{name: u, user: {token: hush}}]
contexts:
- {name: one, context: {cluster: c, user: u, namespace: first}}
- {name: two, context: {cluster: c, user: u, namespace: second}}
";

    async fn namespace(kubeconfig: &str, context: Option<&str>) -> Result<String, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, kubeconfig).unwrap();
        let args = ClusterArgs {
            kubeconfig: Some(file.path().into()),
            kube_context: context.map(Into::into),
            apiserver: None,
        };
        args.connect()
            .await
            .map(|client| client.default_namespace().to_owned())
            .map_err(|error| error.to_string())
    }

    #[tokio::test]
    async fn the_context_is_the_current_or_the_named_one() {
        assert_eq!(namespace(KUBECONFIG, None).await.unwrap(), "first");
        assert_eq!(namespace(KUBECONFIG, Some("two")).await.unwrap(), "second");
        assert!(namespace(KUBECONFIG, Some("three")).await.unwrap_err().contains("three"));
    }

    #[tokio::test]
    async fn a_broken_kubeconfig_is_named_but_not_quoted() {
        let error = namespace(&KUBECONFIG.replace("hush}}]", "hush}]"), None).await.unwrap_err();
        assert!(error.starts_with("cannot read the kubeconfig /"), "{error}");
        assert!(!error.contains("hush"), "{error}");
    }

    #[test]
    fn the_server_needs_a_scheme() {
        assert!(server_url("127.0.0.1:6443").is_err());
        assert!(server_url("https://127.0.0.1:6443").is_ok());
    }
}
