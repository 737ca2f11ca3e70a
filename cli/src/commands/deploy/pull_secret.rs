//! The Secret with which the Pods pull their images. It goes straight to the API server, so Helm
//! and its record of the release see only its name.

use std::io::Read;

use anyhow::{Context, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::Method;
use serde_json::json;

use crate::installing::{Cluster, Release, text};
use crate::values::dns_name;

const TYPE: &str = "kubernetes.io/dockerconfigjson";
/// Tells it from the release's other Secrets.
const LABEL: &str = "postern.dev/pull-secret";
/// Far above a cloud's service account key.
const LONGEST_PASSWORD: usize = 64 * 1024;

#[derive(clap::Args)]
#[command(next_help_heading = "Private registry")]
pub struct PullSecretFlags {
    /// Write a Secret of this name for pulling the images; it needs the four --docker flags
    #[arg(long, env = "POSTERN_PULL_SECRET", value_name = "NAME", value_parser = secret_name)]
    pull_secret: Option<String>,

    /// The registry
    #[arg(long, env = "POSTERN_DOCKER_SERVER", value_name = "HOST")]
    docker_server: Option<String>,

    /// The user's name there
    #[arg(long, env = "POSTERN_DOCKER_USERNAME", value_name = "NAME")]
    docker_username: Option<String>,

    /// The user's address
    #[arg(long, env = "POSTERN_DOCKER_EMAIL", value_name = "ADDRESS")]
    docker_email: Option<String>,

    /// The password, or - for standard input, which keeps it out of the list of processes
    #[arg(long, env = "POSTERN_DOCKER_PASSWORD", value_name = "PASSWORD")]
    #[arg(hide_env_values = true, allow_hyphen_values = true)]
    docker_password: Option<String>,

    /// The same as --docker-password -
    #[arg(long, env = "POSTERN_DOCKER_PASSWORD_STDIN", conflicts_with = "docker_password")]
    #[arg(value_parser = clap::builder::BoolishValueParser::new())]
    docker_password_stdin: bool,
}

pub struct PullSecret {
    pub name: String,
    config: String,
}

impl PullSecretFlags {
    pub fn read(self) -> anyhow::Result<Option<PullSecret>> {
        let password = self.docker_password.or(self.docker_password_stdin.then(|| "-".to_owned()));
        let given = [
            self.pull_secret,
            self.docker_server,
            self.docker_username,
            self.docker_email,
            password,
        ]
        .map(|value| value.filter(|value| !value.is_empty()));
        let flags = [
            "--pull-secret",
            "--docker-server",
            "--docker-username",
            "--docker-email",
            "--docker-password",
        ];
        let missing: Vec<_> = flags
            .iter()
            .zip(&given)
            .filter(|(_, it)| it.is_none())
            .map(|(flag, _)| *flag)
            .collect();
        let [Some(name), Some(server), Some(username), Some(email), Some(password)] = given else {
            ensure!(
                missing.len() == flags.len(),
                "a pull secret also needs {}",
                missing.join(", ")
            );
            return Ok(None);
        };
        let password = if password == "-" { read_password()? } else { password };
        let auth = STANDARD.encode(format!("{username}:{password}"));
        let entry =
            json!({"username": username, "password": password, "email": email, "auth": auth});
        Ok(Some(PullSecret { name, config: json!({"auths": {server: entry}}).to_string() }))
    }
}

impl PullSecret {
    pub async fn write(&self, cluster: &Cluster, release: &Release) -> anyhow::Result<()> {
        let collection = release.path("api/v1", "secrets");
        let path = format!("{collection}/{}", self.name);
        let mut secret =
            json!({"type": TYPE, "data": {".dockerconfigjson": STANDARD.encode(&self.config)}});
        match cluster.get(&path).await? {
            Some(found) if found["type"] != TYPE => {
                bail!(
                    "the Secret {} is of another type; give --pull-secret another name",
                    self.name
                )
            }
            // One that someone else made stays theirs, and `destroy` leaves it.
            Some(_) => {
                secret["metadata"] = json!({"labels": {LABEL: release.module}});
                cluster.send(Method::PATCH, &path, &secret).await
            }
            None => {
                secret["metadata"] = json!({"name": self.name, "labels": release.labels()});
                secret["metadata"]["labels"][LABEL] = json!(release.module);
                cluster.send(Method::POST, &collection, &secret).await
            }
        }
    }
}

/// The new Secret and those of earlier deploys, so that an upgrade needs no password.
pub async fn names(
    cluster: &Cluster,
    release: &Release,
    new: Option<&PullSecret>,
) -> anyhow::Result<Vec<String>> {
    let earlier = cluster
        .list(&release.path("api/v1", "secrets"), &format!("{LABEL}={}", release.module))
        .await?;
    let earlier = earlier.iter().map(|secret| text(&secret["metadata"]["name"]).to_owned());
    let mut names: Vec<_> = earlier.chain(new.map(|secret| secret.name.clone())).collect();
    names.sort();
    names.dedup();
    Ok(names)
}

fn secret_name(text: &str) -> Result<String, String> {
    dns_name(text).map_err(|help| format!("it is not an RFC 1123 name; {help}"))
}

fn read_password() -> anyhow::Result<String> {
    let mut text = String::new();
    let mut input = std::io::stdin().take(LONGEST_PASSWORD as u64 + 1);
    input.read_to_string(&mut text).context("cannot read the password from standard input")?;
    ensure!(text.len() <= LONGEST_PASSWORD, "the password on standard input is longer than 64 KiB");
    let password = text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
    ensure!(!password.is_empty(), "standard input holds no password");
    Ok(password.to_owned())
}
