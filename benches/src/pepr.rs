//! Gives Pepr what it needs to run outside a Pod.

use std::path::{Path, PathBuf};
use std::process::Command;

use postern_tests::{Admission, ControlPlane, Identity, Options, PeprProject, run};

/// Bundles the module as Pepr's build does, and gives the bundle's path.
pub fn build(project: &PeprProject) -> PathBuf {
    let bundle = project.path().join("module.js");
    let mut esbuild = Command::new(PeprProject::node_modules().join(".bin/esbuild"));
    esbuild
        .arg(project.path().join("pepr.ts"))
        .args(["--bundle", "--minify", "--keep-names", "--platform=node", "--external:pepr"])
        .arg(format!("--outfile={}", bundle.display()));
    run(&mut esbuild, "").exits(0);
    bundle
}

/// A control plane for Pepr's store, which Pepr reads before it serves anything. It is not measured.
pub fn cluster() -> ControlPlane {
    let cluster = ControlPlane::start(Options::default());
    cluster.install_pepr_stores();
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
