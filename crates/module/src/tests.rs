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
