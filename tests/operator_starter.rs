//! The unit tests of what `postern init --operator --language rust` writes.

#[allow(dead_code, reason = "its `main`")]
#[path = "../tools/starter/templates/operator/rust/src/main.rs"]
mod starter;
