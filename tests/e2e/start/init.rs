//! `postern init`. `tools/starter/check` tries the languages that have tools of their own.

use std::fs::{read_to_string, write};
use std::process::Command;

use postern_tests::*;

const FLOATING: &str = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}
spec: {template: {spec: {containers: [{name: web, image: 'nginx:latest'}]}}}";

#[test]
fn a_release_archive_runs_init_test_serve_and_build_outside_the_checkout() {
    let folder = tempfile::Builder::new().prefix("a release ").tempdir().unwrap();
    let mut release = Command::new(workspace_root().join("scripts/release"));
    let archive = run(release.arg(folder.path()).arg(binary()), "").exits(0).stdout;
    let mut tar = Command::new("tar");
    run(tar.args(["--strip-components=1", "-xf", archive.trim()]).current_dir(&folder), "")
        .exits(0);
    let notices = read_to_string(folder.path().join("THIRD-PARTY-NOTICES.txt")).unwrap();
    // mimalloc's own licence is deep inside the package that wraps it.
    for text in ["\ntokio ", "Tokio Contributors", "Microsoft Corporation, Daan Leijen"] {
        assert!(notices.contains(text), "the notices lack {text:?}");
    }
    assert!(!notices.contains("\nproptest "), "the notices name a package that only tests use");
    let module = folder.path().join("123");
    let postern = |arguments: &[&str]| Postern::at(&folder.path().join("postern")).args(arguments);

    postern(&["init"]).arg(&module).run().exits(0);
    postern(&["build"]).current_dir(&module).run().exits(0);
    assert!(
        read_to_string(module.join("dist/manifests.yaml")).unwrap().contains("postern-123-gateway")
    );
    let tested = postern(&["test"]).current_dir(&module).run().exits(0);
    assert!(tested.stdout.contains("2 passed"), "{}", tested.stdout);
    assert_eq!(tested.stderr, "");
    let judged = postern(&["eval", "-o", "json", "-"]).current_dir(&module).stdin(FLOATING);
    assert_eq!(judged.run().exits(1).json_lines()[0]["allowed"], false);
    let served = Admission::start(postern(&["serve"]).current_dir(&module));
    let review = read_to_string(workspace_root().join("fuzz/inputs/review/create.json")).unwrap();
    assert!(served.review("mutate", &serde_json::from_str(&review).unwrap())["patch"].is_string());

    let complete = "source completions/postern.bash; COMP_WORDS=(postern des); COMP_CWORD=1
        _postern postern des postern; echo \"${COMPREPLY[@]}\"";
    let completed = run(Command::new("bash").args(["-c", complete]).current_dir(&folder), "");
    assert_eq!(completed.stdout, "destroy\n");
}

#[test]
fn no_file_is_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let (at, init) =
        (|name| folder.path().join(name), || Postern::new(["init", "-l", "go"]).arg(folder.path()));
    for name in ["README.md", "main.go"] {
        write(at(name), "mine").unwrap();
    }
    assert!(init().run().exits(2).stderr.contains("already has main.go"));
    assert!(!at("postern.yaml").exists());
    std::fs::remove_file(at("main.go")).unwrap();
    assert!(init().run().exits(0).stdout.contains("Kept your README.md"));
    assert_eq!(read_to_string(at("README.md")).unwrap(), "mine");
    assert!(init().run().exits(2).stderr.contains("already has postern.yaml"));
}

#[test]
fn an_operator_needs_a_language() {
    let folder = tempfile::tempdir().unwrap();
    let refused =
        Postern::new(["init", "--operator"]).arg(folder.path().join("new")).run().exits(2);
    assert!(refused.stderr.contains("add --language") && !folder.path().join("new").exists());
}

#[test]
fn a_module_in_rust_has_all_its_crates_and_passes_its_tests() {
    let folder = tempfile::tempdir().unwrap();
    Postern::new(["init", "--language", "rust"]).arg(folder.path()).run().exits(0);
    let mut cargo = Command::new(env!("CARGO"));
    let tree = run(cargo.args(["tree", "--offline"]).current_dir(&folder), "").exits(0).stdout;
    assert!(
        tree.contains("postern-core") && !tree.contains(workspace_root().to_str().unwrap()),
        "{tree}"
    );

    // The same source, which the workspace has already compiled.
    let module = folder.path().join("postern.yaml");
    let built = serde_json::json!([example("starter")]).to_string();
    write(&module, read_to_string(&module).unwrap().replace("[cargo, run, --quiet]", &built))
        .unwrap();
    Postern::new(["test"]).current_dir(&folder).run().exits(0);
    let judged = Postern::new(["eval", "-o", "json", "-"]).current_dir(&folder).stdin(FLOATING);
    assert_eq!(
        judged.run().exits(1).json_lines()[0]["message"],
        "nginx:latest uses the tag latest"
    );
}
