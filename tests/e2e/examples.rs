//! The README's first command, and every example.

use postern_tests::{Postern, workspace_root};

/// These need a cluster or packages, and the tests of their own features run them.
const RUN_ELSEWHERE: [&str; 4] = ["compose", "no-sdk", "polyglot", "stackset"];

#[test]
fn every_example_passes_its_tests() {
    let folders = std::fs::read_dir(workspace_root().join("examples")).unwrap();
    let mut examples: Vec<_> = folders.map(|entry| entry.unwrap().path()).collect();
    examples.retain(|example| !RUN_ELSEWHERE.iter().any(|name| example.ends_with(name)));
    assert!(!examples.is_empty());
    for example in examples {
        Postern::new(["test"]).arg(example).run().exits(0);
    }
}

#[test]
fn the_readmes_first_command_mutates_one_manifest_and_would_refuse_the_other() {
    let readme = std::fs::read_to_string(workspace_root().join("README.md")).unwrap();
    let command = readme.lines().find_map(|line| line.strip_prefix("cargo run -- ")).unwrap();
    let output = Postern::new(command.split_whitespace()).run().exits(0);
    assert!(output.stdout.contains("allowed Deployment shop/orders, mutated"), "{}", output.stdout);

    let other = command.replace("orders.yaml", "debug.yaml");
    let output = Postern::new(other.split_whitespace()).run().exits(1);
    assert!(output.stdout.contains("pin the image of shell"), "{}", output.stdout);
}
