//! Installs Pepr, and gives it what it needs to run outside a Pod.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use postern_tests::{Admission, ControlPlane, Identity, Options};
use serde_json::json;

const PEPR: &str = "pepr@1.1.4";
const ESBUILD: &str = "esbuild@0.25.10";

/// Bundles the module beside an installation of Pepr in the cache, and gives the bundle's path.
pub fn build(module: &Path) -> Result<PathBuf> {
    let folder = cache()?.join(format!("{PEPR}-{ESBUILD}"));
    let complete = folder.join("complete");
    if !complete.exists() {
        std::fs::create_dir_all(&folder)?;
        let quietly = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"];
        let mut npm = Command::new("npm");
        succeed(npm.args(["install", PEPR, ESBUILD]).args(quietly).arg("--prefix").arg(&folder))?;
        std::fs::write(complete, "")?;
    }
    let bundle = folder.join("module.js");
    succeed(
        Command::new(folder.join("node_modules/.bin/esbuild"))
            .arg(module.join("pepr.ts"))
            .args(["--bundle", "--minify", "--keep-names", "--platform=node", "--external:pepr"])
            .arg(format!("--outfile={}", bundle.display())),
    )?;
    Ok(bundle)
}

/// The same folder as `scripts/with-tools` uses.
fn cache() -> Result<PathBuf> {
    let variable =
        |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let user_cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    let cache = variable("POSTERN_CACHE").or_else(|| Some(user_cache?.join("postern")));
    cache.context("set POSTERN_CACHE to a folder to install Pepr in")
}

fn succeed(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| {
        format!("cannot run {program}: install Node.js 20 or later, or leave pepr out of --engines")
    })?;
    ensure!(
        output.status.success(),
        "{program} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}

/// A control plane for Pepr's store, which Pepr reads before it serves anything. It is not measured.
pub fn cluster() -> ControlPlane {
    let cluster = ControlPlane::start(Options::default());
    cluster.post("/api/v1/namespaces", &json!({"metadata": {"name": "pepr-system"}})).ok();
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    cluster.install_crd(&json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "peprstores.pepr.dev"},
        "spec": {
            "group": "pepr.dev",
            "scope": "Namespaced",
            "names": {"kind": "PeprStore", "plural": "peprstores"},
            "versions": [
                {"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}},
            ],
        },
    }));
    cluster
}

/// Runs the bundle as Pepr's admission process.
pub fn command(bundle: &Path, kubeconfig: &str, port: u16, identity: &Identity) -> Command {
    let mut node = Command::new("node");
    node.arg(bundle).envs([
        ("KUBECONFIG", kubeconfig),
        ("LOG_LEVEL", "silent"),
        ("NODE_ENV", "production"),
        ("PEPR_API_PATH", Admission::TOKEN),
        ("PEPR_WATCH_MODE", "false"),
        ("PORT", &port.to_string()),
        ("SSL_CERT_PATH", &identity.cert_file),
        ("SSL_KEY_PATH", &identity.key_file),
    ]);
    node
}
