//! Runs the blue-green walk-through of docs/stackset.md.

use std::process::Command;

use postern_tests::{Postern, Process, binary, eventually, workspace_root};
use serde_json::json;

use super::site::{Site, plane};

#[test]
fn the_walkthrough_prints_what_it_says() {
    let page = std::fs::read_to_string(workspace_root().join("docs/stackset.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with("Blue-green")).unwrap();
    let blocks: Vec<_> = section
        .split("```")
        .skip(1)
        .step_by(2)
        .map(|block| block.split_once('\n').unwrap())
        .collect();
    assert!(blocks.len() >= 8);

    plane()
        .apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}))
        .ok();
    let site = Site::within(plane(), "shop".into(), &["--enable-configmap-support"]);
    let _controller = site.start();
    let _autoscaler = site.run_kubernetes_controllers("horizontalpodautoscaling");
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(binary(), folder.path().join("postern")).unwrap();
    let path = format!("{}:{}", folder.path().display(), std::env::var("PATH").unwrap());

    let mut printed = String::new();
    for (language, text) in blocks {
        if language == "text" {
            assert!(printed.ends_with(text), "expected:\n{text}\nprinted:\n{printed}");
            continue;
        }
        let mut shell = Command::new("sh");
        shell.args(["-ec", text]).current_dir(workspace_root()).env("PATH", &path);
        let shell = Process::spawn(
            shell.env("KUBECONFIG", &site.plane.kubeconfig).env("KUBECACHEDIR", folder.path()),
        );
        eventually(text, || {
            site.run_pods();
            shell.has_ended()
        });
        printed = shell.wait().exits(0).stdout;
    }
}

#[test]
fn the_controllers_own_manifests_are_valid() {
    let roles =
        Postern::new(["stackset", "rbac", "--enable-configmap-support"]).run().exits(0).stdout;
    let deployment =
        std::fs::read_to_string(workspace_root().join("examples/stackset/controller.yaml"))
            .unwrap();
    let manifests = format!("{roles}---\n{deployment}")
        .replace("postern-system", &plane().namespace("stackset"));
    let created = plane()
        .kubectl(&["create", "--dry-run=server", "-o", "name", "-f", "-"], manifests)
        .exits(0)
        .stdout;
    assert!(
        created.starts_with("serviceaccount/postern-stackset\n")
            && created.ends_with("deployment.apps/postern-stackset\n"),
        "{created}"
    );
}
