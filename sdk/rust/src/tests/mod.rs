//! The SDK as its users test it: through the harness.

mod admission;
mod cases;
mod decoding;
mod failures;
mod operators;
mod readme;
mod reads;
mod start;
mod store;

use serde_json::{Value, json};

use crate::Capability;
use crate::testing::Harness;

fn pod(namespace: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": namespace},
        "spec": {"containers": [{"name": "app", "image": "app:1"}]}})
}

fn capability(bind: impl FnOnce(&mut Capability)) -> Capability {
    let mut capability = Capability::new("test").with_store();
    bind(&mut capability);
    capability
}

async fn harness(bind: impl FnOnce(&mut Capability)) -> Harness {
    Harness::new(capability(bind)).await.unwrap()
}

/// The README may show only code that is compiled: that of `readme.rs`, the example or the starter.
#[test]
fn the_readme_shows_only_compiled_code() {
    let bare = |code: &str| code.split_whitespace().collect::<String>();
    let sources = [
        include_str!("readme.rs"),
        include_str!("../../examples/website-operator/main.rs"),
        include_str!("../../../../tools/starter/templates/operator/rust/src/main.rs"),
    ];
    let blocks: Vec<_> = include_str!("../../README.md").split("```rust\n").skip(1).collect();
    assert!(!blocks.is_empty());
    for block in blocks.iter().map(|rest| rest.split("```").next().unwrap()) {
        assert!(sources.iter().any(|source| bare(source).contains(&bare(block))), "{block}");
    }
}
