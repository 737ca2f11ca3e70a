use std::fs;
use std::path::{Path, PathBuf};

use postern_source::{Limits, Problems};
use tempfile::TempDir;

use crate::{Module, fingerprint};

fn capability(name: &str) -> String {
    format!("{{apiVersion: postern.dev/v1, kind: Capability, metadata: {{name: {name}}}}}")
}

fn module(spec: &str) -> String {
    format!("{{apiVersion: postern.dev/v1, kind: Module, metadata: {{name: m}}, spec: {{{spec}}}}}")
}

fn folder(files: &[(&str, String)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    files.iter().for_each(|(name, text)| write(&folder.path().join(name), text));
    folder
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn load(paths: &[PathBuf]) -> Result<Module, String> {
    let mut problems = Problems::default();
    let module = Module::load(paths, &[], &Limits::default(), &mut problems);
    if problems.has_errors() { Err(problems.to_string()) } else { Ok(module) }
}

fn names(paths: &[PathBuf]) -> Vec<String> {
    load(paths)
        .unwrap()
        .documents
        .iter()
        .map(|document| document.name().unwrap().to_owned())
        .collect()
}

#[test]
fn declared_order_is_argument_then_sorted_path_then_document() {
    let two = format!("{}\n---\n{}", capability("z"), capability("x"));
    let root = folder(&[
        ("second/b.yaml", capability("b")),
        ("second/a/a.yml", two),
        ("first.yaml", capability("c")),
    ]);
    let paths = ["second", "first.yaml", "second/b.yaml"].map(|path| root.path().join(path));
    assert_eq!(names(&paths), ["z", "x", "b", "c"]);
}

#[test]
fn a_module_folder_gives_only_its_policies() {
    let files = [
        ("policies/a.yaml", capability("a")),
        ("more/b.yaml", capability("b")),
        ("postern.yaml", module("")),
    ];
    let root = folder(&files);
    assert_eq!(names(&[root.path().into()]), ["a"]);
    assert_eq!(names(&[root.path().join("postern.yaml")]), ["a"]);

    write(&root.path().join("postern.yaml"), &module("policies: [more, policies]"));
    assert_eq!(names(&[root.path().into()]), ["b", "a"]);

    write(&root.path().join("postern.yaml"), &module("policies: [polices]"));
    assert!(load(&[root.path().into()]).unwrap_err().contains("postern.yaml:1:"));
}

#[test]
fn finding_nothing_is_an_error() {
    let root =
        folder(&[("values.yaml", "replicas: 2".into()), ("empty.yaml", "---\n# nothing\n".into())]);
    assert!(load(&[root.path().into()]).unwrap_err().contains("no policies were found"));
    assert!(load(&[root.path().join("missing")]).unwrap_err().contains("missing"));
}

#[test]
fn the_revision_follows_meaning_and_the_fingerprint_follows_bytes() {
    let (one, other) = (
        folder(&[("a.yaml", capability("a"))]),
        folder(&[("b.yaml", capability("a") + " # note")]),
    );
    let revision = |root: &TempDir| load(&[root.path().into()]).unwrap().revision;
    assert_eq!(revision(&one), revision(&other));

    let before = fingerprint(&[one.path().into()]);
    assert_eq!(fingerprint(&[one.path().into()]), before);
    write(&one.path().join("a.yaml"), &capability("b"));
    assert_ne!(fingerprint(&[one.path().into()]), before);
    assert_ne!(revision(&one), revision(&other));
}

fn package(block: &str) -> String {
    format!(r#"{{"version": "1.2.3", "pepr": {{"uuid": "Team_A", "includedFiles": [], {block}}}}}"#)
}

#[test]
fn a_pepr_module_alone_gives_the_settings_with_peprs_precedence() {
    let sides = r#""admission": {"alwaysIgnore": {"namespaces": ["a"]}},
        "watch": {"alwaysIgnore": {"namespaces": ["w"]}},
        "env": {"PEPR_ADDITIONAL_IGNORED_NAMESPACES": "x, y,", "PORT": 80}"#;
    let read = |more: &str| {
        let root = folder(&[("package.json", package(&format!("{sides}, {more}")))]);
        load(&[root.path().into()]).unwrap()
    };
    let apart = read(r#""alwaysIgnore": {"labels": []}, "onError": "audit", "webhookTimeout": 45"#);
    let settings = apart.settings.unwrap();
    assert_eq!(settings.ignored_namespaces, ["a", "x", "y", "pepr-system"]);
    assert_eq!(settings.watch_ignored_namespaces, ["w", "x", "y"]);
    assert_eq!((&*settings.module, settings.timeout.as_secs()), ("team-a", 30));
    assert_eq!(settings.on_error, postern_core::OnError::Audit);
    assert_eq!(apart.spec.app_version.unwrap(), "1.2.3");
    assert_eq!(apart.spec.backends[0].env["PORT"], "80");
    let both = read(r#""alwaysIgnore": {"namespaces": ["b"]}"#).settings.unwrap();
    assert_eq!(both.watch_ignored_namespaces, ["b", "x", "y"]);
}

#[test]
fn beside_other_policies_a_pepr_module_is_one_more_backend() {
    let root = folder(&[
        ("p/package.json", package(r#""onError": "ignore""#)),
        ("c.yaml", capability("c")),
        ("m/postern.yaml", module("backends: [{name: old, pepr: old}]")),
        ("m/old/package.json", package(r#""webhookTimeout": 25, "rbac": [{"verbs": ["get"]}]"#)),
    ]);
    let of =
        |names: &[&str]| load(&names.iter().map(|it| root.path().join(it)).collect::<Vec<_>>());
    assert_eq!(of(&["p", "c.yaml"]).unwrap().settings, None);
    let order =
        |module: Module| module.spec.backends.into_iter().map(|it| it.name).collect::<Vec<_>>();
    assert_eq!(order(of(&["p", "m", "p/package.json"]).unwrap()), ["team-a", "old"]);
    assert_eq!(order(of(&["m", "p"]).unwrap()), ["old", "team-a"]);
    let listed = of(&["m"]).unwrap();
    assert_eq!(listed.settings.unwrap().timeout.as_secs(), 25);
    assert_eq!((listed.spec.backends[0].rbac.len(), &*listed.pepr["old"].uuid), (1, "Team_A"));
    assert!(of(&["p", "m/old"]).unwrap_err().contains("two backends named `team-a`"));
}

#[test]
fn a_pepr_module_with_a_faulty_package_is_refused_with_its_line() {
    for (text, fault) in [
        ("{\n\"pepr\": {\"uuid\": \"a\", \"onError\": \"deny\"}}", "package.json:2:"),
        ("{\"pepr\": {}}", "no usable `uuid`"),
        ("{\"name\": \"a\"}", "no `pepr` block"),
        ("{\"pepr\": {\n\n\"uuid\" \"a\"}}", "package.json:3:"),
    ] {
        let root = folder(&[("package.json", text.into()), ("pepr.ts", String::new())]);
        let error = load(&[root.path().into()]).unwrap_err();
        assert!(error.contains(fault), "{error}");
    }
}
