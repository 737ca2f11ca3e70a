//! Module files that change under a running service.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use postern_tests::{Admission, eventually};

use super::fixtures::*;
use super::scripted::{Scripted, deny};

/// Updates a folder as the kubelet does a ConfigMap or Secret volume.
pub fn project(volume: &Path, files: &[(&str, &str)]) {
    let (version, data) = (format!("..{}", fastrand::u64(..)), volume.join("..data"));
    let former = fs::read_link(&data);
    fs::create_dir(volume.join(&version)).unwrap();
    for (name, text) in files {
        fs::write(volume.join(&version).join(name), text).unwrap();
    }
    symlink(&version, volume.join("..data_tmp")).unwrap();
    fs::rename(volume.join("..data_tmp"), &data).unwrap();
    for (name, _) in files.iter().filter(|(name, _)| !volume.join(name).is_symlink()) {
        symlink(Path::new("..data").join(name), volume.join(name)).unwrap();
    }
    if let Ok(former) = former {
        fs::remove_dir_all(volume.join(former)).unwrap();
    }
}

/// Every answer on the way is a denial too: a reload leaves no gap.
fn wait_for_denial(admission: &Admission, message: &str) {
    eventually(message, || denial(&admission.review("validate", &latest())) == message);
}

#[test]
fn edits_and_new_files_take_effect_and_a_broken_edit_does_not() {
    for start in [|path: &Path| Admission::serve(path), |path: &Path| Admission::split(path)] {
        let policies = folder(RULES);
        let (rules, more) = (policies.path().join("rules.yaml"), policies.path().join("more.yaml"));
        let admission = start(policies.path());
        let loader = admission.evaluator.as_ref().unwrap_or(&admission.server);

        fs::write(&rules, RULES.replace("message:", "mesage:")).unwrap();
        let problem = loader.wait_for_log("mesage");
        assert!(problem.contains("rules.yaml") && problem.contains(r#""line":11"#), "{problem}");
        loader.wait_for_log("keeping the last good revision");
        assert_eq!(denial(&admission.review("validate", &latest())), "pin the image");

        fs::write(&rules, RULES.replace("pin the image", "edited")).unwrap();
        wait_for_denial(&admission, "edited");
        fs::write(&more, RULES.replace("name: images", "name: more")).unwrap();
        wait_for_denial(&admission, "pin the image; edited");
        fs::remove_file(&rules).unwrap();
        wait_for_denial(&admission, "pin the image");
    }
}

#[test]
fn a_module_that_vanishes_keeps_its_last_revision() {
    let policies = folder(RULES);
    let admission = Admission::serve(&policies);
    fs::write(policies.path().join("rules.yaml"), "").unwrap();
    admission.server.wait_for_log("keeping the last good revision");
    assert_eq!(denial(&admission.review("validate", &latest())), "pin the image");
}

#[test]
fn an_emptied_file_keeps_its_rules_though_the_rest_would_load() {
    let policies = folder(RULES);
    let other = "{apiVersion: postern.dev/v1, kind: Module, metadata: {name: other}}";
    fs::write(policies.path().join("module.yaml"), other).unwrap();
    let admission = Admission::serve(&policies);
    fs::write(policies.path().join("rules.yaml"), "\n").unwrap();
    admission.server.wait_for_log("rules.yaml has been emptied");
    assert_eq!(denial(&admission.review("validate", &latest())), "pin the image");
}

#[test]
fn a_config_map_volume_reloads() {
    let volume = tempfile::tempdir().unwrap();
    project(volume.path(), &[("rules.yaml", RULES)]);
    let admission = Admission::split(&volume);
    wait_for_denial(&admission, "pin the image");
    project(volume.path(), &[("rules.yaml", &RULES.replace("pin the image", "pin the IMAGE"))]);
    wait_for_denial(&admission, "pin the IMAGE");
}

#[test]
fn cluster_objects_from_context_reach_rules_and_reload() {
    let namespace = |owner: &str| {
        format!(
            "apiVersion: v1\nkind: Namespace\nmetadata: {{name: shop, labels: {{owner: {owner}}}}}"
        )
    };
    let policies =
        folder(&RULES.replace("pin the image", "ask ${namespaceObject.metadata.labels.owner}"));
    let context = folder(&namespace("sales"));
    let admission = Admission::start(serve(&policies).arg("--context").arg(context.path()));
    assert_eq!(denial(&admission.review("validate", &latest())), "ask sales");
    fs::write(context.path().join("rules.yaml"), namespace("billing")).unwrap();
    wait_for_denial(&admission, "ask billing");
}

#[test]
fn the_gateway_reloads_its_own_exceptions() {
    let backend = Scripted::answering("checks", deny("no"));
    let policies = folder(&module("{}"));
    let admission = Admission::start(gateway([&*backend.url]).arg("-p").arg(policies.path()));
    wait_for_denial(&admission, "no");
    let exception = "
apiVersion: postern.dev/v1
kind: Exception
metadata: {name: shop}
spec: {rules: [checks/check], when: {kind: Pod, namespaces: [shop]}, reason: testing}
";
    fs::write(policies.path().join("exception.yaml"), exception).unwrap();
    eventually("it is exempt", || admission.review("validate", &pinned())["allowed"] == true);
    assert_eq!(denial(&admission.review("validate", &pod("other", "web:1"))), "no");
}
