use std::os::unix::fs::symlink;
use std::path::Path;

use crate::{Limits, Problems, Severity, list_files, read_path};

const POD: &str = "{apiVersion: v1, kind: Pod, metadata: {name: a}}";

fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

fn severities(path: &Path) -> (usize, Vec<Severity>) {
    let mut problems = Problems::default();
    let documents = read_path(path, &Limits::default(), &mut problems);
    (documents.len(), problems.iter().map(|problem| problem.severity()).collect())
}

#[test]
fn a_folder_lists_each_manifest_once_in_order() {
    let names = [
        "b.YML",
        "a/z.json",
        "..data/c.yaml",
        ".git/x.yaml",
        "node_modules/x.json",
        "target/CACHEDIR.TAG",
        "target/x.json",
        "b.yaml~",
        "#b.yaml",
        "README.md",
    ];
    let folder = folder(&names.map(|name| (name, "")));
    let root = folder.path();
    for (target, link) in [
        ("..data/c.yaml", "c.yaml"),
        ("..", "a/loop"),
        ("a", "same"),
        ("gone", "dangling"),
        ("gone", ".#b.yaml"),
    ] {
        symlink(target, root.join(link)).unwrap();
    }
    assert_eq!(
        list_files(root).unwrap(),
        ["a/z.json", "b.YML", "c.yaml"].map(|name| root.join(name))
    );

    symlink("gone", root.join("policy.yaml")).unwrap();
    assert!(list_files(root).unwrap_err().to_string().contains("policy.yaml: cannot be read"));
}

#[test]
fn other_tools_files_are_skipped_with_a_note_only_in_a_folder() {
    let others = [
        ("values.yaml", "kind: Deployment\nspec: {}"),
        ("values-prod.yaml", "kind: DaemonSet\nreplicas: 2"),
        ("kustomization.yaml", "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization"),
        ("Chart.yaml", "apiVersion: v2\nname: chart"),
        ("package.json", "{\"name\": \"x\"}"),
        ("tsconfig.json", "{\"a\": 1, /* two */ \"b\": 2 // end\n\"c\": 3}"),
        ("patch.yaml", "- {op: remove, path: /a}"),
    ];
    for other in others {
        assert_eq!(
            severities(folder(&[other, ("pod.yaml", POD)]).path()),
            (1, vec![Severity::Note]),
            "{other:?}"
        );
    }
    assert_eq!(severities(&folder(&others).path().join("values.yaml")), (0, vec![Severity::Error]));
}

#[test]
fn a_damaged_object_is_never_skipped() {
    for text in [
        "kind: Pod\nmetadata: {name: a}",
        "apiversion: v1\nkind: Pod",
        "apiVersion: v1\nknid: Pod",
        "apiVersion: postern.dev/v1",
        "metadata: {name: a}\nspec: {}",
        "apiVersion: 1\nkind: Pod",
        "a: [",
        &format!("[{POD}]"),
    ] {
        assert_eq!(
            severities(folder(&[("a.yaml", text)]).path()),
            (0, vec![Severity::Error]),
            "{text}"
        );
    }
    assert_eq!(
        severities(folder(&[("a.yaml", &format!("---\n{POD}\n---\nrules: []"))]).path()),
        (1, vec![Severity::Error])
    );
}
